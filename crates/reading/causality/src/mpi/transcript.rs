//! What each MPI call of a rank does, in the whole job's terms, for those that write it out.

use skewline_store::{Process, Run};

use super::job::{FOREIGN, Job};
use super::read::Steps;
use super::visit::{Channel, Class, OneSided, Operation, Step, Visit};

/// A rank of any of the run's launches. They are numbered one launch after another.
pub type Peer = u32;

pub struct Transcript<'a> {
    job: Job<'a>,
}

/// A communicator, window or file.
pub struct Group {
    /// The second is empty unless it is an intercommunicator. Processes that are not known are left out.
    pub sides: [Vec<Peer>; 2],
    pub is_window: bool,
}

/// Messages match in order among those with the same route.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Route {
    pub group: usize,
    pub from: Peer,
    pub to: Peer,
    pub tag: u32,
}

/// What lasts from one call to the same or a later one.
#[derive(Clone, Copy)]
pub enum Request {
    Send {
        route: Route,
        bytes: u64,
    },
    Receive {
        route: Route,
    },
    /// Those of the members with the same `series` and `turn` belong together.
    Collective {
        group: usize,
        series: u64,
        turn: u64,
        pattern: u32,
        root: Option<Peer>,
        bytes: u64,
    },
}

/// What a call does to a window.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Transfer {
        kind: u32,
        bytes: u64,
    },
    Lock {
        is_exclusive: bool,
    },
    Unlock,
    Flush,
    /// Opens or closes an epoch with the target.
    Meet,
}

pub struct Call {
    pub thread: u32,
    pub enter_ns: u64,
    /// `None` if it never returned.
    pub exit_ns: Option<u64>,
    /// With ids that are unique in the job. Probes, cancelled operations and receives whose sender
    /// never became known are left out.
    pub begins: Vec<(u64, Request)>,
    pub ends: Vec<u64>,
    /// Those that nobody will wait for.
    pub abandons: Vec<u64>,
    /// The window, and the target or `None` for all.
    pub accesses: Vec<(usize, Option<Peer>, Access)>,
}

impl<'a> Transcript<'a> {
    /// `None` if the run has no MPI calls.
    pub fn new(run: &'a Run) -> Option<Transcript<'a>> {
        Job::new(run).map(|job| Transcript { job })
    }

    /// By peer; `None` for one whose calls were not recorded.
    pub fn processes(&self) -> Vec<Option<&'a Process>> {
        let peers = 0..self.job.members.len() as u32 + self.job.unrecorded() as u32;
        peers.map(|peer| Some(self.job.members[self.job.member_of(peer)?].process)).collect()
    }

    pub fn groups(&self) -> impl Iterator<Item = Group> {
        self.job.groups.iter().map(|group| {
            let known =
                |side: usize| group.sides[side].iter().copied().filter(|&peer| peer != FOREIGN);
            Group { sides: [0, 1].map(|side| known(side).collect()), is_window: group.is_window }
        })
    }

    /// Those of all of a rank's threads, in the order of their entries.
    pub fn calls(&self, peer: Peer) -> impl Iterator<Item = Call> {
        let mut steps = self.job.member_of(peer).map(|member| Steps::new(&self.job, member, false));
        std::iter::from_fn(move || steps.as_mut()?.next()).filter_map(move |step| match step {
            Step::Enter(visit) if visit.is_call => Some(self.call(peer, &visit)),
            _ => None,
        })
    }

    fn call(&self, own: Peer, visit: &Visit) -> Call {
        let access = |action| match action {
            OneSided::Transfer { kind, bytes } => Some(Access::Transfer { kind, bytes }),
            OneSided::Lock { is_exclusive } => Some(Access::Lock { is_exclusive }),
            OneSided::Unlock => Some(Access::Unlock),
            OneSided::Flush => Some(Access::Flush),
            OneSided::Await => None,
        };
        let remotes = visit.remotes.iter();
        let mut accesses: Vec<_> =
            remotes.filter_map(|own| Some((own.window, own.target, access(own.action)?))).collect();
        let mut begins = Vec::new();
        for &(id, operation) in &visit.begins {
            let request = match operation {
                Operation::Send { channel, .. } | Operation::Receive { channel, .. }
                    if matches!(channel.class, Class::Post | Class::Complete) =>
                {
                    let other = if channel.from == own { channel.to } else { channel.from };
                    accesses.push((channel.group, Some(other), Access::Meet));
                    continue;
                }
                Operation::Send { channel, bytes, .. } => {
                    Request::Send { route: route(channel), bytes }
                }
                Operation::Receive { channel, is_peek: false, .. } => {
                    Request::Receive { route: route(channel) }
                }
                Operation::Collective {
                    turn: (group, series, turn), pattern, root, bytes, ..
                } => Request::Collective { group, series, turn, pattern, root, bytes },
                _ => continue,
            };
            begins.push((id, request));
        }
        accesses.dedup();
        Call {
            thread: self.job.threads[visit.thread].1.number,
            enter_ns: visit.enter_ns,
            exit_ns: visit.has_returned.then_some(visit.exit_ns),
            begins,
            ends: visit.ends.clone(),
            abandons: visit.abandons.clone(),
            accesses,
        }
    }
}

fn route(Channel { group, from, to, tag, .. }: Channel) -> Route {
    Route { group, from, to, tag }
}
