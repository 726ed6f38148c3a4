//! The part of a run that is asked about.

use std::ops::{Range, RangeInclusive};

use skewline_store::{Process, Thread};

#[derive(Clone, Default)]
pub struct Selection {
    /// Empty for all.
    pub ranks: Vec<RangeInclusive<u32>>,
    /// Empty for all.
    pub threads: Vec<RangeInclusive<u32>>,
    /// From the start of the run.
    pub since_ns: Option<u64>,
    pub until_ns: Option<u64>,
}

fn admits(ranges: &[RangeInclusive<u32>], value: Option<u32>) -> bool {
    ranges.is_empty()
        || value.is_some_and(|value| ranges.iter().any(|range| range.contains(&value)))
}

impl Selection {
    pub fn admits(&self, process: &Process, thread: &Thread) -> bool {
        admits(&self.ranks, process.rank) && admits(&self.threads, Some(thread.number))
    }

    /// `None` is for what belongs to no thread.
    pub(crate) fn admits_thread(&self, number: Option<u32>) -> bool {
        admits(&self.threads, number)
    }

    pub(crate) fn has_whole_processes(&self) -> bool {
        self.threads.is_empty() && self.since_ns.or(self.until_ns).is_none()
    }

    pub(crate) fn window_ns(&self) -> Range<u64> {
        self.since_ns.unwrap_or(0)..self.until_ns.unwrap_or(u64::MAX)
    }

    /// The selected time in a process's own ticks.
    pub(crate) fn ticks(&self, process: &Process) -> Range<u64> {
        self.since_ns.map_or(0, |ns| process.clock.ticks(ns))
            ..self.until_ns.map_or(u64::MAX, |ns| process.clock.ticks(ns))
    }
}

/// The length of what two spans have in common.
pub(crate) fn overlap(first: &Range<u64>, second: Range<u64>) -> u64 {
    first.end.min(second.end).saturating_sub(first.start.max(second.start))
}
