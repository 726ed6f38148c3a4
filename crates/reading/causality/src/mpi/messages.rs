//! The replay's messages and dependencies, one at a time.

use std::collections::BTreeMap;
use std::ops::Range;

use skewline_model::Location;
use skewline_store::{Gaps, Run};

use super::dependencies;
use super::job::{Job, Peer, Rank};
use super::replay::{Cause, Observer, Outbox, replay_in_place};
use super::stuck::report_gaps;
use super::visit::{OneSided, Operation, OperationId, Visit};
use crate::dependency::Dependency;

/// By [`transfer`](skewline_format::bounds::transfer) kind.
pub const MESSAGE_KINDS: [&str; 5] = ["send", "get", "put", "accumulate", "atomic"];

/// Where the data of a message comes from and where it goes. A get fetches it from its target.
pub fn flow<T>(kind: &str, origin: T, target: T) -> (T, T) {
    if kind == "get" { (target, origin) } else { (origin, target) }
}

/// Where and when a message leaves or arrives.
#[derive(Clone, Copy)]
pub struct End<'a> {
    pub location: Location<'a>,
    /// The entry to the call that starts the send, or the exit from the one that completes the receive.
    pub time_ns: u64,
}

#[derive(Clone, Copy)]
pub struct Message<'a> {
    /// One of [`MESSAGE_KINDS`].
    pub kind: &'static str,
    pub from: End<'a>,
    /// `None` for a process of another job.
    pub to_rank: Option<Rank>,
    /// `None` for a one-sided access, and for a send whose receive was not seen to complete.
    pub to: Option<End<'a>>,
    pub bytes: u64,
    pub tag: u32,
    /// Or the window. All ranks have the same number for it.
    pub communicator: usize,
}

type Each<'a, 'b> = &'b mut dyn FnMut(Result<Dependency, Message<'a>>);

struct Follower<'a, 'b> {
    job: &'b Job<'a>,
    window_ns: &'b Range<u64>,
    each: Each<'a, 'b>,
    /// By the send: the end of a message that has been seen first.
    sent: BTreeMap<OperationId, Message<'a>>,
    received: BTreeMap<OperationId, End<'a>>,
}

/// Of the messages, `each` gets those that leave within the window.
pub(crate) fn follow<'a>(
    run: &'a Run,
    window_ns: &Range<u64>,
    gaps: &mut Gaps,
    each: Each<'a, '_>,
) {
    let Some(job) = &Job::new(run) else { return };
    let mut follower =
        Follower { job, window_ns, each, sent: BTreeMap::new(), received: BTreeMap::new() };
    let remains = replay_in_place(job, &mut follower);
    for stuck in &remains.stuck {
        dependencies::of_stuck(job, &remains, stuck, |dependency, _| {
            (follower.each)(Ok(dependency))
        });
    }
    std::mem::take(&mut follower.sent).into_values().for_each(|message| follower.emit(message));
    report_gaps(job, &remains, gaps);
}

impl<'a> Follower<'a, '_> {
    fn message(&self, visit: &Visit, kind: &'static str, to: Peer, bytes: u64) -> Message<'a> {
        let from = End { location: self.job.location(visit.thread), time_ns: visit.enter_ns };
        Message {
            kind,
            from,
            to_rank: self.job.rank_of(to),
            to: None,
            bytes,
            tag: 0,
            communicator: 0,
        }
    }

    fn emit(&mut self, message: Message<'a>) {
        if self.window_ns.contains(&message.from.time_ns) {
            (self.each)(Err(message));
        }
    }
}

impl Observer for Follower<'_, '_> {
    type Note = ();

    fn enter(&mut self, visit: &Visit) {
        for &(id, operation) in &visit.begins {
            if let Operation::Send { channel, bytes, .. } = operation
                && channel.is_message()
            {
                let (to, plain) =
                    (self.received.remove(&id), self.message(visit, "send", channel.to, bytes));
                let message =
                    Message { to, tag: channel.tag, communicator: channel.group, ..plain };
                match to.is_none() && self.job.member_of(channel.to).is_some() {
                    true => _ = self.sent.insert(id, message),
                    false => self.emit(message),
                }
            }
        }
        for remote in &visit.remotes {
            if let (OneSided::Transfer { kind, bytes }, Some(target)) =
                (remote.action, remote.target)
                && let Some(kind) = MESSAGE_KINDS[1..].get(kind as usize)
            {
                self.emit(Message {
                    communicator: remote.window,
                    ..self.message(visit, kind, target, bytes)
                });
            }
        }
    }

    fn exit(&mut self, visit: &Visit, causes: &[Cause], _: &mut Outbox<()>) {
        let end = End { location: self.job.location(visit.thread), time_ns: visit.exit_ns };
        for send in causes.iter().filter_map(|cause| cause.send) {
            match self.sent.remove(&send.get()) {
                Some(message) => self.emit(Message { to: Some(end), ..message }),
                None => _ = self.received.insert(send.get(), end),
            }
        }
        dependencies::of_call(self.job, visit, causes, |dependency, _| (self.each)(Ok(dependency)));
    }
}
