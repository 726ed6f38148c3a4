//! Putting the hosts on one time scale, from the fact that no message arrives before it leaves.

mod fit;
mod hull;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use skewline_format::files;
use skewline_store::{Correction, Run, Workers};

use super::job::{Job, Member};
use super::read::Calls;
use super::replay::{Cause, Further, Observer, Outbox, Seating, replay};
use super::visit::Visit;
use hull::Hull;
use skewline_text::units::duration;

/// A wall clock that is off by less is taken for right until the messages say more.
const PLAUSIBLE_NS: u64 = 1_000_000_000;

/// By the sender's and the receiver's clock domain.
type Crossings = FxHashMap<(usize, usize), Hull>;

struct Collector<'a> {
    job: &'a Job<'a>,
    crossings: Crossings,
}

impl Observer for Collector<'_> {
    type Note = ();
    // Without this, hosts would be replayed one at a time in the order of their clocks.
    const SLACK_NS: u64 = 2 * PLAUSIBLE_NS;

    fn wants(&self) -> Further {
        Further::Bounds
    }

    fn exit(&mut self, visit: &Visit, causes: &[Cause], _: &mut Outbox<()>) {
        let domain = |thread| self.job.process_of(thread).clock.domain;
        for Cause { arrival, .. } in causes.iter().filter(|cause| cause.is_necessary) {
            if domain(arrival.thread()) != domain(visit.thread) {
                self.crossings
                    .entry((domain(arrival.thread()), domain(visit.thread)))
                    .or_default()
                    .add(arrival.time_ns, visit.exit_ns);
            }
        }
    }
}

/// Collective; only the lead gets any.
fn crossings(job: &Job) -> Crossings {
    let seating = Seating::new(job, rayon::current_num_threads());
    let collector = |_| Collector { job, crossings: Crossings::default() };
    let mut collectors: Vec<_> = (0..seating.shards()).map(collector).collect();
    replay(job, &seating, &mut collectors);
    let merge = |all: &mut Crossings, more: Crossings| {
        more.into_iter().for_each(|(pair, hull)| all.entry(pair).or_default().merge(hull))
    };
    let mut own = Crossings::default();
    collectors.into_iter().for_each(|collector| merge(&mut own, collector.crossings));
    job.run.workers.reduce(own, merge).unwrap_or_default()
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
    let mut is_roughly_aligned = false;
    let align_roughly = |run: &mut Run, offsets: &BTreeMap<usize, f64>| {
        run.correct_clocks(|domain| Correction {
            offset_ns: offsets.get(&domain).copied().unwrap_or(0.0),
            drift: 0.0,
        })
    };
    let (rough, fit) = run.remembered(files::CLOCKS, |run| {
        let rough = Job::new(run).map(|job| rough_offsets(&job)).unwrap_or_default();
        align_roughly(run, &rough);
        is_roughly_aligned = true;
        let fit = Job::new(run).map(|job| {
            let points = crossings(&job).into_iter().map(|(pair, hull)| (pair, hull.into_points()));
            run.workers.broadcast(Workers::LEAD, || fit::fit(points.collect(), reference))
        });
        (rough, fit)
    });
    if !is_roughly_aligned {
        align_roughly(run, &rough);
    }
    let Some(fit) = fit else { return };
    let ranks =
        run.processes.iter().filter(|it| it.mpi.is_some() && !fit.is_bounded(it.clock.domain));
    let loose = BTreeSet::from_iter(ranks.map(|process| &process.host));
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
    let (mut offsets, mut world_starts) = (BTreeMap::new(), BTreeMap::new());
    let first_exit_ns = |thread| {
        let mut visit = Visit::default();
        Calls::new(job, thread, false).next(&mut visit, &mut Vec::new()).map(|()| visit.exit_ns)
    };
    let own = job.members.par_iter().enumerate().filter(|(_, it)| job.run.holds(it.process));
    let start = |(index, member): (usize, &Member)| {
        Some((index, member.threads.clone().filter_map(first_exit_ns).min()?))
    };
    let mut starts = job.run.workers.all_gather(own.filter_map(start).collect::<Vec<_>>()).concat();
    starts.sort_unstable();
    for (index, start_ns) in starts {
        let (member, start_ns) = (&job.members[index], start_ns as f64);
        let domain = member.process.clock.domain;
        let known_ns = offsets.get(&domain).copied().unwrap_or(0.0);
        let offset_ns =
            *world_starts.entry(member.world.start).or_insert(start_ns + known_ns) - start_ns;
        offsets.entry(domain).or_insert(if offset_ns.abs() > PLAUSIBLE_NS as f64 {
            offset_ns
        } else {
            0.0
        });
    }
    offsets
}
