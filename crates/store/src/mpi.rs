//! What a process's definitions say about its place in an MPI job.

use std::collections::BTreeMap;

use skewline_format::record::Record;

use crate::text;

/// No real job is larger; a file that says so is damaged.
const MAX_RANKS: u32 = 1 << 24;
/// A list may name this many processes outside the job, such as spawned ones.
const MAX_STRANGERS: u64 = 1 << 16;

#[derive(Default)]
pub struct Mpi {
    pub rank: u32,
    pub ranks: u32,
    /// Empty if the launcher has no name for the job.
    pub job: String,
    /// The launcher's process on this host, as a rule.
    pub parent_pid: u32,
    /// By id, which is the order in which they were made.
    pub communicators: BTreeMap<u32, Communicator>,
}

#[derive(Default)]
pub struct Communicator {
    pub parent: u32,
    pub tag: i64,
    pub flags: u32,
    /// Runs of first rank, step and count, by [`skewline_format::mpi::list`].
    pub lists: [Vec<[u32; 3]>; 3],
    lengths: [u64; 3],
}

impl Mpi {
    /// A few bytes can claim any number of ranks, so a claim beyond the limits is refused.
    pub(crate) fn define(&mut self, record: Record) -> Result<(), &'static str> {
        match record {
            Record::MpiWorld { ranks, .. } if ranks > MAX_RANKS => {
                return Err("a job has more than 16,777,216 ranks, so its messages are left out");
            }
            Record::MpiWorld { rank, ranks, job } => {
                (self.rank, self.ranks, self.job) = (rank, ranks, text(job))
            }
            Record::Communicator { id, parent, tag, flags } => {
                self.communicators
                    .insert(id, Communicator { parent, tag, flags, ..Communicator::default() });
            }
            Record::Members { communicator, list, runs } => {
                let known = self.communicators.get_mut(&communicator);
                if let (Some(known), list @ 0..3) = (known, list as usize) {
                    for &run @ [.., count] in runs.iter().collect::<Vec<_>>().as_chunks::<3>().0 {
                        known.lengths[list] += u64::from(count);
                        known.lists[list].push(run);
                    }
                    if known.lengths[list] > u64::from(self.ranks) + MAX_STRANGERS {
                        known.lists[list].clear();
                        return Err("a communicator is far larger than its job, and is left empty");
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
