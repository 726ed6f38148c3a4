//! The size of a run, in words.

use skewline_query::Profile;
use skewline_store::{Fate, Process};
use skewline_text::units::counted;

/// The images of one process, before and after an `exec`, count once.
fn is_counted(process: &Process) -> bool {
    process.fate != Fate::Replaced || process.unrecorded_cpu.unmeasured_ns > 0
}

/// Such as `2 ranks, 1 other process` and `5 threads`.
pub(crate) fn of(profile: &Profile) -> [String; 2] {
    let threads = &profile.threads;
    let images = threads.chunk_by(|first, second| std::ptr::eq(first.0, second.0));
    let others =
        images.filter(|rows| rows[0].0.rank.is_none() && is_counted(rows[0].0)).count() as u64;
    let mut ranks = Vec::from_iter(threads.iter().filter_map(|(process, ..)| process.rank));
    ranks.dedup();
    let processes = match ranks.len() as u64 {
        0 => counted(others.max(1), "process"),
        ranks if others == 0 => counted(ranks, "rank"),
        ranks => format!("{}, {}", counted(ranks, "rank"), counted(others, "other process")),
    };
    // So does the thread that goes on into the next image.
    let threads =
        threads.iter().filter(|(process, thread, _)| thread.number != 0 || is_counted(process));
    [processes, counted(threads.count().max(1) as u64, "thread")]
}
