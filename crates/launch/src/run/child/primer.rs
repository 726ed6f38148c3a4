//! Sparing the program the wait for a machine's first perf event.
//!
//! The kernel patches its scheduler when the first one is opened, which blocks the opener for 10 to
//! 25 ms. It undoes that a second after the last one is closed.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use skewline_sys::perf::open_task_clock;

/// A program that ends sooner would only have our own end delayed.
const DELAY: Duration = Duration::from_millis(3);

/// An event is held open, by a thread that sleeps, until the result is dropped.
pub(super) fn hold_perf_event() -> Sender<()> {
    let (holder, end) = mpsc::channel();
    let hold = move || {
        if end.recv_timeout(DELAY) == Err(RecvTimeoutError::Timeout) {
            let _event = open_task_clock(0);
            let _ = end.recv();
        }
    };
    // Without a thread, the program waits as it would have.
    let _ = std::thread::Builder::new().spawn(hold);
    holder
}
