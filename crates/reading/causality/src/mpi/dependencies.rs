//! From a call and the arrivals that it may have needed to its dependencies.

use std::cmp::Reverse;

use super::job::Job;
use super::replay::{Cause, Remains, Stuck};
use super::visit::Visit;
use crate::dependency::{Dependency, Kind, Point};

/// Only the latest arrival costs a wait. Where a call both sends and receives, one late arrival is
/// a late sender. `each` also gets the region of the call that waits.
#[inline]
pub(super) fn of_call(
    job: &Job,
    visit: &Visit,
    causes: &[Cause],
    mut each: impl FnMut(Dependency, u32),
) {
    let others = || causes.iter().filter(|cause| cause.arrival.thread() != visit.thread);
    let order = |cause: &&Cause| {
        (cause.arrival.time_ns, Reverse(cause.kind), cause.arrival.thread(), cause.arrival.region)
    };
    let latest = others().max_by_key(order).filter(|cause| cause.arrival.time_ns > visit.since_ns);
    for cause @ &Cause { kind, arrival, .. } in others() {
        let (point, until_ns) =
            (job.point(arrival.thread(), arrival.region), arrival.time_ns.min(visit.exit_ns));
        if latest.is_some_and(|latest| std::ptr::eq(latest, cause)) {
            wait(job, visit, (kind, point), until_ns, &mut each);
        } else if cause.is_necessary {
            let waiter = job.point(visit.thread, visit.region);
            each(
                Dependency::without_wait(kind, waiter, Some(point), visit.since_ns..until_ns),
                visit.region,
            );
        }
    }
}

/// A call that never returned has waited to its end for the first thread that it lacks.
pub(super) fn of_stuck(
    job: &Job,
    remains: &Remains,
    stuck: &Stuck,
    mut each: impl FnMut(Dependency, u32),
) {
    if let Some((kind, thread)) = remains.cause_of(job, stuck) {
        wait(job, &stuck.visit, (kind, job.point(thread, 0)), stuck.visit.exit_ns, &mut each);
    }
}

/// Polls of other functions before the call have their part of the wait.
#[inline]
fn wait(
    job: &Job,
    visit: &Visit,
    (kind, cause): (Kind, Point),
    until_ns: u64,
    each: &mut impl FnMut(Dependency, u32),
) {
    let mut since_ns = visit.since_ns;
    let mut part = |region, span_ns| {
        each(Dependency::new(kind, job.point(visit.thread, region), Some(cause), span_ns), region)
    };
    for polled in
        visit.polls.iter().filter(|it| it.region != visit.region && visit.since_ns < visit.enter_ns)
    {
        let end_ns = since_ns.saturating_add(polled.idle_ns).min(until_ns);
        part(polled.region, std::mem::replace(&mut since_ns, end_ns)..end_ns);
    }
    part(visit.region, since_ns..until_ns);
}
