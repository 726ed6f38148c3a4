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
mod notes;
mod open;
mod progress;
mod runner;
mod shard;
mod windows;

use rayon::prelude::*;

use super::job::Job;
use progress::{Progress, Status};
use shard::{Shard, carry};

pub(crate) use mail::{Further, Observer, Outbox, Seating};
pub(crate) use needs::{Remains, Stuck};
pub(crate) use notes::Cause;

/// Collective. There is an observer for each of this worker's shards, and each has a thread.
pub(crate) fn replay<O: Observer + Send>(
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
pub(crate) fn replay_in_place<O: Observer>(job: &Job, observer: &mut O) -> Remains {
    rounds::<O>(job, &Seating::new(job, 1), |shards, phase| phase(&mut shards[0], observer))
}

type Phase<'a, 'p, O> = &'p (dyn Fn(&mut Shard<'a, <O as Observer>::Note>, &mut O) + Sync + 'p);

fn rounds<'a, O: Observer>(
    job: &'a Job<'a>,
    seating: &'a Seating,
    mut on_all: impl for<'p> FnMut(&mut [Shard<'a, O::Note>], Phase<'a, 'p, O>),
) -> Remains {
    let (workers, mut progress) = (&job.run.workers, Progress::new(job, O::SLACK_NS));
    let mut shards: Vec<_> =
        (0..seating.shards()).map(|shard| Shard::new(job, seating, shard)).collect();
    loop {
        on_all(&mut shards, &|shard, observer| shard.advance(&progress, observer));
        let statuses = shards.iter_mut().map(|shard| std::mem::take(&mut shard.status));
        let own = statuses.fold(Status::default(), Status::join);
        let all = carry(workers, seating, &mut shards, own);
        let goes_on = progress.update(job, all.into_iter().fold(Status::default(), Status::join));
        on_all(&mut shards, &|shard, observer| shard.answer(&progress, observer));
        if !goes_on {
            break;
        }
        carry(workers, seating, &mut shards, ());
    }
    let own: Vec<_> = shards.into_iter().map(Shard::into_leftovers).collect();
    Remains::new(job, workers.all_gather(own).into_iter().flatten())
}
