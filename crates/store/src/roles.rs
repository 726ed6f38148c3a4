//! Telling the processes that do the work from those that only start them.

use skewline_format::programs;

use crate::{Fate, Functions, Process};

pub(crate) struct Evidence {
    pub(crate) cpu_ns: u64,
    /// It started another process, or called `exec`.
    pub(crate) is_starter: bool,
}

pub(crate) fn is_launcher(process: &Process) -> bool {
    process.rank.is_none() && programs::is_launcher(&process.program)
}

/// For each process, whether a report shows it. At least one is shown.
pub(crate) fn workers(
    processes: &[Process],
    evidence: &[Evidence],
    functions: &Functions,
) -> Vec<bool> {
    /// A starter may use this much, or a fiftieth of the run's CPU time, and still count as idle.
    const STARTING_NS: u64 = 20_000_000;
    /// A helper such as `uname` in a wrapper script is over within this time.
    const BRIEF_NS: u64 = 50_000_000;
    let total_ns =
        evidence.iter().fold(0u64, |total, evidence| total.saturating_add(evidence.cpu_ns));
    let works = |(process, evidence): (&Process, &Evidence)| {
        if process.has_own_events(functions) || process.fate.is_crash() {
            true
        } else if is_launcher(process) {
            // Also a daemon that starts nothing, and outlives the rank that started it.
            false
        } else if evidence.is_starter {
            evidence.cpu_ns > STARTING_NS.max(total_ns / 50)
        } else {
            let life_ns =
                process.clock.duration_ns(process.end_ticks.saturating_sub(process.start_ticks));
            process.fate.is_cut_short()
                || life_ns > BRIEF_NS
                || process.threads.iter().any(|thread| !thread.samples.is_empty())
                    && evidence.cpu_ns > STARTING_NS / 4
        }
    };
    let mut shown: Vec<bool> = processes.iter().zip(evidence).map(works).collect();
    if !shown.contains(&true) {
        shown = evidence.iter().map(|evidence| !evidence.is_starter).collect();
    }
    if !shown.contains(&true) {
        shown = processes
            .iter()
            .map(|process| process.fate != Fate::Replaced || processes.len() == 1)
            .collect();
    }
    if !shown.contains(&true) {
        shown.fill(true);
    }
    shown
}
