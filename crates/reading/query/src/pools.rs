//! The worker processes of a Python program, and a parent whose wait for them cannot be followed.

use skewline_causality::Kind;
use skewline_model::{Activity, Location, LocationId};
use skewline_store::{FunctionId, Process, Run};

use crate::profile::Profile;

/// Those that the process has started. Ranks are not their launcher's workers.
pub(crate) fn workers_of<'a>(
    run: &'a Run,
    parent: &'a Process,
) -> impl Iterator<Item = &'a Process> {
    run.processes.iter().filter(move |it| {
        let is_child = it.parent_pid == parent.pid && it.host == parent.host;
        is_child && it.is_last_image && it.is_worker && (it.rank.is_none() || it.is_helper)
    })
}

/// A process whose main thread keeps waking while its workers compute, to look for a result or to
/// take a message that none of that work has led to. A replay would keep each of those sleeps.
pub(crate) fn polling_parent<'a>(profile: &Profile<'a>) -> Option<&'a Process> {
    const LEAST_SLEEPS: u64 = 10;
    let run = profile.run;
    let mut mains =
        profile.threads.iter().filter(|it| it.1.number == 0 && !it.0.children.is_empty());
    let found = mains.find(|&&(process, thread, ref totals)| {
        let Some(asleep) = totals.charged.get(&(Activity::Other, FunctionId::ASLEEP)) else {
            return false;
        };
        let own: LocationId = Location { process, thread }.id();
        let followed = profile.causality.waits.iter().filter(|it| {
            let is_for_work = it
                .cause
                .as_ref()
                .is_some_and(|cause| cause.thread.process(run).cpu_ns() > it.wait_ns / 2);
            it.waiter == own && it.kind == Kind::Pipe && is_for_work
        });
        let idle_ns = followed.fold(asleep.timed_ns, |ns, it| ns.saturating_sub(it.wait_ns));
        let work_ns = || workers_of(run, process).map(Process::cpu_ns).fold(0, u64::saturating_add);
        asleep.calls >= LEAST_SLEEPS && idle_ns > totals.wall_ns / 2 && work_ns() > idle_ns / 2
    });
    found.map(|it| it.0)
}
