//! Finding the two sides of each spawn and connection.
//!
//! A process knows those of another world only by their places in a bridge's other group. That
//! group is the one that made the opposite call at the same time, with the same sizes and tag.
//! A bridge may start from a communicator that another has led to, so pairing goes in rounds.

use std::collections::BTreeMap;
use std::ops::Range;

use skewline_format::mpi::communicator_flags::{
    ACCEPTS, BRIDGE, CONNECTS, COPY, JOINS, SPAWNED, SPAWNS,
};

use super::{Mpi, expand};
use crate::Process;

/// Hosts are still placed by their wall clocks here.
const CLOCK_ERROR_NS: u64 = 2_000_000_000;

pub(super) struct World {
    pub ranks: u32,
    /// Indices of those that were recorded.
    pub processes: Vec<usize>,
}

/// The index of a world and a rank in it, if they are known.
pub(super) type Member = Option<(usize, u32)>;
/// A communicator's own and remote group.
pub(super) type Sides = [Vec<Member>; 2];

pub(super) struct Bridges {
    /// By process and communicator, for all ranks of the worlds that have bridges.
    pub sides: BTreeMap<usize, BTreeMap<u32, Sides>>,
    /// For each world, the first world of its job.
    pub jobs: Vec<usize>,
    /// How many sides have found no other.
    pub loose_ends: u64,
}

/// One side of a bridge: its members, its flag, and how many such they had made before.
type Name = (Vec<Member>, u32, usize);

/// What the members of a side know about it.
struct End {
    world: usize,
    remote_size: usize,
    /// 0 if none of them knows it.
    tag: i64,
    time_ns: Range<u64>,
    /// `None` if they have several clocks.
    domain: Option<usize>,
}

impl End {
    fn merge(&mut self, End { tag, time_ns, domain, .. }: &End) {
        self.tag = self.tag.max(*tag);
        self.time_ns = self.time_ns.start.min(time_ns.start)..self.time_ns.end.max(time_ns.end);
        self.domain = self.domain.filter(|_| self.domain == *domain);
    }
}

fn may_pair((name, end): &(Name, End), (other_name, other): &(Name, End)) -> bool {
    let flags = (name.1.min(other_name.1), name.1.max(other_name.1));
    let is_one_clock = end.domain.is_some() && end.domain == other.domain;
    let slack_ns = if is_one_clock { 0 } else { CLOCK_ERROR_NS };
    matches!(flags, (SPAWNS, SPAWNED) | (ACCEPTS, CONNECTS) | (JOINS, JOINS))
        && (end.tag == other.tag || end.tag == 0 || other.tag == 0)
        && (end.remote_size, other.remote_size) == (other_name.0.len(), name.0.len())
        && end.time_ns.start.max(other.time_ns.start)
            <= end.time_ns.end.min(other.time_ns.end).saturating_add(slack_ns)
        && name.0.first() != other_name.0.first()
}

#[derive(Default)]
struct Round {
    /// The other side of each that has been paired.
    partners: BTreeMap<Name, Vec<Member>>,
    /// The rest.
    ends: BTreeMap<Name, End>,
}

impl Round {
    /// The members of each of a process's communicators, as far as they are known.
    fn resolve(&mut self, process: &Process, mpi: &Mpi, world: usize) -> BTreeMap<u32, Sides> {
        let (mut all, mut turns) = (BTreeMap::<u32, Sides>::new(), BTreeMap::new());
        for (&id, communicator) in &mpi.communicators {
            let parent = all.get(&communicator.parent);
            let member = |rank: u32| match rank.checked_sub(mpi.ranks) {
                None => Some((world, rank)),
                Some(place) => {
                    let ([own, remote], place) = (parent?, place as usize);
                    *own.get(place).or_else(|| remote.get(place - own.len()))?
                }
            };
            let mut sides: Sides = match parent.filter(|_| communicator.flags & COPY != 0) {
                Some(parent) => parent.clone(),
                None => [0, 1].map(|list| expand(&communicator.lists[list]).map(member).collect()),
            };
            if let flag @ 1.. = communicator.flags & BRIDGE {
                let turn = turns.entry((sides[0].clone(), flag)).and_modify(|turn| *turn += 1);
                let name = (sides[0].clone(), flag, *turn.or_insert(0));
                let [since_ns, until_ns] = communicator.ticks.map(|it| process.clock.time_ns(it));
                let (remote_size, tag, domain) =
                    (sides[1].len(), communicator.tag, Some(process.clock.domain));
                let end = End { world, remote_size, tag, time_ns: since_ns..until_ns, domain };
                match self.partners.get(&name) {
                    Some(partner) => sides[1].clone_from(partner),
                    None => {
                        _ = self
                            .ends
                            .entry(name)
                            .and_modify(|known| known.merge(&end))
                            .or_insert(end)
                    }
                }
            }
            all.insert(id, sides);
        }
        all
    }
}

pub(super) fn pair(processes: &[Process], worlds: &[World]) -> Bridges {
    let has_bridge = |&index: &usize| {
        let mut all = processes[index].mpi.iter().flat_map(|mpi| mpi.communicators.values());
        all.any(|communicator| communicator.flags & BRIDGE != 0)
    };
    let (mut round, mut jobs) = (Round::default(), Vec::from_iter(0..worlds.len()));
    let mut unite = |first: usize, second: usize| {
        let (kept, gone) = (jobs[first].min(jobs[second]), jobs[first].max(jobs[second]));
        jobs.iter_mut().filter(|job| **job == gone).for_each(|job| *job = kept);
    };
    loop {
        let mut sides = BTreeMap::new();
        for (place, world) in worlds.iter().enumerate() {
            if world.processes.iter().any(has_bridge) {
                sides.extend(world.processes.iter().filter_map(|&index| {
                    let process = &processes[index];
                    Some((index, round.resolve(process, process.mpi.as_ref()?, place)))
                }));
            }
        }
        let mut ends = Vec::from_iter(std::mem::take(&mut round.ends));
        let loose_ends = ends.len() as u64;
        ends.retain(|((members, ..), _)| !members.contains(&None));
        let fitting = |end| Vec::from_iter((0..ends.len()).filter(|&at| may_pair(end, &ends[at])));
        let candidates = Vec::from_iter(ends.iter().map(fitting));
        let paired = round.partners.len();
        for (own, others) in candidates.iter().enumerate() {
            // A side with one candidate takes it, unless another has no choice either.
            if let [other] = others[..]
                && candidates[other]
                    .iter()
                    .all(|&rival| rival == own || candidates[rival].len() > 1)
            {
                for (from, to) in [(own, other), (other, own)] {
                    round.partners.insert(ends[from].0.clone(), ends[to].0.0.clone());
                }
                unite(ends[own].1.world, ends[other].1.world);
            }
        }
        if round.partners.len() == paired {
            // Whichever way these belong together, their ranks must be told apart.
            for ((_, end), others) in ends.iter().zip(&candidates) {
                others.iter().for_each(|&other| unite(end.world, ends[other].1.world));
            }
            return Bridges { sides, jobs, loose_ends };
        }
    }
}
