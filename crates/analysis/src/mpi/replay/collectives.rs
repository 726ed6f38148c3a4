//! Gathering the members' parts of each collective.

use rustc_hash::FxHashMap;
use skewline_format::mpi::pattern;

use super::{Arrival, Cause, Replay};
use crate::mpi::WaitKind;
use crate::mpi::job::Peer;
use crate::mpi::read::{Operation, OperationId, Turn, Visit, member_with};

pub(super) type Meetings<Mark> = FxHashMap<Turn, Meeting<Mark>>;

pub(super) struct Meeting<Mark> {
    pub arrivals: FxHashMap<Peer, Arrival<Mark>>,
    latest: Peer,
    departures: usize,
}

/// Whom a member cannot leave without.
pub(super) enum Awaited {
    Everybody,
    Root(Peer),
    Nobody,
}

impl<Mark: Clone> Replay<'_, Mark> {
    pub(super) fn join(&mut self, id: OperationId, turn: Turn, arrival: &Arrival<Mark>) {
        let peer = self.job.members[member_with(id)].peer;
        let new = || Meeting { arrivals: FxHashMap::default(), latest: peer, departures: 0 };
        let meeting = self.meetings.entry(turn).or_insert_with(new);
        meeting.arrivals.insert(peer, arrival.clone());
        if arrival.time_ns >= meeting.arrivals[&meeting.latest].time_ns {
            meeting.latest = peer;
        }
        if meeting.arrivals.len() == self.job.groups[turn.0].recorded {
            let present: Vec<usize> = meeting
                .arrivals
                .values()
                .map(|arrival| self.job.threads[arrival.thread].0)
                .collect();
            present.into_iter().for_each(|member| self.wake(member));
        }
    }

    pub(super) fn awaited(&self, id: OperationId, collective: &Operation) -> Awaited {
        let &Operation::Collective { turn, pattern, root, bytes, .. } = collective else {
            return Awaited::Nobody;
        };
        let is_root = root == Some(self.job.members[member_with(id)].peer);
        match (pattern, root) {
            (pattern::FROM_ROOT, Some(root)) if !is_root => Awaited::Root(root),
            // The two sides of an intercommunicator each wait only for the other.
            _ if !self.job.groups[turn.0].sides[1].is_empty() => Awaited::Nobody,
            (pattern::BARRIER, _) => Awaited::Everybody,
            (pattern::ALL, _) if bytes > 0 => Awaited::Everybody,
            _ => Awaited::Nobody,
        }
    }

    pub(super) fn can_leave(&self, id: OperationId, collective: &Operation) -> bool {
        let Operation::Collective { turn, .. } = collective else { return true };
        let is_full =
            |meeting: &Meeting<Mark>| meeting.arrivals.len() >= self.job.groups[turn.0].recorded;
        !matches!(self.awaited(id, collective), Awaited::Everybody)
            || self.meetings.get(turn).is_none_or(is_full)
    }

    pub(super) fn leave(
        &mut self,
        id: OperationId,
        collective: &Operation,
        visit: &Visit,
        causes: &mut Vec<Cause<Mark>>,
    ) {
        let &Operation::Collective { communicator, turn, pattern, .. } = collective else { return };
        let (awaited, member, group) = (
            self.awaited(id, collective),
            &self.job.members[member_with(id)],
            &self.job.groups[turn.0],
        );
        let Some(meeting) = self.meetings.get_mut(&turn) else { return };
        let kind = if group.is_window { WaitKind::OneSided } else { WaitKind::Collective };
        let mut add = |peers: &[Peer], is_necessary| {
            let arrivals = peers
                .iter()
                .filter(|&&peer| peer != member.peer)
                .filter_map(|peer| meeting.arrivals.get(peer));
            causes.extend(arrivals.map(|arrival| Cause {
                kind,
                arrival: arrival.clone(),
                is_necessary,
            }));
        };
        let is_late = |peer| {
            meeting.arrivals.get(&peer).is_some_and(|arrival| arrival.time_ns > visit.since_ns)
        };
        match awaited {
            // The latest is the cause. The rest tie each host's clock to that of the first member.
            Awaited::Everybody => {
                let members = &group.sides[0];
                add(&[meeting.latest], true);
                add(
                    if members.first() == Some(&member.peer) {
                        members
                    } else {
                        &members[..members.len().min(1)]
                    },
                    true,
                );
            }
            Awaited::Root(root) if is_late(root) => add(&[root], false),
            _ if pattern == pattern::NEIGHBOURS => {
                add(&member.communicators[&communicator].neighbours, false)
            }
            _ => add(&[meeting.latest], false),
        }
        meeting.departures += 1;
        if meeting.departures >= group.recorded {
            self.meetings.remove(&turn);
        }
    }
}
