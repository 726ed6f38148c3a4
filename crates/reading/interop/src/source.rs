//! The part of a run that a timeline is written from.

use std::ops::Range;

use skewline_model::gpu::{self, Activity, Operation};
use skewline_model::{Location, Selection, overlap};
use skewline_query::{Passes, Profile};
use skewline_store::{Gaps, Process, Run};

use crate::progress::Progress;

/// The kind of gap for what a format has no place for.
pub(crate) const NOT_EXPORTED: &str = "not-exported";

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub run: &'a Run,
    pub selection: &'a Selection,
    pub progress: &'a Progress,
}

impl<'a> Source<'a> {
    pub(crate) fn window_ns(self) -> Range<u64> {
        self.selection.window_ns()
    }

    pub(crate) fn threads_of(self, process: &'a Process) -> impl Iterator<Item = Location<'a>> {
        self.selection.threads_of(process)
    }

    pub(crate) fn processes(self) -> impl Iterator<Item = &'a Process> {
        self.selection.processes(self.run)
    }

    /// The work is a part for each thread, and so many more.
    pub(crate) fn expect_threads_and(self, parts: usize) {
        let threads = self.processes().flat_map(|process| self.threads_of(process));
        self.progress.expect(threads.count() + parts);
    }

    pub(crate) fn reach(self, time_ns: u64) {
        let Range { start, end } = self.window_ns();
        self.progress.reach(time_ns, &(start..end.min(self.run.duration_ns).max(start + 1)));
    }

    /// Those that touch the selected time, whichever thread has asked for them.
    pub(crate) fn gpu_operations(self, process: &Process, mut each: impl FnMut(Operation)) {
        let window_ns = self.window_ns();
        gpu::read(self.run, process, self.selection, |_, activity| match activity {
            Activity::Operation(it)
                if window_ns.contains(&it.span_ns.start)
                    || overlap(&window_ns, it.span_ns.clone()) > 0 =>
            {
                each(it)
            }
            _ => {}
        });
    }

    pub(crate) fn profile(self, passes: Passes) -> Profile<'a> {
        skewline_query::summary::profile(self.run, self.selection, passes)
    }

    /// Adds the new ones of an analysis, such as unmatched messages. Writing finds the damage.
    pub(crate) fn add_gaps(gaps: &mut Gaps, found: &Gaps) {
        let known = Vec::from_iter(gaps.iter());
        for gap in found.iter().filter(|gap| gap.kind != "damaged-file") {
            if !known.iter().any(|known| known.message == gap.message) {
                gaps.add(&gap.kind, gap.count, gap.message);
            }
        }
    }

    pub(crate) fn gaps_with(self, profile: &Profile) -> Gaps {
        let mut gaps = self.gaps();
        Source::add_gaps(&mut gaps, &profile.gaps);
        gaps
    }

    /// Those of the run, and what no timeline has.
    pub(crate) fn gaps(self) -> Gaps {
        let mut gaps = self.run.gaps.clone();
        if self.processes().any(|process| !process.aggregates.is_empty()) {
            let message = "sums by call path, as of `io` and `memory`, are in no timeline; \
                           pprof and HTML have them";
            gaps.add(NOT_EXPORTED, 1, message);
        }
        if self.processes().any(|process| !process.bounds.counts.is_empty()) {
            let message = "calls and messages that were only counted are in no timeline; \
                           see `--keep-all` and `--max-size` of `skewline run`";
            gaps.add(NOT_EXPORTED, 1, message);
        }
        gaps
    }
}
