//! Finding when each process is inside a function or region.

use std::ops::Range;

use rayon::prelude::*;
use skewline_store::{FunctionId, Process, Run};

use crate::cursor::{Cursor, Step};
use crate::location::Location;
use crate::region_set::RegionSet;
use crate::selection::Within;
use crate::stacks::call_path;
use crate::timeline::Timelines;

/// Of all processes together.
const MOST_SPANS: usize = 4 << 20;

const IDLING: [FunctionId; 4] =
    [FunctionId::ASLEEP, FunctionId::RUNNABLE, FunctionId::NOT_SAMPLED, FunctionId::OPENMP];

impl Within {
    /// Collective. `None` if it is entered too often to hold.
    pub fn new(run: &Run, functions: Vec<FunctionId>) -> Option<Within> {
        let (timelines, most) =
            (Timelines::new(run), (MOST_SPANS / run.processes.len().max(1)).max(1000));
        let held = run.processes.par_iter().filter(|process| run.holds(process));
        let own = held
            .map(|process| (process.index, spans_ns(run, &timelines, process, &functions, most)));
        let mut spans_ns = vec![Vec::new(); run.processes.len()];
        for (index, spans) in run.workers.all_gather(own.collect::<Vec<_>>()).into_iter().flatten()
        {
            spans_ns[index] = spans?;
        }
        Some(Within { functions, spans_ns })
    }

    /// From the first entry to the last exit.
    pub fn bounds_ns(&self) -> Option<Range<u64>> {
        let start = self.spans_ns.iter().filter_map(|it| Some(it.first()?.start)).min()?;
        Some(start..self.spans_ns.iter().filter_map(|it| Some(it.last()?.end)).max()?)
    }
}

/// Recorded calls of it are exact. Without any, samples show it, and so do the calls that it makes.
fn spans_ns(
    run: &Run,
    timelines: &Timelines,
    process: &Process,
    functions: &[FunctionId],
    most: usize,
) -> Option<Vec<Range<u64>>> {
    let is_meant = |function: FunctionId| functions.contains(&function);
    let passes =
        |&region: &u32| call_path(process, &run.functions, region).into_iter().any(is_meant);
    let (callees, mut all): (RegionSet, _) =
        (process.call_regions().filter(passes).collect(), Vec::new());
    for location in Location::all_in(process) {
        let timeline = timelines.of(location.id());
        let tree = &timeline.tree;
        let is_construct = |node| run.functions[tree[node].function].is_openmp_construct();
        // Between two parallel regions, a worker seems to idle in the function that has both.
        let is_worker = location.thread.number != 0 && tree.ids().any(is_construct);
        let is_idle = |node| {
            is_worker
                && IDLING.contains(&tree[node].function)
                && !tree.outwards(node).any(is_construct)
        };
        let sampled = timeline.runs(0..usize::MAX).filter(|it| {
            tree.outwards(it.0).any(|node| is_meant(tree[node].function)) && !is_idle(it.0)
        });
        let sampled = joined(
            sampled
                .map(|(_, it)| it.start as u64 * timeline.grid.0..it.end as u64 * timeline.grid.0)
                .collect(),
        );
        let (mut cursor, mut open, mut is_recorded) =
            (Cursor::near(location, Vec::new(), 0), None, false);
        while let Some(step) = cursor.next(|_| false) {
            match step {
                Step::Enter(region) | Step::Resume(region) if open.is_none() => {
                    let is_own = is_meant(process.function_of(region));
                    is_recorded |= is_own;
                    open = (is_own || callees.contains(region))
                        .then(|| (cursor.stack.len(), cursor.time_ns()));
                }
                Step::Exit(_)
                    if let Some((_, start_ns)) = open.take_if(|it| it.0 > cursor.stack.len()) =>
                {
                    let around = sampled.get(sampled.partition_point(|it| it.end <= start_ns));
                    let is_known = !is_recorded
                        && around
                            .is_some_and(|it| it.start <= start_ns && cursor.time_ns() < it.end);
                    all.extend(
                        (!is_known)
                            .then(|| start_ns..cursor.time_ns().max(start_ns.saturating_add(1))),
                    );
                    (all.len() <= most).then_some(())?;
                }
                _ => {}
            }
        }
        all.extend(open.map(|(_, start_ns)| start_ns..location.life_ns().end));
        all.extend(sampled.into_iter().filter(|_| !is_recorded));
        all = joined(all);
    }
    Some(all)
}

fn joined(mut spans: Vec<Range<u64>>) -> Vec<Range<u64>> {
    spans.retain(|it| !it.is_empty());
    spans.sort_unstable_by_key(|it| it.start);
    spans.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = if touches { last.end.max(next.end) } else { last.end };
        touches
    });
    spans
}
