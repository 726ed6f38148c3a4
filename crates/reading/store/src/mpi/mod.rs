//! What a process's definitions say about its place in an MPI job.

mod bridges;
mod jobs;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use skewline_format::record::Record;

use crate::text;
pub(crate) use jobs::number_ranks;

/// A world is the ranks that were launched together. A job is a world with those that it has
/// spawned or connected to, and its ranks count through all of them.
#[derive(Default, Serialize, Deserialize)]
pub struct Mpi {
    pub rank: u32,
    pub ranks: u32,
    /// Which of the run's jobs it belongs to.
    pub job: usize,
    /// The ranks of its world.
    pub world: Range<u32>,
    /// The first rank of those that spawned its world.
    pub spawner: Option<u32>,
    /// Empty if the launcher has no name for the world.
    pub name: String,
    /// By id, which is the order in which they were made.
    pub communicators: BTreeMap<u32, Communicator>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Communicator {
    pub parent: u32,
    pub tag: i64,
    pub flags: u32,
    /// The start and the end of the call that made it, if it is a bridge.
    pub ticks: [u64; 2],
    /// Runs of first rank, step and count, by [`skewline_format::mpi::list`].
    pub lists: [Vec<[u32; 3]>; 3],
}

/// The members that a list's runs stand for.
pub fn expand(runs: &[[u32; 3]]) -> impl Iterator<Item = u32> {
    runs.iter().flat_map(|&[first, step, count]| {
        (0..count).map(move |index| first.wrapping_add(step.wrapping_mul(index)))
    })
}

impl Mpi {
    pub(crate) fn define(&mut self, record: Record) {
        match record {
            Record::MpiWorld { rank, ranks, job } => {
                (self.rank, self.ranks, self.world, self.name) = (rank, ranks, 0..ranks, text(job))
            }
            Record::Communicator { id, parent, tag, flags, since_ticks, until_ticks } => {
                let (ticks, lists) = ([since_ticks, until_ticks], Default::default());
                self.communicators.insert(id, Communicator { parent, tag, flags, ticks, lists });
            }
            Record::Members { communicator, list, runs } => {
                let known = self.communicators.get_mut(&communicator);
                if let Some(list) = known.and_then(|known| known.lists.get_mut(list as usize)) {
                    list.extend(runs.iter().collect::<Vec<_>>().as_chunks().0);
                }
            }
            _ => {}
        }
    }
}
