//! The summary after a measured program, which must not keep its user waiting.

use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use skewline_model::Selection;
use skewline_query::views::View;
use skewline_query::{Passes, Profile, open};
use skewline_report::{Page, width_of, write_brief, write_text};
use skewline_store::{Directory, Run, Workers};
use skewline_text::{Time, with_progress};

/// It may take this part of the job's time, and at least this long.
const PARTS: u32 = 10;
const LEAST: Duration = Duration::from_secs(2);
const VARIABLE: &str = "SKEWLINE_SUMMARY_TIME";

pub fn text(path: &Path, width: usize) -> Result<Vec<u8>> {
    let (run, mut text) = (open(path)?, Vec::new());
    let (profile, mut page) =
        (View::Summary.profile(&run, &Selection::default()), Page::new(&mut text, width, false));
    write_text(View::Summary, &profile, &mut page)?;
    page.gaps(&profile.gaps)?;
    Ok(text)
}

/// It reads no events, not even to align the clocks.
fn brief_text(path: &Path, width: usize) -> Result<Vec<u8>> {
    let (run, mut text) = (Run::open_with(&Directory::open(path)?, Workers::default()), Vec::new());
    let profile = Profile::new(
        &run,
        &Selection::default(),
        Passes { only_samples: true, ..Passes::default() },
    );
    let command = format!("skewline report {}", shlex::try_quote(&path.to_string_lossy())?);
    write_brief(&profile, &command, &mut Page::new(&mut text, width, false))?;
    Ok(text)
}

fn allowed(job: Duration) -> Result<Duration> {
    let Ok(text) = std::env::var(VARIABLE) else { return Ok(LEAST.max(job / PARTS)) };
    let time = text.parse::<Time>().map_err(anyhow::Error::msg).context(VARIABLE)?;
    Ok(Duration::from_nanos(time.ns))
}

/// `job` is from its start to its end. The program's output is left alone.
pub fn print(path: &Path, job: std::ops::Range<Instant>) -> Result<()> {
    let (width, (sender, results)) = (width_of(io::stderr()), mpsc::channel());
    let allowed = allowed(job.end - job.start)?;
    let left = || allowed.saturating_sub(job.end.elapsed());
    // What is still at work in the end goes with the process.
    let start = |work: fn(&Path, usize) -> Result<Vec<u8>>, wait: Duration| {
        let (path, sender, begun) = (path.to_owned(), sender.clone(), Instant::now());
        std::thread::spawn(move || {
            let pool = rayon::ThreadPoolBuilder::new().build();
            let text =
                pool.map_err(Into::into).and_then(|pool| pool.install(|| work(&path, width)));
            std::thread::sleep(wait.saturating_sub(begun.elapsed()));
            sender.send(text)
        })
    };
    let text = with_progress("Analysing", || {
        if !left().is_zero() {
            start(text, Duration::ZERO);
        }
        results.recv_timeout(left() / 4 * 3).or_else(|_| {
            start(brief_text, left());
            results.recv()
        })
    });
    let _ = io::stderr().write_all(&[b"\n", &text??[..]].concat());
    Ok(())
}
