//! Matching sends with receives, at the receiver: within a channel, the nth of one is the nth of
//! the other.

use std::collections::VecDeque;
use std::num::NonZero;

use rustc_hash::FxHashMap;

use super::mail::Outbox;
use super::notes::{Arrival, Cause, Note, Sent};
use super::open::{Open, Opens};
use crate::dependency::Kind;
use crate::mpi::job::{FOREIGN, Job};
use crate::mpi::visit::{Channel, Class, Operation, OperationId, Visit, member_with};

/// No library holds a shorter message back until both sides are in MPI.
const EAGER_BYTES: u64 = 1024;
const FEW_CHANNELS: usize = 4;

#[derive(Clone, Copy)]
struct Posted {
    id: OperationId,
    arrival: Arrival,
    is_peek: bool,
}

/// One of the two is empty.
#[derive(Default)]
struct Queue {
    sends: VecDeque<Sent>,
    receives: VecDeque<Posted>,
}

/// One rank's.
#[derive(Default)]
pub(crate) struct Messages {
    /// Most ranks have few channels, which are found sooner without hashing.
    first: Vec<(Channel, Queue)>,
    queues: FxHashMap<Channel, Queue>,
    /// How many queues were in use when the empty ones were last dropped.
    used: usize,
    /// For each deferred long send to this rank: when its sender came back for it.
    comebacks: FxHashMap<OperationId, Option<Arrival>>,
    /// When the senders of partitioned messages made parts ready, from the last that was used.
    readies: FxHashMap<Channel, VecDeque<Arrival>>,
    /// Exchanged with a process whose calls were not recorded. A foreign one has a gap of its own.
    pub unrecorded: u64,
}

impl Messages {
    /// `due_ns` is the latest arrival that `visit` can see.
    #[inline]
    pub fn begin<N>(
        &mut self,
        job: &Job,
        (id, operation): (OperationId, &Operation),
        (visit, due_ns): (&Visit, u64),
        opens: &mut Opens,
        outbox: &mut Outbox<N>,
    ) {
        let arrival = Arrival::of(visit);
        match *operation {
            Operation::Send { channel, bytes, can_wait } => {
                let Some(receiver) = job.member_of(channel.to) else {
                    self.unrecorded += u64::from(channel.is_message() && channel.to != FOREIGN);
                    return;
                };
                let is_deferred = !visit.ends.contains(&id);
                let interest_ns = match can_wait {
                    false => 0,
                    _ if is_deferred || !visit.has_returned || !visit.polls.is_empty() => u64::MAX,
                    _ => due_ns.saturating_sub(visit.enter_ns),
                };
                let is_long = bytes >= EAGER_BYTES;
                let sent = Sent { channel, id, arrival, interest_ns, is_long, is_deferred };
                outbox.post(receiver, Note::Sent(sent));
            }
            Operation::Receive { channel, is_peek, .. } => {
                if job.member_of(channel.from).is_none() {
                    self.unrecorded +=
                        u64::from(channel.is_message() && !is_peek && channel.from != FOREIGN);
                    return;
                }
                let (posted, queue) = (Posted { id, arrival, is_peek }, self.queue(&channel));
                let sent =
                    if is_peek { queue.sends.front().copied() } else { queue.sends.pop_front() };
                match sent {
                    Some(sent) => self.introduce(&sent, &posted, opens, outbox),
                    None => queue.receives.push_back(posted),
                }
            }
            _ => {}
        }
    }

    #[inline]
    pub fn arrive<N>(&mut self, sent: &Sent, opens: &mut Opens, outbox: &mut Outbox<N>) {
        if sent.is_long && sent.is_deferred {
            self.comebacks.insert(sent.id, None);
        }
        loop {
            let queue = self.queue(&sent.channel);
            let Some(posted) = queue.receives.pop_front() else {
                return queue.sends.push_back(*sent);
            };
            self.introduce(sent, &posted, opens, outbox);
            if !posted.is_peek {
                return;
            }
        }
    }

    #[inline(always)]
    fn queue(&mut self, channel: &Channel) -> &mut Queue {
        match self.first.iter().position(|(known, _)| known == channel) {
            Some(index) => &mut self.first[index].1,
            None => self.other_queue(*channel),
        }
    }

    fn other_queue(&mut self, channel: Channel) -> &mut Queue {
        if self.first.len() < FEW_CHANNELS {
            self.first.push((channel, Queue::default()));
            return &mut self.first.last_mut().expect("it has just been added").1;
        }
        // Programs that count their tags up would otherwise leave a queue for each.
        if self.queues.len() > 2 * self.used + 32 {
            self.queues.retain(|_, queue| !queue.sends.is_empty() || !queue.receives.is_empty());
            self.used = self.queues.len();
        }
        self.queues.entry(channel).or_default()
    }

    #[inline(always)]
    fn introduce<N>(
        &mut self,
        sent: &Sent,
        posted: &Posted,
        opens: &mut Opens,
        outbox: &mut Outbox<N>,
    ) {
        let (sender, mut open) = (member_with(sent.id), opens.get_mut(posted.id));
        if let Some(open) = &mut open {
            let kind = if sent.channel.is_message() { Kind::LateSender } else { Kind::OneSided };
            let send =
                NonZero::new(sent.id).filter(|_| !posted.is_peek && sent.channel.is_message());
            let is_necessary =
                matches!(open.operation, Operation::Receive { must_match: true, .. });
            open.cause = Some(Cause { kind, arrival: sent.arrival, is_necessary, send });
            open.is_answered = true;
        }
        if posted.is_peek {
            return;
        }
        let later_ns = posted.arrival.time_ns.saturating_sub(sent.arrival.time_ns);
        if sent.interest_ns == u64::MAX || (1..=sent.interest_ns).contains(&later_ns) {
            outbox.post(sender, Note::Received(sent.id, posted.arrival));
        }
        match open.filter(|_| sent.is_long) {
            Some(open) => {
                open.long_send = NonZero::new(sent.id);
                if let Some(comeback) = open.comeback {
                    outbox.post(sender, Note::ReceiverIsBack(sent.id, comeback));
                }
            }
            None if sent.is_long => _ = self.comebacks.remove(&sent.id),
            None => {}
        }
    }

    pub fn note_comeback(&mut self, send: OperationId, arrival: Arrival) {
        self.comebacks.entry(send).and_modify(|comeback| *comeback = Some(arrival));
    }

    pub fn note_ready(&mut self, channel: Channel, arrival: Arrival) {
        self.readies.entry(channel).or_default().push_back(arrival);
    }

    /// The last part of a partitioned message that became ready by `due_ns`.
    pub fn last_ready(&mut self, channel: &Channel, due_ns: u64) -> Option<Cause> {
        let readies = self.readies.get_mut(channel)?;
        readies.drain(..readies.partition_point(|it| it.time_ns <= due_ns).checked_sub(1)?);
        Some(Cause::possible(Kind::LateSender, readies[0]))
    }

    /// Adds what the call that completes the message may have waited for up to `due_ns`.
    #[inline]
    pub fn end(&mut self, open: &Open, due_ns: u64, causes: &mut Vec<Cause>) {
        let comeback = match open.operation {
            Operation::Send { can_wait: true, .. } => open.comeback,
            Operation::Receive { channel, .. } => {
                if channel.class == Class::Partitioned {
                    causes.extend(self.last_ready(&channel, due_ns));
                }
                open.long_send.and_then(|send| self.comebacks.remove(&send.get())?)
            }
            _ => return,
        };
        if let Some(cause) = open.cause.filter(|it| it.is_necessary || it.arrival.time_ns <= due_ns)
        {
            causes.push(cause);
        }
        if let Some(arrival) = comeback.filter(|arrival| arrival.time_ns <= due_ns) {
            let kind = open.cause.map_or(Kind::LateReceiver, |cause| cause.kind);
            causes.push(Cause::possible(kind, arrival));
        }
    }

    /// A receive that was still waiting is no message.
    pub fn unmatched(&self, opens: &mut Opens) -> u64 {
        let lost = |(_, queue): (_, &Queue)| {
            let is_lost = |posted: &&Posted| !posted.is_peek && opens.get_mut(posted.id).is_none();
            (queue.sends.len() + queue.receives.iter().filter(is_lost).count()) as u64
        };
        let all = self.first.iter().map(|(channel, queue)| (channel, queue)).chain(&self.queues);
        all.filter(|(channel, _)| channel.is_message()).map(lost).sum()
    }
}

/// A long message moves only while both sides are in MPI, so a rank that posted its end early and
/// comes back for it late is late all the same.
#[inline]
pub(crate) fn come_back<N>(
    job: &Job,
    (id, open): (OperationId, &mut Open),
    arrival: Arrival,
    outbox: &mut Outbox<N>,
) {
    match open.operation {
        Operation::Send { channel, bytes: EAGER_BYTES.., .. } => {
            if let Some(receiver) = job.member_of(channel.to) {
                outbox.post(receiver, Note::SenderIsBack(id, arrival));
            }
        }
        Operation::Receive { is_peek: false, .. } => {
            open.comeback = Some(arrival);
            if let Some(send) = open.long_send.map(NonZero::get) {
                outbox.post(member_with(send), Note::ReceiverIsBack(send, arrival));
            }
        }
        _ => {}
    }
}
