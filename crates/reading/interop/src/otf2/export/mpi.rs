//! The events inside one thread's calls of MPI.

use std::io;

use rustc_hash::FxHashMap;
use skewline_causality::mpi::transcript::{Access, Call, Peer, Request, Route};
use skewline_format::mpi::access;

use super::census::Census;
use super::state::Export;
use crate::otf2::binding::constants::{UNDEFINED, rma};
use crate::otf2::binding::{Event, EventWriter};
use crate::otf2::collectives::{is_stand_in, operation_of};

/// An operation in OTF2's terms, with what its last event needs.
#[derive(Clone, Copy)]
enum Operation {
    Send { peer: u32, comm: u32, tag: u32, bytes: u64 },
    Receive { peer: u32, comm: u32, tag: u32, bytes: u64 },
    Collective { operation: u8, comm: u32, root: u32, sent: u64, window: Option<u32> },
}

pub(super) struct Messenger<'a> {
    census: &'a Census<'a>,
    thread: u32,
    /// Those of all threads, since one may complete what another has begun.
    calls: std::iter::Peekable<Box<dyn Iterator<Item = Call> + 'a>>,
    /// How many sends and receives have begun.
    counts: FxHashMap<Route, [u64; 2]>,
    open: FxHashMap<u64, Operation>,
    /// What is to be written before the open call's leave.
    closing: Vec<Event<'static>>,
    transfers: u64,
}

impl<'a> Messenger<'a> {
    pub fn new(census: &'a Census<'a>, peer: Peer, thread: u32) -> Messenger<'a> {
        let calls: Box<dyn Iterator<Item = Call>> = Box::new(census.transcript.calls(peer));
        let (counts, open, closing) = Default::default();
        Messenger { census, thread, calls: calls.peekable(), counts, open, closing, transfers: 0 }
    }

    /// The thread is in a call of MPI, which is `function`.
    pub fn enter(
        &mut self,
        export: &mut Export,
        out: &mut EventWriter,
        (time_ns, function): (u64, &str),
    ) -> io::Result<()> {
        let window_ns = export.source.window_ns();
        while let Some(call) = self.calls.next_if(|call| call.enter_ns <= time_ns) {
            let is_selected = call.enter_ns >= window_ns.start;
            let is_this = is_selected && call.thread == self.thread;
            let has_returned = call.exit_ns.is_some_and(|exit_ns| exit_ns < window_ns.end);
            if is_this && call.exit_ns.is_none() {
                export.lose("calls of MPI that never returned do not say what they waited for");
            }
            if is_this && matches!(function, "MPI_Probe" | "MPI_Iprobe") {
                export.lose("probes are plain calls, so their waits for a sender are left out");
            }
            let mut events = Vec::new();
            for &(id, request) in &call.begins {
                let name = if is_this { function } else { "" };
                let operation = match self.translate(request, name) {
                    Ok(operation) => operation,
                    Err(loss) if is_this => {
                        export.lose(loss);
                        continue;
                    }
                    Err(_) => continue,
                };
                if is_this && let Operation::Collective { operation, sent, .. } = operation {
                    if sent > 0 {
                        export.simplify(
                            "collectives have the bytes that each rank sent, but 0 as received",
                        );
                    }
                    if is_stand_in(function, operation) {
                        export.simplify("persistent collectives, and those among neighbours, are named for a like operation");
                    }
                }
                if !call.ends.contains(&id) {
                    events.push(operation.start(id));
                    self.open.insert(id, operation);
                } else if is_this {
                    let (first, last) = operation.blocking();
                    events.extend(first.filter(|_| has_returned || last.is_none()));
                    self.closing.extend(last.filter(|_| has_returned));
                }
            }
            for (id, is_abandoned) in call
                .ends
                .iter()
                .map(|id| (id, false))
                .chain(call.abandons.iter().map(|id| (id, true)))
            {
                let ended = self.open.remove(id).filter(|_| is_this && has_returned);
                let ended =
                    ended.filter(|own| !is_abandoned || matches!(own, Operation::Send { .. }));
                self.closing.extend(ended.map(|operation| operation.completion(*id)));
            }
            if is_this {
                self.access(export, &call, &mut events);
                return events.into_iter().try_for_each(|event| out.write(time_ns, event));
            }
        }
        Ok(())
    }

    pub fn leave(&mut self, out: &mut EventWriter, time_ns: u64) -> io::Result<()> {
        self.closing.drain(..).try_for_each(|event| out.write(time_ns, event))
    }

    /// The error says why it is left out.
    fn translate(&mut self, request: Request, function: &str) -> Result<Operation, &'static str> {
        const EARLY: &str =
            "messages and collectives that some rank began before the selected time are left out";
        const FOREIGN: &str = "messages to and from other jobs are left out";
        let census = self.census;
        let mut number = |route, side: usize| {
            let count = &mut self.counts.entry(route).or_default()[side];
            *count += 1;
            Some(*count - 1).filter(|&number| !census.is_early_message(route, number)).ok_or(EARLY)
        };
        Ok(match request {
            Request::Send { route, bytes } => {
                number(route, 0)?;
                let peer = census.rank_in(route.group, route.to).ok_or(FOREIGN)?;
                Operation::Send { peer, comm: route.group as u32, tag: route.tag, bytes }
            }
            Request::Receive { route } => {
                let bytes = census.bytes_of(route, number(route, 1)?);
                let peer = census.rank_in(route.group, route.from).ok_or(FOREIGN)?;
                Operation::Receive { peer, comm: route.group as u32, tag: route.tag, bytes }
            }
            Request::Collective { group, series, turn, .. }
                if census.is_early_turn(group, series, turn) =>
            {
                return Err(EARLY);
            }
            Request::Collective { group, pattern, root, bytes, .. } => Operation::Collective {
                operation: operation_of(function, pattern)
                    .ok_or("collectives of MPI-IO are written as plain calls")?,
                comm: group as u32,
                root: root.and_then(|root| census.rank_in(group, root)).unwrap_or(UNDEFINED),
                sent: bytes,
                window: census.groups[group].window,
            },
        })
    }

    /// A run does not say when a transfer completes, so each does with its call.
    fn access(&mut self, export: &mut Export, call: &Call, events: &mut Vec<Event<'static>>) {
        let (mut met, mut met_in) = (Vec::new(), None);
        for &(group, target, access) in &call.accesses {
            let rank = target.map_or(Some(UNDEFINED), |target| self.census.rank_in(group, target));
            let (Some(window), Some(peer)) = (self.census.groups[group].window, rank) else {
                export.lose("one-sided operations on other jobs are left out");
                continue;
            };
            events.push(match access {
                Access::Transfer { kind, bytes } => {
                    self.transfers += 1;
                    let id = u64::from(self.thread) << 40 | self.transfers;
                    self.closing.push(Event::RmaOpCompleteBlocking { window, id });
                    let atomic = |kind, received| Event::RmaAtomic {
                        window,
                        peer,
                        kind,
                        sent: bytes,
                        received,
                        id,
                    };
                    match kind {
                        access::GET => Event::RmaGet { window, peer, bytes, id },
                        access::PUT => Event::RmaPut { window, peer, bytes, id },
                        access::ACCUMULATE => atomic(rma::ACCUMULATE, 0),
                        _ => atomic(rma::FETCH_AND_ACCUMULATE, bytes),
                    }
                }
                Access::Lock { is_exclusive } => {
                    let kind = if is_exclusive { rma::EXCLUSIVE_LOCK } else { rma::SHARED_LOCK };
                    Event::RmaRequestLock { window, peer, lock: 0, kind }
                }
                Access::Unlock => Event::RmaReleaseLock { window, peer, lock: 0 },
                Access::Flush => Event::RmaSync { window, peer, kind: rma::MEMORY_SYNC },
                Access::Meet => {
                    met.extend(target);
                    met_in = Some(window);
                    continue;
                }
            });
        }
        if let Some(window) = met_in {
            let (level, group) = (rma::PROCESS_AND_MEMORY, export.catalog.rank_group(&met));
            self.closing.push(Event::RmaGroupSync { level, window, group });
        }
    }
}

impl Operation {
    /// Its events at the entry and at the exit of the one call that has all of it.
    fn blocking(self) -> (Option<Event<'static>>, Option<Event<'static>>) {
        let (level, received) = (rma::PROCESS_AND_MEMORY, 0);
        match self {
            Operation::Send { peer, comm, tag, bytes } => {
                (Some(Event::MpiSend { peer, comm, tag, bytes }), None)
            }
            Operation::Receive { peer, comm, tag, bytes } => {
                (None, Some(Event::MpiRecv { peer, comm, tag, bytes }))
            }
            Operation::Collective { operation, root, sent, window: Some(window), .. } => (
                Some(Event::RmaCollectiveBegin {}),
                Some(Event::RmaCollectiveEnd { operation, level, window, root, sent, received }),
            ),
            Operation::Collective { operation, comm, root, sent, .. } => (
                Some(Event::MpiCollectiveBegin {}),
                Some(Event::MpiCollectiveEnd { operation, comm, root, sent, received }),
            ),
        }
    }

    fn start(self, request: u64) -> Event<'static> {
        match self {
            Operation::Send { peer, comm, tag, bytes } => {
                Event::MpiIsend { peer, comm, tag, bytes, request }
            }
            Operation::Receive { .. } => Event::MpiIrecvRequest { request },
            Operation::Collective { .. } => Event::NonBlockingCollectiveRequest { request },
        }
    }

    fn completion(self, request: u64) -> Event<'static> {
        match self {
            Operation::Send { .. } => Event::MpiIsendComplete { request },
            Operation::Receive { peer, comm, tag, bytes } => {
                Event::MpiIrecv { peer, comm, tag, bytes, request }
            }
            Operation::Collective { operation, comm, root, sent, .. } => {
                Event::NonBlockingCollectiveComplete {
                    operation,
                    comm,
                    root,
                    sent,
                    received: 0,
                    request,
                }
            }
        }
    }
}
