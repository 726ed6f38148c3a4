//! A line that shows that long work is going on, if stderr is a terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// The line comes after a second, and counts the seconds.
pub fn with_progress<T>(label: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    beside(work, || {
        Some(start.elapsed().as_secs()).filter(|&it| it > 0).map(|it| format!("{label}… {it} s"))
    })
}

/// For work that knows what `share` of it is done.
pub fn with_share<T>(
    label: &str,
    share: impl Fn() -> Option<f64> + Send,
    work: impl FnOnce() -> T,
) -> T {
    beside(work, move || {
        Some(format!(
            "{label}…{}",
            share().map(|it| format!(" {:.0}%", 100.0 * it)).unwrap_or_default()
        ))
    })
}

fn beside<T>(work: impl FnOnce() -> T, line: impl Fn() -> Option<String> + Send) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let show = |text: &str| _ = io::stderr().write_all(format!("\r{text}\x1b[K").as_bytes());
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            loop {
                let shown = line().inspect(|text| show(text));
                if ended.recv_timeout(Duration::from_millis(200)) != Err(RecvTimeoutError::Timeout)
                {
                    return shown.iter().for_each(|_| show(""));
                }
            }
        });
        let _working = working;
        work()
    })
}
