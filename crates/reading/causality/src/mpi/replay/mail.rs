//! Which shard has which rank, and the notes that pass between them.

use skewline_store::{Portable, divide_by_weight};

use super::notes::{Cause, Note};
use crate::mpi::job::Job;
use crate::mpi::visit::Visit;

/// Notes, each with the member that it is for.
pub(crate) type Bag<N> = Vec<(u32, Note<N>)>;

pub(crate) struct Seating {
    /// By member: one of this worker's shards or, after those, a worker; and its place in the shard.
    seats: Vec<(u32, u32)>,
    members: Vec<Vec<usize>>,
    workers: usize,
}

impl Seating {
    /// Neighbouring ranks share a shard, and the shards have about as many events each.
    pub fn new(job: &Job, most_shards: usize) -> Seating {
        let is_ours = |&member: &usize| job.run.holds(job.members[member].process);
        let own: Vec<usize> = (0..job.members.len()).filter(is_ours).collect();
        let bytes = |&member: &usize| {
            let threads = job.members[member].threads.clone();
            let chunks = threads.flat_map(|thread| &job.threads[thread].1.events);
            chunks.map(|chunk| chunk.count() as u64 * u64::from(chunk.header.plain_bytes)).sum()
        };
        let shards = most_shards.min(own.len()).max(1);
        let mut seats: Vec<_> =
            job.members.iter().map(|member| ((shards + member.process.worker) as u32, 0)).collect();
        let mut members = vec![Vec::new(); shards];
        let weights: Vec<u64> = own.iter().map(bytes).collect();
        for (member, shard) in own.into_iter().zip(divide_by_weight(&weights, shards)) {
            seats[member] = (shard as u32, members[shard].len() as u32);
            members[shard].push(member);
        }
        Seating { seats, members, workers: job.run.workers.size() }
    }

    /// Of this worker.
    pub fn shards(&self) -> usize {
        self.members.len()
    }

    pub fn members_of(&self, shard: usize) -> &[usize] {
        &self.members[shard]
    }

    /// The shard of one of this worker's members, and its place there.
    pub fn seat(&self, member: usize) -> (usize, usize) {
        (self.seats[member].0 as usize, self.seats[member].1 as usize)
    }
}

pub(crate) struct Outbox<'a, N> {
    seating: &'a Seating,
    /// As in [`Seating::seats`].
    pub bags: Vec<Bag<N>>,
}

impl<'a, N> Outbox<'a, N> {
    pub(crate) fn new(seating: &'a Seating) -> Self {
        /// Keeps the next shard's list out of this one's cache lines.
        const PADDING: usize = 8;
        let count = seating.shards() + seating.workers;
        let mut bags = Vec::with_capacity(count + PADDING);
        bags.resize_with(count, Vec::new);
        Outbox { seating, bags }
    }

    #[inline(always)]
    pub(crate) fn post(&mut self, member: usize, note: Note<N>) {
        self.bags[self.seating.seat(member).0].push((member as u32, note));
    }

    /// To the observer of that member.
    pub fn tell(&mut self, member: usize, note: N) {
        self.post(member, Note::Observed(note));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Further {
    None,
    /// Those that tie each host's clock to that of the first member.
    Bounds,
    /// Those that could be the latest in a replay. In a meeting, only the last to come gets them.
    Needs,
}

/// Sees the calls of one shard: each rank's in their order, and different ranks' roughly so.
pub(crate) trait Observer {
    /// What it sends to the observer of another rank.
    type Note: Portable + Send;
    /// How far apart the clocks may be. With any, only the necessary causes are right.
    const SLACK_NS: u64 = 0;

    /// Which of a collective's arrivals it wants, beyond the latest.
    fn wants(&self) -> Further {
        Further::None
    }

    /// The calls that follow are those of the rank with this place in the shard.
    fn turn_to(&mut self, _seat: usize) {}

    fn enter(&mut self, _visit: &Visit) {}

    /// `causes` are the arrivals that the call may have waited for, in no order.
    fn exit(&mut self, visit: &Visit, causes: &[Cause], outbox: &mut Outbox<Self::Note>);

    fn receive(&mut self, _note: Self::Note) {}
}
