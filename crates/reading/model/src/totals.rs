//! What a thread's events and samples add up to.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_store::{FunctionId, Gaps};

use crate::charges::Activity;
use crate::stacks::Line;
use crate::tree::{Measures, Tree};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ThreadTotals {
    /// Enters and exits.
    pub events: u64,
    /// Those among them of polls that were mostly not timed.
    pub untimed_events: u64,
    pub samples: u64,
    pub cpu_ns: u64,
    pub kernel_ns: u64,
    /// Ready, but without a core.
    pub runnable_ns: u64,
    /// CPU time that no sample stands for.
    pub unsampled_ns: u64,
    /// The part of `cpu_ns` from outside the thread's life, which a first thread has for its process.
    pub outside_cpu_ns: u64,
    /// How long the thread lived, up to the end of its samples.
    pub wall_ns: u64,
    /// The instrumented calls that were open after its last event.
    pub open_calls: Vec<FunctionId>,
    pub last_sample: Vec<FunctionId>,
    pub last_sample_ticks: u64,
    /// The innermost lines of the user's own code on those two paths.
    pub open_line: Option<Line>,
    pub sampled_line: Option<Line>,
    /// These two are about the open calls. Only a forked child's first thread starts inside some.
    pub is_only_in_regions: bool,
    pub starts_inside_calls: bool,
    pub readings: Readings,
    pub partial_samples: u64,
    pub guessed_samples: u64,
    pub charged: FxHashMap<(Activity, FunctionId), Measures>,
    /// The lines of the user's own code at which it computes the most, with what they call in libraries.
    pub lines: Vec<(Line, u64)>,
}

impl ThreadTotals {
    /// Time in which it was blocked or slept.
    pub fn asleep_ns(&self) -> u64 {
        self.off_cpu_ns().saturating_sub(self.runnable_ns)
    }

    pub fn off_cpu_ns(&self) -> u64 {
        self.wall_ns.saturating_sub(self.cpu_ns.saturating_sub(self.outside_cpu_ns))
    }

    /// Where the thread was when it was last seen.
    pub fn last_path(&self) -> &[FunctionId] {
        if self.is_seen_in_sample() { &self.last_sample } else { &self.open_calls }
    }

    pub fn last_line(&self) -> Option<&Line> {
        if self.is_seen_in_sample() { &self.sampled_line } else { &self.open_line }.as_ref()
    }

    pub fn is_seen_in_sample(&self) -> bool {
        // A sample from within the same regions says more than they do.
        let says_less = self.is_only_in_regions && self.last_sample.starts_with(&self.open_calls);
        !self.last_sample.is_empty() && (self.open_calls.is_empty() || says_less)
    }

    /// Only one of a thread's parts has samples, and only one has open calls.
    pub fn merge(&mut self, mut part: ThreadTotals) {
        if part.samples > 0 || part.cpu_ns > 0 || part.runnable_ns > 0 {
            std::mem::swap(self, &mut part);
        }
        (self.events, self.untimed_events) =
            (self.events + part.events, self.untimed_events + part.untimed_events);
        self.starts_inside_calls |= part.starts_inside_calls;
        self.is_only_in_regions |= part.is_only_in_regions;
        self.readings.append(&part.readings);
        self.open_calls.append(&mut part.open_calls);
        self.open_line = self.open_line.take().or(part.open_line);
        part.charged
            .into_iter()
            .for_each(|(key, measures)| *self.charged.entry(key).or_default() += measures);
    }
}

/// What some of one thread's chunks add up to.
#[derive(Default)]
pub struct Part {
    pub tree: Tree,
    pub totals: ThreadTotals,
    pub gaps: Gaps,
    /// Spans of ticks between samples, each with how long the thread was runnable there.
    pub runnable: Vec<(Range<u64>, u64)>,
    /// Likewise those in which it was not always on the CPU, each with its CPU time.
    pub absences: Vec<(Range<u64>, u64)>,
}

/// Readings, as counts since the start of the selected time.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Reading {
    pub readings: u64,
    pub min: i64,
    pub max: i64,
    pub last: i64,
}

impl Reading {
    fn append(&mut self, later: Reading) {
        let after = |value: i64| self.last.saturating_add(value);
        *self = Reading {
            readings: self.readings + later.readings,
            min: self.min.min(after(later.min)),
            max: self.max.max(after(later.max)),
            last: after(later.last),
        };
    }

    pub fn add(&mut self, change: i64) {
        self.append(Reading { readings: 1, min: change, max: change, last: change });
    }
}

/// One thread's, by counter.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Readings(pub BTreeMap<usize, Reading>);

impl Readings {
    pub fn add(&mut self, counter: usize, change: i64) {
        self.0.entry(counter).or_default().add(change);
    }

    pub fn append(&mut self, later: &Readings) {
        later
            .0
            .iter()
            .for_each(|(&counter, &reading)| self.0.entry(counter).or_default().append(reading));
    }
}
