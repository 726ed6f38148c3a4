//! The part of a run that is asked about.

use std::ops::{Range, RangeInclusive};

use skewline_store::{Process, Run};

use crate::location::{Location, LocationId};

/// The window that leaves nothing out.
pub const ALL_TIME: Range<u64> = 0..u64::MAX;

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
    pub fn admits(&self, Location { process, thread }: Location) -> bool {
        self.admits_process(process) && self.admits_thread(Some(thread.number))
    }

    pub fn admits_id(&self, run: &Run, id: LocationId) -> bool {
        self.admits_process(id.process(run)) && self.admits_thread(id.thread())
    }

    fn admits_process(&self, process: &Process) -> bool {
        admits(&self.ranks, process.rank)
    }

    pub fn threads_of<'a>(&self, process: &'a Process) -> impl Iterator<Item = Location<'a>> {
        Location::all_in(process).filter(|&location| self.admits(location))
    }

    /// Those that have a selected thread.
    pub fn processes<'a>(&self, run: &'a Run) -> impl Iterator<Item = &'a Process> {
        run.processes.iter().filter(|process| self.threads_of(process).next().is_some())
    }

    /// `None` is for what belongs to no thread.
    pub fn admits_thread(&self, number: Option<u32>) -> bool {
        admits(&self.threads, number)
    }

    pub fn has_whole_processes(&self) -> bool {
        self.threads.is_empty() && self.since_ns.or(self.until_ns).is_none()
    }

    pub fn window_ns(&self) -> Range<u64> {
        self.since_ns.unwrap_or(0)..self.until_ns.unwrap_or(u64::MAX)
    }

    /// The selected time in a process's own ticks.
    pub fn ticks(&self, process: &Process) -> Range<u64> {
        process.clock.window(&self.window_ns())
    }
}

/// The length of what two spans have in common.
#[inline]
pub fn overlap(first: &Range<u64>, second: Range<u64>) -> u64 {
    first.end.min(second.end).saturating_sub(first.start.max(second.start))
}

/// What two spans have in common.
#[inline]
pub fn common(first: &Range<u64>, second: &Range<u64>) -> Range<u64> {
    let start = first.start.max(second.start);
    start..first.end.min(second.end).max(start)
}

/// The part of `value`, which is spread evenly over `span`, that lies in the window.
pub fn prorated(value: u64, span: &Range<u64>, window: &Range<u64>) -> u64 {
    let length = span.end.saturating_sub(span.start);
    match overlap(window, span.clone()) {
        _ if length == 0 => value * u64::from(window.contains(&span.start)),
        part if part == length => value,
        part => (u128::from(value) * u128::from(part) / u128::from(length)) as u64,
    }
}

/// A damaged file may hold any number, so sums saturate.
#[inline]
pub fn accumulate(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}
