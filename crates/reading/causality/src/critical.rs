//! The critical path: back from the end of the run, changing to the cause at each wait.
//!
//! All workers take the same walk, and the one that has the next links tells the others.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_model::{Location, LocationId, Meanwhile, Path, common, overlap};
use skewline_store::{Fate, FunctionId, Gaps, Run};
use skewline_text::units::duration;

use crate::dependency::Kind;
use crate::links::{Link, Links};
use crate::matcher::Scope;
use crate::spill::Spill;

/// Time on the critical path.
#[derive(Serialize, Deserialize)]
pub struct Stretch {
    pub location: LocationId,
    pub path: Path,
    pub total_ns: u64,
}

struct Walk<'a> {
    run: &'a Run,
    links: Links,
    spill: &'a Spill,
    /// By location: the links that have been fetched, or `None` once it has no more.
    fetched: FxHashMap<LocationId, Option<Vec<Link>>>,
}

impl Walk<'_> {
    /// The location's last link that starts before `time_ns`, which never rises.
    fn last_link(&mut self, location: LocationId, time_ns: u64) -> Option<Link> {
        let fetched = self.fetched.entry(location).or_insert(Some(Vec::new()));
        loop {
            let links = fetched.as_mut()?;
            while links.pop_if(|link| link.since_ns >= time_ns).is_some() {}
            if let Some(&link) = links.last() {
                return Some(link);
            }
            let pop = || self.links.pop(self.spill, location, time_ns);
            let more = self.run.workers.broadcast(location.process(self.run).worker, pop);
            *fetched = Some(more).filter(|more| !more.is_empty());
        }
    }
}

/// The end of a thread that is not recorded is known to about this.
const DYING_NS: u64 = 1_000_000;

/// When a thread's process is known to have ended.
fn death_ns(run: &Run, location: LocationId) -> Option<u64> {
    let process = location.process(run);
    let is_known = matches!(process.fate, Fate::Exited(_) | Fate::Killed(Some(_)));
    is_known.then(|| process.life_ns().end)
}

/// Collective. Gives `each` the path's locations and their times, the latest first. Returns how
/// much of it within the window is in waits whose cause is not known or never came.
pub(crate) fn walk(
    scope: &Scope,
    (links, spill): (Links, &Spill),
    mut each: impl FnMut(LocationId, Range<u64>),
) -> u64 {
    let run = scope.run;
    let firsts = run.processes.iter().rev().filter_map(|process| Location::all_in(process).next());
    let Some(last) = firsts.max_by_key(|first| first.process.life_ns().end) else { return 0 };
    let (mut location, mut time_ns) = (last.id(), last.process.life_ns().end);
    let mut walk = Walk { run, links, spill, fetched: FxHashMap::default() };
    let mut stay = |location, span_ns: Range<u64>| {
        if !span_ns.is_empty() {
            each(location, span_ns)
        }
    };
    // The waits that have been followed without going back in time.
    let (mut followed, mut unexplained_ns) = (Vec::<(LocationId, Link)>::new(), 0);
    while let Some(link) = walk.last_link(location, time_ns) {
        let until_ns = link.since_ns.saturating_add(link.length_ns).min(time_ns);
        if until_ns < time_ns {
            stay(location, until_ns..time_ns);
            followed.clear();
        }
        if let Some(start) = followed.iter().position(|&(waiter, _)| waiter == location) {
            // They wait for one another, so the path goes on from the one that began last. Up to
            // here it was starting something, or else there is a deadlock and nothing was done.
            let cycle = &followed[start..];
            let &(waiter, latest) =
                cycle.iter().max_by_key(|(_, link)| link.since_ns).unwrap_or(&cycle[0]);
            let starting = cycle
                .iter()
                .find(|(_, link)| matches!(link.kind, Kind::Start | Kind::Fork | Kind::Launch));
            stay(starting.map_or(waiter, |&(starter, _)| starter), latest.since_ns..until_ns);
            let stuck_ns = overlap(&scope.window_ns, latest.since_ns..until_ns);
            unexplained_ns += if starting.is_none() { stuck_ns } else { 0 };
            (location, time_ns) = (waiter, latest.since_ns);
            followed.clear();
        } else if let Some(end_ns) = link.cause.and_then(|cause| death_ns(run, cause))
            && end_ns.saturating_add(DYING_NS) < until_ns
        {
            time_ns = end_ns.max(link.since_ns);
            stay(location, time_ns..until_ns);
            unexplained_ns += overlap(&scope.window_ns, time_ns..until_ns);
            followed.clear();
        } else if let Some(cause) = link.cause.filter(|_| link.kind != Kind::Pause) {
            followed.push((location, link));
            (location, time_ns) = (cause, until_ns);
        } else {
            stay(link.cause.unwrap_or(location), link.since_ns..until_ns);
            unexplained_ns +=
                link.cause.map_or(overlap(&scope.window_ns, link.since_ns..until_ns), |_| 0);
            time_ns = link.since_ns;
            followed.clear();
        }
    }
    let start_ns = location.thread().map_or(time_ns, |_| location.resolve(run).life_ns().start);
    stay(location, start_ns..time_ns);
    unexplained_ns
}

/// Collective. The path by location and call path, the longest first.
pub(crate) fn stretches(scope: &Scope, links: (Links, &Spill), gaps: &mut Gaps) -> Vec<Stretch> {
    // The time within and outside the location's life, and the moments of the former.
    let mut own = BTreeMap::<LocationId, ([u64; 2], Meanwhile)>::new();
    let unexplained_ns = walk(scope, links, |location, span_ns| {
        for span_ns in scope
            .selected(location, &span_ns)
            .filter(|_| scope.run.holds(location.process(scope.run)))
        {
            let start_ns =
                location.thread().map_or(0, |_| location.resolve(scope.run).life_ns().start);
            let lived_ns = common(&span_ns, &(start_ns..u64::MAX));
            let ([inside_ns, outside_ns], meanwhile) = own.entry(location).or_default();
            *inside_ns += lived_ns.end - lived_ns.start;
            *outside_ns += (span_ns.end - span_ns.start) - (lived_ns.end - lived_ns.start);
            if scope.timelines.grid.has_moment(&lived_ns) {
                scope.timelines.of(location).count(lived_ns, &mut meanwhile.moments);
            }
        }
    });
    let mut rows = Vec::new();
    for (location, ([inside_ns, outside_ns], Meanwhile { moments, .. })) in own {
        let path = |node| scope.timelines.of(location).tree.path(node);
        let mut counts =
            BTreeMap::from_iter(moments.into_iter().map(|(node, count)| (path(node), count)));
        if counts.is_empty() {
            counts.insert(vec![FunctionId::NOT_SAMPLED], 1);
        }
        // The location's time is exact, and its moments divide that.
        let (mut left_ns, mut left) = (inside_ns, counts.values().sum::<u64>());
        for (path, count) in counts {
            let total_ns = (u128::from(left_ns) * u128::from(count) / u128::from(left)) as u64;
            (left_ns, left) = (left_ns - total_ns, left - count);
            rows.push(Stretch { location, path, total_ns });
        }
        rows.push(Stretch {
            location,
            path: vec![FunctionId::START_AND_EXIT],
            total_ns: outside_ns,
        });
    }
    rows.retain(|row| row.total_ns > 0);
    let mut all = Vec::from_iter(scope.run.workers.gather(rows).into_iter().flatten());
    all.sort_by_key(|row| (Reverse(row.total_ns), row.location));
    if unexplained_ns > all.iter().map(|row| row.total_ns).sum::<u64>() / 100 {
        let time = duration(unexplained_ns);
        let message = format!(
            "{time} of the critical path is in waits whose cause is not known or never came, so it stays with the waiter"
        );
        gaps.add("partial-critical-path", 1, message);
    }
    all
}
