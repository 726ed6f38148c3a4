//! What the ranks tell one another in the replay.

use std::num::NonZero;

use serde::{Deserialize, Serialize};
use skewline_store::FunctionId;

use crate::dependency::Kind;
use crate::mpi::job::Peer;
use crate::mpi::visit::{Channel, OperationId, Remote, Turn, Visit};

/// A thread's entry to a call, for which another may have been waiting.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Arrival {
    thread: u32,
    pub region: u32,
    pub time_ns: u64,
}

impl Arrival {
    pub fn of(visit: &Visit) -> Arrival {
        Arrival { thread: visit.thread as u32, region: visit.region, time_ns: visit.enter_ns }
    }

    pub fn thread(&self) -> usize {
        self.thread as usize
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub kind: Kind,
    pub arrival: Arrival,
    /// The call cannot have ended before it, whatever the library does.
    pub is_necessary: bool,
    /// If it is the send of a message that the call receives.
    pub send: Option<NonZero<OperationId>>,
}

impl Cause {
    /// One that the call need not have waited for.
    pub fn possible(kind: Kind, arrival: Arrival) -> Cause {
        Cause { kind, arrival, is_necessary: false, send: None }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub channel: Channel,
    pub id: OperationId,
    pub arrival: Arrival,
    /// The sender wants to hear of a receive that is posted after the send and at most this much
    /// later. `u64::MAX` is for any, also an earlier one.
    pub interest_ns: u64,
    pub is_long: bool,
    /// A later call completes it.
    pub is_deferred: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Join {
    pub turn: Turn,
    pub arrival: Arrival,
    pub function: FunctionId,
}

/// A member asks what the call that completes its part may have waited for.
#[derive(Serialize, Deserialize)]
pub(crate) struct Leave {
    pub turn: Turn,
    pub id: OperationId,
    pub awaited: Awaited,
    /// The number of that call, and the times between which it waits.
    pub call: u64,
    pub since_ns: u64,
    pub due_ns: u64,
}

/// Whom a member waits for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Awaited {
    /// It cannot leave without them.
    Everybody,
    Root(Peer),
    /// In the communicator with this id of its own.
    Neighbours(u32),
    /// The root of a reduction or a gather, which needs every member's data.
    Senders,
    /// The others there, and the root of a broadcast. They wait only if the library's algorithm has it so.
    Nobody,
    Anybody,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WindowEvent {
    pub time_ns: u64,
    pub member: u32,
    pub matter: Matter,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Matter {
    /// The member enters a call that locks or unlocks.
    Enter(Remote, Arrival),
    /// It leaves the call with this number, which may have waited for a lock.
    Exit(Remote, u64),
    /// It was away from MPI from then until this arrival.
    Absence(u64, Arrival),
    /// Its call may have waited for a target that has been away since before `middle_ns`.
    Access { target: usize, call: u64, middle_ns: u64 },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Note<N> {
    Sent(Sent),
    /// The sender of a long message has entered the call that completes it.
    SenderIsBack(OperationId, Arrival),
    /// The sender of a partitioned message has made a part of it ready.
    Ready(Channel, Arrival),
    /// These two are for the sender.
    Received(OperationId, Arrival),
    ReceiverIsBack(OperationId, Arrival),
    Join(Join),
    Leave(Leave),
    /// The answer to a `Leave`.
    Released(OperationId, Option<Cause>),
    WindowEvent(WindowEvent),
    /// A further cause of a rank's call, by the number of the call.
    Also(u64, Cause),
    Observed(N),
}
