//! Each location's waits, at the resolution of the moments. So memory does not grow with the run.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_model::{LocationId, accumulate};

use super::pool::{Evidence, Pool};
use crate::dependency::{Dependency, Kind, Point, Site};
use crate::matcher::Scope;

/// An interval reaches back over no more of the waiter's other waits than this.
const MOST_WAITS: usize = 64;

/// The moments at which the two had met, the wait began, and it ended.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Interval {
    pub met: u32,
    pub since: u32,
    pub until: u32,
}

/// Selected time, all time and count, and the intervals that have a moment.
type Sums = ([u64; 3], Vec<Interval>);

#[derive(Default)]
struct Notes {
    pools: FxHashMap<(Site, Kind, Option<LocationId>, bool), Sums>,
    /// When its last wait for each cause ended, and when its latest waits for any did.
    met_ns: FxHashMap<LocationId, u64>,
    ends_ns: VecDeque<u64>,
}

/// What some matchers have emitted. One location may have notes from several.
#[derive(Default)]
pub(crate) struct Histories {
    open: FxHashMap<LocationId, Notes>,
    merged: Vec<(LocationId, Notes)>,
}

/// One location's.
#[derive(Default)]
pub(super) struct History {
    /// Also those of idleness.
    pub pools: Vec<(Pool, Vec<Interval>)>,
    /// The moments in waits, each with its pool. They are in order, and do not overlap.
    pub waits: Vec<(Range<u32>, u32)>,
}

impl Histories {
    pub fn add(&mut self, scope: &Scope, dependency: &Dependency) {
        let &Dependency { kind, waiter, cause, ref span_ns, wait_ns, met_ns, .. } = dependency;
        if wait_ns == 0 {
            return;
        }
        let (notes, cause) =
            (self.open.entry(waiter.location).or_default(), cause.map(|it| it.location));
        let mut met_ns = match (kind, cause) {
            (Kind::Join, Some(thread)) => met_ns.max(thread.resolve(scope.run).life_ns().start),
            (Kind::Barrier | Kind::Condition, Some(_)) => met_ns,
            (_, Some(_)) if kind.is_between_ranks() => met_ns,
            // The cause of any other wait is what went on during it.
            _ => span_ns.start,
        };
        if let Some(cause) = cause.filter(|_| met_ns < span_ns.start) {
            met_ns = met_ns.max(notes.met_ns.insert(cause, span_ns.end).unwrap_or(0));
            notes.ends_ns.push_back(span_ns.end);
            if notes.ends_ns.len() > MOST_WAITS {
                met_ns = met_ns.max(notes.ends_ns.pop_front().unwrap_or(0));
            }
        }
        let is_counted = kind.name().is_some() && scope.admits(waiter.location);
        let selected_ns =
            if is_counted { scope.window(waiter.location).prorated(wait_ns, span_ns) } else { 0 };
        let (sums, intervals) =
            notes.pools.entry((waiter.site, kind, cause, selected_ns > 0)).or_default();
        sums.iter_mut()
            .zip([selected_ns, wait_ns, 1])
            .for_each(|(sum, more)| accumulate(sum, more));
        let (grid, met_ns) = (scope.timelines.grid, met_ns.min(span_ns.start));
        if grid.has_moment(&(met_ns..span_ns.end)) {
            let [met, since, until] = [met_ns, span_ns.start, span_ns.end]
                .map(|ns| ns.div_ceil(grid.0).min(u32::MAX.into()) as u32);
            intervals.push(Interval { met, since, until });
        }
    }

    pub fn merge(&mut self, other: Histories) {
        self.merged.extend(other.open.into_iter().chain(other.merged));
    }

    /// The order of pools follows from the run alone.
    pub(super) fn finish(self, scope: &Scope) -> BTreeMap<LocationId, History> {
        let mut all = BTreeMap::<_, Vec<Notes>>::new();
        self.open
            .into_iter()
            .chain(self.merged)
            .for_each(|(location, notes)| all.entry(location).or_default().push(notes));
        all.into_par_iter()
            .map(|(location, notes)| (location, History::new(scope, location, notes)))
            .collect()
    }
}

impl History {
    fn new(scope: &Scope, waiter: LocationId, notes: Vec<Notes>) -> History {
        let mut pools = BTreeMap::<_, Sums>::new();
        for ((site, kind, cause, is_selected), (more, mut intervals)) in
            notes.into_iter().flat_map(|it| it.pools)
        {
            let path = scope.sites.resolve(Point { location: waiter, site }).1;
            let (sums, all) = pools.entry((path, kind, cause, is_selected)).or_default();
            sums.iter_mut().zip(more).for_each(|(sum, more)| accumulate(sum, more));
            all.append(&mut intervals);
        }
        let mut history = History::default();
        for (index, ((path, kind, cause, _), ([wait_ns, all_ns, count], intervals))) in
            (0..).zip(pools)
        {
            history.waits.extend(
                intervals
                    .iter()
                    .map(|it| (it.since..it.until, index))
                    .filter(|it| !it.0.is_empty()),
            );
            let evidence = Evidence::default();
            history.pools.push((
                Pool { waiter, path, kind, cause, wait_ns, all_ns, count, evidence },
                intervals,
            ));
        }
        history.waits.sort_unstable_by_key(|(moments, pool)| (moments.start, moments.end, *pool));
        let mut reached = 0;
        history.waits.retain_mut(|(moments, _)| {
            moments.start = moments.start.max(reached);
            reached = reached.max(moments.end);
            moments.start < moments.end
        });
        history
    }

    /// Those that have some of the moments.
    pub fn waits_in(&self, moments: &Range<u32>) -> &[(Range<u32>, u32)] {
        let later = &self.waits[self.waits.partition_point(|(own, _)| own.end <= moments.start)..];
        &later[..later.iter().take_while(|(own, _)| own.start < moments.end).count()]
    }
}
