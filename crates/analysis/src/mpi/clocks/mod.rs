//! Putting the hosts on one time scale, from the fact that no message arrives before it leaves.

mod fit;
mod hull;

use std::collections::BTreeMap;

use skewline_store::{Correction, Run};

use super::job::Job;
use super::read::{Calls, Visit};
use super::replay::{Cause, Observer, replay};
use crate::units::duration;
use hull::Hull;

/// By the sender's and the receiver's clock domain.
type Crossings = BTreeMap<(usize, usize), Hull>;

struct Collector<'a> {
    job: &'a Job<'a>,
    crossings: Crossings,
}

impl Observer for Collector<'_> {
    type Mark = ();

    fn enter(&mut self, _visit: &Visit) {}

    fn exit(&mut self, visit: &Visit, causes: &[Cause<()>]) {
        let domain = |thread| self.job.process_of(thread).clock.domain;
        for Cause { arrival, .. } in causes.iter().filter(|cause| cause.is_necessary) {
            if domain(arrival.thread) != domain(visit.thread) {
                self.crossings
                    .entry((domain(arrival.thread), domain(visit.thread)))
                    .or_default()
                    .add(arrival.time_ns, visit.exit_ns);
            }
        }
    }
}

/// Corrects each host's clock for offset and drift. A job on one host needs nothing, and costs nothing.
pub fn align_clocks(run: &mut Run) {
    let mut domains = run
        .processes
        .iter()
        .filter(|process| process.mpi.is_some())
        .map(|process| process.clock.domain);
    let Some(reference) = domains.next().filter(|&first| domains.any(|domain| domain != first))
    else {
        return;
    };
    // Were the wall clocks far apart, one host's messages would all be open at once in the replay.
    let rough = Job::new(run).map(|job| rough_offsets(&job)).unwrap_or_default();
    run.correct_clocks(|domain| Correction {
        offset_ns: rough.get(&domain).copied().unwrap_or(0.0),
        drift: 0.0,
    });
    let Some(job) = Job::new(run) else { return };
    let mut collector = Collector { job: &job, crossings: Crossings::new() };
    replay(&job, 0, &mut collector);
    let fit = fit::fit(
        collector.crossings.into_iter().map(|(pair, hull)| (pair, hull.into_points())).collect(),
        reference,
    );
    let mut loose: Vec<&str> = job
        .members
        .iter()
        .filter(|member| !fit.is_bounded(member.process.clock.domain))
        .map(|member| member.process.host.as_str())
        .collect();
    loose.sort_unstable();
    loose.dedup();
    let loose: Vec<String> = loose.into_iter().map(str::to_owned).collect();
    for host in loose {
        let message = format!(
            "no messages went both ways between {host} and the other hosts, so its times rest on its wall clock"
        );
        run.gaps.add("clock-error", 1, message);
    }
    if fit.excess_ns > 0 {
        let message = format!(
            "the hosts' clocks did not drift evenly, so times across hosts may be off by {}",
            duration(fit.excess_ns)
        );
        run.gaps.add("clock-error", 1, message);
    }
    run.correct_clocks(|domain| fit.correction(domain));
    run.clock_error_ns = Some(fit.error_ns.max(fit.excess_ns));
}

/// Ranks leave `MPI_Init` at about the same time. Wall clocks that agree with that are better.
fn rough_offsets(job: &Job) -> BTreeMap<usize, f64> {
    const PLAUSIBLE_NS: f64 = 1e9;
    let (mut offsets, mut world_starts) = (BTreeMap::new(), BTreeMap::new());
    for member in &job.members {
        let domain = member.process.clock.domain;
        let first_exits = member
            .threads
            .clone()
            .filter_map(|thread| Calls::new(job, thread).next(&mut Vec::new()))
            .map(|visit| visit.exit_ns);
        let Some(start_ns) = first_exits.min().map(|ns| ns as f64) else { continue };
        let known_ns = offsets.get(&domain).copied().unwrap_or(0.0);
        let offset_ns =
            *world_starts.entry(member.peer - member.rank).or_insert(start_ns + known_ns)
                - start_ns;
        offsets.entry(domain).or_insert(if offset_ns.abs() > PLAUSIBLE_NS {
            offset_ns
        } else {
            0.0
        });
    }
    offsets
}
