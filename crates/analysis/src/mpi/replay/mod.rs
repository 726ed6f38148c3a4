//! Running all ranks side by side, to find what each call waited for.
//!
//! The ranks are divided into shards, one for each thread of each worker. In a round, every rank
//! reads a bounded number of calls ahead and sends notes of its arrivals to where they are matched:
//! a message's receiver, or the host of a collective or a window. The answers come back in a second
//! exchange. A call then ends once all ranks have been read beyond its exit, which is the horizon.
//!
//! Rounds follow from the run alone, and no result depends on the order of different ranks' notes.
//! So any division into shards gives the same result. Memory follows the open operations.

mod collectives;
mod mail;
mod messages;
mod needs;
mod open;
mod progress;
mod runner;
mod shard;
mod windows;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use skewline_store::Cargo;

use super::WaitKind;
use super::job::Job;
use super::read::Visit;
pub(super) use mail::{Outbox, Seating};
pub(super) use needs::{Need, Remains, Stuck};
use progress::{Progress, Status};
use shard::Shard;

/// A thread's entry to a call, for which another may have been waiting.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Arrival {
    thread: u32,
    pub region: u32,
    pub time_ns: u64,
}

impl Arrival {
    fn of(visit: &Visit) -> Arrival {
        Arrival { thread: visit.thread as u32, region: visit.region, time_ns: visit.enter_ns }
    }

    pub fn thread(&self) -> usize {
        self.thread as usize
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Cause {
    pub kind: WaitKind,
    pub arrival: Arrival,
    /// The call cannot have ended before it, whatever the library does.
    pub is_necessary: bool,
}

/// The arrival that a call waited for, if any. Where it both sends and receives, one late arrival
/// is a late sender.
pub(super) fn latest<'a>(visit: &Visit, causes: &'a [Cause]) -> Option<&'a Cause> {
    let late = causes.iter().filter(|Cause { arrival, .. }| {
        arrival.thread() != visit.thread && arrival.time_ns > visit.since_ns
    });
    late.max_by_key(|Cause { kind, arrival, .. }| {
        (arrival.time_ns, std::cmp::Reverse(*kind), arrival.thread(), arrival.region)
    })
}

/// Sees the calls of one shard: each rank's in their order, and different ranks' roughly so.
pub(super) trait Observer {
    /// What it sends to the observer of another rank.
    type Note: Cargo + Send;
    /// Whether it wants the arrivals that bound a collective's end, beyond the latest.
    const WANTS_BOUNDS: bool = false;

    /// The calls that follow are those of the rank with this place in the shard.
    fn turn_to(&mut self, _seat: usize) {}

    fn enter(&mut self, _visit: &Visit) {}

    /// `causes` are the arrivals that the call may have waited for, in no order.
    fn exit(&mut self, visit: &Visit, causes: &[Cause], outbox: &mut Outbox<Self::Note>);

    fn receive(&mut self, _note: Self::Note) {}
}

/// Collective. There is an observer for each of this worker's shards, and each has a thread.
pub(super) fn replay<O: Observer + Send>(
    job: &Job,
    seating: &Seating,
    observers: &mut [O],
) -> Remains {
    // Within the pool a thread does not go to sleep between the short halves of a round.
    rayon::scope(|_| {
        rounds::<O>(job, seating, |shards, phase| {
            let pairs = shards.par_iter_mut().zip(observers.par_iter_mut());
            pairs.with_max_len(1).for_each(|(shard, observer)| phase(shard, observer));
        })
    })
}

/// The same with one observer for all of this worker's ranks, on the calling thread.
pub(super) fn replay_in_place<O: Observer>(job: &Job, observer: &mut O) -> Remains {
    rounds::<O>(job, &Seating::new(job, 1), |shards, phase| phase(&mut shards[0], observer))
}

type Phase<'a, 'p, O> = &'p (dyn Fn(&mut Shard<'a, <O as Observer>::Note>, &mut O) + Sync + 'p);

fn rounds<'a, O: Observer>(
    job: &'a Job<'a>,
    seating: &'a Seating,
    mut on_all: impl for<'p> FnMut(&mut [Shard<'a, O::Note>], Phase<'a, 'p, O>),
) -> Remains {
    let (crew, mut progress) = (&job.run.crew, Progress::new(job));
    let mut shards: Vec<_> =
        (0..seating.shards()).map(|shard| Shard::new(job, seating, shard)).collect();
    loop {
        on_all(&mut shards, &|shard, observer| shard.advance(&progress, observer));
        let statuses = shards.iter_mut().map(|shard| std::mem::take(&mut shard.status));
        let own = statuses.fold(Status::default(), Status::join);
        let all = mail::carry(crew, seating, &mut shards, own);
        let goes_on = progress.update(job, all.into_iter().fold(Status::default(), Status::join));
        on_all(&mut shards, &|shard, observer| shard.answer(&progress, observer));
        if !goes_on {
            break;
        }
        mail::carry(crew, seating, &mut shards, ());
    }
    let own: Vec<_> = shards.into_iter().map(Shard::into_leftovers).collect();
    Remains::new(job, crew.all_gather(own).into_iter().flatten())
}
