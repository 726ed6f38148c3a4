//! What the passes over a run add up to.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_causality::mpi::Communication;
use skewline_causality::{Causality, Detail, Wanted};
use skewline_model::samples::{self, Regions};
use skewline_model::{Charges, Location, Measures, Part, Selection, ThreadTotals, Tree, overlap};
use skewline_store::{FunctionId, Gaps, Process, Run, Thread};

use crate::aggregates::Aggregates;
use crate::bounds::{self, Counted};
use crate::gpu::Gpu;
use crate::lines::{Lines, Reach, Tally};
use crate::outlook::Outlook;
use crate::series::{self, SeriesRow};
use crate::table::Names;
use crate::{blind_spots, calls, within};

/// Those that not every view needs.
#[derive(Clone, Copy, Default)]
pub struct Passes {
    pub dependencies: Option<Detail>,
    /// Of the waits.
    pub causes: bool,
    /// What changes would gain, and the efficiencies.
    pub replay: bool,
    pub series: bool,
    pub lines: Reach,
    /// Only dependencies and gaps are wanted, so the tree may lack calls.
    pub only_dependencies: bool,
    /// No events are read, so it has no calls at all.
    pub only_samples: bool,
}

impl Passes {
    pub const FINDINGS: Passes = Passes {
        dependencies: Some(Detail::ForFindings),
        causes: true,
        replay: true,
        series: false,
        lines: Reach::Innermost,
        only_dependencies: false,
        only_samples: false,
    };
    pub const ALL: Passes = Passes {
        dependencies: Some(Detail::Full),
        causes: true,
        replay: true,
        series: true,
        lines: Reach::Callers,
        only_dependencies: false,
        only_samples: false,
    };
}

/// Only the lead's is whole.
pub struct Profile<'a> {
    pub run: &'a Run,
    pub selection: Selection,
    pub tree: Tree,
    /// The selected threads, in the run's order.
    pub threads: Vec<(&'a Process, &'a Thread, ThreadTotals)>,
    /// The run's, and those that the passes found.
    pub gaps: Gaps,
    pub aggregates: Aggregates,
    pub counted: Counted,
    pub gpu: Gpu,
    /// These two are empty unless their [`Passes`] were asked for.
    pub causality: Causality,
    pub(crate) series: Vec<SeriesRow>,
    /// Empty until [`crate::summary::profile`] has replayed the run.
    pub outlook: Outlook,
    pub lines: Lines,
}

/// What the threads of some workers add up to.
#[derive(Default, Serialize, Deserialize)]
struct Share {
    /// By their indices in the profile.
    threads: FxHashMap<usize, ThreadTotals>,
    tree: Tree,
    lines: Lines,
    gaps: Gaps,
}

impl Share {
    /// Adds up the events and the samples of those threads that this worker holds.
    fn new(run: &Run, locations: &[Location], selection: &Selection, passes: Passes) -> Share {
        let mut tasks = Vec::new();
        for (index, &it) in locations.iter().enumerate().filter(|(_, it)| run.holds(it.process)) {
            let has_cpu_time = it.thread.last_cpu_ns > 0
                || samples::unrecorded(it.process, it.thread).total_ns() > 0;
            let sampled = (has_cpu_time || !it.thread.samples.is_empty()).then_some(None);
            let calls = calls::divide(it, &selection.ticks(it.process)).into_iter().map(Some);
            // Wrapped calls have no gaps of their own, and the matcher of MPI finds any damage.
            let is_covered = passes.only_samples
                || passes.only_dependencies
                    && it.process.mpi.is_some()
                    && it.process.has_only_wrapped_calls();
            tasks.extend(calls.filter(|_| !is_covered).chain(sampled).map(|calls| (index, calls)));
        }
        let mut share = Share::default();
        for batch in tasks.chunks(8 * rayon::current_num_threads()) {
            let parts = batch.par_iter().map(|(index, calls)| {
                part((run, selection), locations[*index], calls.clone(), passes.lines)
            });
            for ((index, _), (Part { tree, totals, gaps, .. }, lines)) in
                batch.iter().zip(parts.collect::<Vec<_>>())
            {
                share.threads.entry(*index).or_default().merge(totals);
                share.merge(Share { tree, lines, gaps, threads: FxHashMap::default() });
            }
        }
        share
    }

    fn merge(&mut self, other: Share) {
        self.threads.extend(other.threads);
        self.tree.merge(&other.tree);
        self.lines.merge(other.lines);
        self.gaps.merge(&other.gaps);
    }
}

/// A thread's calls in some ticks, or else its samples.
fn part(
    (run, selection): (&Run, &Selection),
    location: Location,
    calls: Option<Range<u64>>,
    reach: Reach,
) -> (Part, Lines) {
    let (functions, window) = (&run.functions, selection.ticks(location.process));
    let keeps =
        selection.within.as_ref().map(|it| within::keeper(run, it, location.thread.number == 0));
    let keeps = keeps.as_ref().map(|it| it as &dyn Fn(FunctionId) -> bool);
    let mut tally = Tally::new((location.process, functions), reach, keeps);
    let mut part = match calls {
        Some(own) => calls::add_up(location, functions, own, window),
        None => {
            samples::add_up_with(location, functions, window, Regions::Shown, |it| tally.add(it))
        }
    };
    let lines;
    (lines, part.totals.lines) = tally.finish(&part.tree);
    keeps.into_iter().for_each(|keeps| within::prune(run, keeps, &mut part));
    let (tree, charges) = (&part.tree, Charges::of(&part.tree, functions));
    for node in tree.ids().filter(|&node| tree[node].own != Measures::default()) {
        let key = (charges[node].activity, tree[charges[node].node].function);
        *part.totals.charged.entry(key).or_default() += tree[node].own;
    }
    (part, lines)
}

impl<'a> Profile<'a> {
    /// Collective.
    pub fn new(run: &'a Run, selection: &Selection, passes: Passes) -> Profile<'a> {
        let locations = Vec::from_iter(Location::all(run).filter(|&it| selection.admits(it)));
        let all = run.workers.reduce(Share::new(run, &locations, selection, passes), Share::merge);
        let Share { threads: mut totals, tree, lines, mut gaps } = all.unwrap_or_default();
        let with_totals = |(index, it @ Location { process, thread }): (usize, Location<'a>)| {
            let life = thread.start_ticks..process.bounds.within_samples(it.end_ticks());
            let wall_ns = process.clock.duration_ns(overlap(&selection.ticks(process), life));
            let inside_ns = |_| selection.life_ns(it);
            let wall_ns = selection.within.as_ref().map_or(wall_ns, inside_ns);
            (process, thread, ThreadTotals { wall_ns, ..totals.remove(&index).unwrap_or_default() })
        };
        let (threads, mut tree) =
            (Vec::from_iter(locations.into_iter().enumerate().map(with_totals)), tree.renumbered());
        gaps.merge(&run.gaps);
        let mut aggregates = Aggregates::new(run, selection, &mut tree, &mut gaps);
        let counted = match passes.only_samples {
            true => Counted::default(),
            false => Counted::new(run, selection, &mut tree, &mut gaps),
        };
        let gpu = Gpu::new(run, selection, (&mut tree, &mut aggregates), &mut gaps);
        within::report(run, selection, &mut gaps);
        bounds::report_timeline_end(run, &mut gaps);
        blind_spots::report(run, selection, (&tree, &threads), &mut gaps);
        let causality = passes.dependencies.map(|detail| {
            bounds::causality(
                run,
                selection,
                Wanted { detail, delays: passes.causes, script: passes.replay },
                &counted,
            )
        });
        let causality = causality.inspect(|all| gaps.merge(&all.gaps)).unwrap_or_default();
        let communication = causality.communication.iter().filter(|_| passes.only_dependencies);
        communication.for_each(|all| gaps.merge(&all.damage));
        let series =
            passes.series.then(|| series::rows(run, selection, &threads, aggregates.heap.as_ref()));
        let (selection, series) = (selection.clone(), series.unwrap_or_default());
        Profile {
            run,
            selection,
            tree,
            threads,
            gaps,
            aggregates,
            counted,
            gpu,
            causality,
            series,
            outlook: Outlook::default(),
            lines,
        }
    }

    /// For what shows loops.
    pub(crate) fn report_missing_loops(&mut self) {
        if self.lines.lacks_loops {
            let message = "the run has no loops, since it was imported or an earlier release stored it; measure it again to get them";
            self.gaps.add("missing-loops", 1, message);
        }
    }

    pub fn communication(&self) -> Option<&Communication> {
        self.causality.communication.as_ref()
    }

    pub fn names<'b>(&'b self, path: impl Into<std::borrow::Cow<'b, [FunctionId]>>) -> Names<'b> {
        Names(path.into(), &self.run.functions)
    }

    /// How long before its end, or before now, a thread was last seen: at the sample that gives its
    /// `last_path`, or else at its last event or sample, or at its start.
    pub fn last_age_ns(&self, process: &Process, thread: &Thread, totals: &ThreadTotals) -> u64 {
        let end_ticks = thread.end_ticks.unwrap_or(process.end_ticks);
        let last_event =
            thread.tail.last().or(thread.events.last()).filter(|_| !totals.is_seen_in_sample());
        let event_ticks = last_event.map_or(0, |chunk| chunk.header.last_ticks);
        let seen_ticks = event_ticks.max(totals.last_sample_ticks).max(thread.start_ticks);
        let until_ticks = end_ticks.min(self.selection.ticks(process).end);
        process.clock.duration_ns(until_ticks.saturating_sub(seen_ticks))
    }

    /// If not, no CPU time is known.
    pub fn is_sampled(&self) -> bool {
        self.run.has_source("cpu") || self.threads.iter().any(|(.., totals)| totals.cpu_ns > 0)
    }

    pub fn sum(&self, value: impl Fn(&ThreadTotals) -> u64) -> u64 {
        self.threads.iter().fold(0, |sum, (.., totals)| sum.saturating_add(value(totals)))
    }
}
