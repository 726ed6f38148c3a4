//! Matching sends with receives: within a channel, the nth of one is the nth of the other.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Arrival, Cause, Open, Replay};
use crate::mpi::WaitKind;
use crate::mpi::read::{Channel, Class, Operation, OperationId, member_with};

/// No library holds a shorter message back until both sides are in MPI.
const EAGER_BYTES: u64 = 1024;

/// An operation whose other end has not come yet.
struct Single<Mark> {
    id: OperationId,
    operation: Operation,
    arrival: Arrival<Mark>,
}

pub(super) struct Channels<Mark> {
    /// A queue has sends only, or receives and peeks only.
    queues: FxHashMap<Channel, VecDeque<Single<Mark>>>,
    pub unrecorded: u64,
}

impl<Mark> Default for Channels<Mark> {
    fn default() -> Self {
        Channels { queues: FxHashMap::default(), unrecorded: 0 }
    }
}

fn is_send(operation: Operation) -> bool {
    matches!(operation, Operation::Send { .. })
}

fn is_peek(operation: Operation) -> bool {
    matches!(operation, Operation::Receive { is_peek: true, .. })
}

fn is_message(channel: &Channel) -> bool {
    matches!(channel.class, Class::Message | Class::Partitioned)
}

impl<Mark: Clone> Replay<'_, Mark> {
    pub(super) fn post(&mut self, id: OperationId, operation: Operation, arrival: &Arrival<Mark>) {
        let (channel, peer) = match operation {
            Operation::Send { channel, .. } => (channel, channel.to),
            Operation::Receive { channel, .. } => (channel, channel.from),
            _ => return,
        };
        if self.job.member_of(peer).is_none() {
            self.channels.unrecorded += u64::from(is_message(&channel) && !is_peek(operation));
            return;
        }
        let ours = Single { id, operation, arrival: arrival.clone() };
        let mut queue = self.channels.queues.remove(&channel).unwrap_or_default();
        loop {
            let Some(theirs) =
                queue.front().filter(|theirs| is_send(theirs.operation) != is_send(operation))
            else {
                queue.push_back(ours);
                break;
            };
            self.introduce(&ours, theirs);
            self.introduce(theirs, &ours);
            if is_peek(operation)
                || queue.pop_front().is_some_and(|theirs| !is_peek(theirs.operation))
            {
                break;
            }
        }
        // Programs that count their tags up would otherwise leave a queue for each.
        if !queue.is_empty() {
            self.channels.queues.insert(channel, queue);
        }
    }

    fn introduce(&mut self, one: &Single<Mark>, other: &Single<Mark>) {
        if let Some(open) = self.open.get_mut(&one.id).filter(|_| !is_peek(other.operation)) {
            open.partner = Some((other.id, other.arrival.clone()));
            self.wake(member_with(one.id));
        }
    }

    /// A long message moves only while both sides are in MPI, so a rank that posted its end early
    /// and comes back for it late is late all the same.
    pub(super) fn attend(&mut self, id: OperationId, arrival: &Arrival<Mark>) {
        let Some(&Open { operation, partner: Some((partner, _)) }) = self.open.get(&id) else {
            return;
        };
        let is_long = |operation| matches!(operation, Operation::Send { bytes: EAGER_BYTES.., .. });
        if let Some(Open { operation: theirs, partner: Some((_, known)) }) =
            self.open.get_mut(&partner)
            && (is_long(operation) || is_long(*theirs))
            && !is_peek(operation)
            && arrival.time_ns > known.time_ns
        {
            *known = Arrival { is_return: true, ..arrival.clone() };
        }
    }

    pub(super) fn end_message(open: Open<Mark>) -> Option<Cause<Mark>> {
        let (_, arrival) = open.partner?;
        let (kind, is_necessary) = match open.operation {
            Operation::Send { can_wait: true, .. } => (WaitKind::LateReceiver, false),
            Operation::Receive { channel, must_match, .. } => (
                if is_message(&channel) { WaitKind::LateSender } else { WaitKind::OneSided },
                must_match && !arrival.is_return,
            ),
            _ => return None,
        };
        Some(Cause { kind, arrival, is_necessary })
    }

    /// A receive that was still waiting is no message.
    pub(super) fn unmatched(&self) -> u64 {
        let singles = self
            .channels
            .queues
            .iter()
            .filter(|(channel, _)| is_message(channel))
            .flat_map(|(_, queue)| queue);
        let is_lost = |single: &&Single<Mark>| {
            is_send(single.operation)
                || !is_peek(single.operation) && !self.open.contains_key(&single.id)
        };
        singles.filter(is_lost).count() as u64
    }
}
