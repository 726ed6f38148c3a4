//! The matcher for processes: each comes from its starter, and an idle parent waits for its children.

use std::collections::BTreeSet;

use skewline_model::samples::{self, Regions};
use skewline_model::{ALL_TIME, Cursor, Location, LocationId, Step};
use skewline_store::{FunctionId, Process, Run};

use crate::dependency::{Dependency, Kind, Point};
use crate::matcher::{Detail, Remainder, Scope};

fn first_thread(process: &Process) -> Option<LocationId> {
    Location::all_in(process).next().map(Location::id)
}

/// The process that led to the start of this one, and when.
fn origin<'a>(run: &'a Run, process: &Process) -> Option<(&'a Process, u64)> {
    let start_ns = process.life_ns().start;
    let spawner = process.mpi.as_ref().and_then(|own| {
        let rank = own.spawner.filter(|&rank| rank < own.world.start)?;
        run.processes
            .iter()
            .find(|it| it.mpi.as_ref().is_some_and(|it| (it.job, it.rank) == (own.job, rank)))
    });
    let starter = spawner.or(process.starter.map(|index| &run.processes[index]))?;
    Some((starter, start_ns.min(starter.life_ns().end)))
}

pub(crate) fn dependencies(
    scope: &Scope,
    process: &Process,
    _: &mut Remainder,
    emit: &mut dyn FnMut(Dependency),
) {
    let (run, is_needed) = (
        scope.run,
        scope.has_replay || matches!(scope.detail, Detail::Full | Detail::Dependencies),
    );
    let Some(own) = Location::all_in(process).next().filter(|_| is_needed) else { return };
    if let Some((starter, until_ns)) = origin(run, process)
        && let Some(cause) = first_thread(starter)
    {
        emit(Dependency::idle(Kind::Start, own.id(), cause, 0..until_ns));
    }
    if process.children.is_empty() {
        return;
    }
    // No wait for a child is recorded. It is taken for one if the parent is in no call, shows no sign
    // of life for a while before the child's end, and shows one soon after.
    /// A thread that works has a sample this often.
    const SIGN_NS: u64 = 50_000_000;
    /// The launcher between a script and its ranks may outlive those by this much.
    const LINGERING_NS: u64 = 5_000_000_000;
    let children = || process.children.iter().map(|&index| &run.processes[index]);
    let starts_ns =
        BTreeSet::from_iter(children().map(|it| it.life_ns().start).filter(|_| scope.has_replay));
    starts_ns
        .into_iter()
        .for_each(|ns| emit(Dependency::milestone(Point::anywhere_in(own.id()), ns)));
    let mut ends = Vec::from_iter(
        children().filter(|it| it.is_last_image).map(|it| (it.life_ns().end, it.index)),
    );
    ends.sort_unstable();
    // The first and the last sign before each end, and after the last end.
    let mut signs_ns = vec![(u64::MAX, own.life_ns().start); ends.len() + 1];
    let slot = |time_ns| ends.partition_point(|&(end_ns, _)| end_ns <= time_ns);
    let mut see = |time_ns: u64| {
        let (first_ns, last_ns) = &mut signs_ns[slot(time_ns)];
        (*first_ns, *last_ns) = (time_ns.min(*first_ns), time_ns.max(*last_ns));
    };
    children().map(|child| child.life_ns().start).chain([process.life_ns().end]).for_each(&mut see);
    samples::add_up(own, &run.functions, ALL_TIME, Regions::Hidden, |ticks, _, _| {
        see(process.clock.time_ns(ticks))
    });
    let (mut cursor, mut is_in_call) = (Cursor::near(own, Vec::new(), 0), vec![false; ends.len()]);
    let mut before_ns = 0;
    while let Some(step) = cursor.next(|_| false).filter(|_| !cursor.has_ended()) {
        // Python waits for a child by sleeping, or by reading from it.
        if process.runs_python()
            && matches!(step, Step::Enter(it) | Step::Exit(it) if process.function_of(it) == FunctionId::ASLEEP)
        {
            continue;
        }
        let now_ns = cursor.time_ns();
        see(now_ns);
        if matches!(step, Step::Exit(region) if process.is_call(region)) {
            is_in_call[slot(before_ns)..slot(now_ns)].fill(true);
        }
        before_ns = now_ns;
    }
    let mut next_sign_ns = u64::MAX;
    for (first_ns, _) in signs_ns.iter_mut().rev() {
        next_sign_ns = next_sign_ns.min(*first_ns);
        *first_ns = next_sign_ns;
    }
    let mut since_ns = 0;
    for (place, &(until_ns, index)) in ends.iter().enumerate() {
        let child = &run.processes[index];
        let half_life_ns = until_ns.saturating_sub(child.life_ns().start.max(since_ns)) / 2;
        since_ns = since_ns.max(signs_ns[place].1);
        let is_launched = child.rank.is_some() && process.rank.is_none();
        let soon_ns = if is_launched { LINGERING_NS } else { 2 * SIGN_NS };
        let has_waited = !is_in_call[place]
            && until_ns.saturating_sub(since_ns) >= half_life_ns.min(SIGN_NS)
            && signs_ns[place + 1].0.saturating_sub(until_ns) <= soon_ns;
        if let Some(cause) = first_thread(child).filter(|_| has_waited) {
            emit(Dependency::idle(Kind::Exit, own.id(), cause, since_ns..until_ns));
            since_ns = until_ns;
        }
    }
}
