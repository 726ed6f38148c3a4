//! Messages, collectives and one-sided operations.

use std::io;

use skewline_format::Ids;
use skewline_format::mpi::communicator_flags::WINDOW;
use skewline_format::mpi::operation_flags::{BUFFERED, CANCELLED};
use skewline_format::mpi::{access, epoch, list, pattern, request_action};
use skewline_format::record::Record;

use super::backlog::Item;
use super::definitions::Group;
use super::process::{Handle, Local, Process, name_of};
use super::thread::Thread;
use crate::otf2::binding::Event;
use crate::otf2::binding::constants::{OWN_GROUP_ROOTS, UNDEFINED, rma};
use crate::otf2::collectives::pattern_of;

/// A trace that never says that sends complete would otherwise have all of them remembered.
const MAX_OPEN_SENDS: usize = 1 << 16;

pub(super) fn define_world(process: &mut Process) -> io::Result<()> {
    let (Some(rank), ranks) = (process.unit.rank, process.archive.definitions.ranks) else {
        return Ok(());
    };
    process.define(&Record::MpiWorld { rank, ranks, job: b"imported" })?;
    process.define(&Record::Communicator {
        id: 1,
        parent: 0,
        tag: -1,
        flags: 0,
        since_ticks: 0,
        until_ticks: 0,
    })?;
    let runs = Ids::Plain(&[0, 1, ranks]);
    process.define(&Record::Members { communicator: 1, list: list::LOCAL, runs })
}

/// Triples of first rank, step and count.
fn runs_of(mut ranks: &[u32]) -> Vec<u32> {
    let mut runs = Vec::new();
    while let [first, others @ ..] = ranks {
        let step = others.first().map_or(0, |second| second.wrapping_sub(*first));
        let steps = ranks.windows(2).take_while(|pair| pair[1].wrapping_sub(pair[0]) == step);
        let count = 1 + steps.count();
        runs.extend([*first, step, count as u32]);
        ranks = &ranks[count..];
    }
    runs
}

/// The own group and any other, and whether events give ranks of the world.
fn sides_of(process: &Process, handle: Handle) -> Option<([Vec<u32>; 2], bool)> {
    let (all, rank) = (&process.archive.definitions, process.unit.rank?);
    let communicator = match handle {
        Handle::Communicator(communicator) => communicator,
        Handle::Window(window) => *all.windows.get(&window)?,
    };
    let side = |group| match all.groups.get(&group)? {
        Group::Ranks { ranks, is_global } => Some((ranks.clone(), *is_global)),
        Group::Alone => Some((vec![rank], false)),
    };
    let &(first, second) = all.communicators.get(&communicator)?;
    let (first, is_global) = side(first)?;
    let mut sides = [first, second.map_or(Some(Vec::new()), |second| Some(side(second)?.0))?];
    if sides[1].contains(&rank) {
        sides.reverse();
    }
    sides[0].contains(&rank).then_some((sides, is_global))
}

/// The members of a communicator recognise it by its tag, which is the archive's id.
fn define(process: &mut Process, handle: Handle) -> io::Result<Option<Local>> {
    let Some((sides, is_global)) = sides_of(process, handle) else { return Ok(None) };
    let id = process.communicators.0.len() as u32 + 2;
    let (tag, flags) = match handle {
        Handle::Communicator(tag) => (tag.into(), 0),
        Handle::Window(tag) => (tag.into(), WINDOW),
    };
    process.define(&Record::Communicator {
        id,
        parent: 0,
        tag,
        flags,
        since_ticks: 0,
        until_ticks: 0,
    })?;
    for (list, side) in [list::LOCAL, list::REMOTE].into_iter().zip(&sides) {
        for runs in runs_of(side).chunks(3 * 1024) {
            process.define(&Record::Members { communicator: id, list, runs: Ids::Plain(runs) })?;
        }
    }
    let peers = &sides[usize::from(!sides[1].is_empty())];
    Ok(Some(Local { id, ranks: is_global.then(|| peers.iter().copied().zip(0..).collect()) }))
}

/// A run keeps 0 for the operations that their own call completes.
fn handle_of(request: u64) -> u64 {
    request.saturating_add(1)
}

fn done(request: u64, flags: u32) -> Record<'static> {
    Record::Done { request: handle_of(request), peer: -1, tag: -1, flags }
}

/// The communicator or window that an event is about, and its peer or root.
fn address_of(event: Event) -> Option<(Handle, u32)> {
    Some(match event {
        Event::MpiSend { comm, peer, .. }
        | Event::MpiIsend { comm, peer, .. }
        | Event::MpiRecv { comm, peer, .. }
        | Event::MpiIrecv { comm, peer, .. }
        | Event::MpiCollectiveEnd { comm, root: peer, .. }
        | Event::NonBlockingCollectiveComplete { comm, root: peer, .. } => {
            (Handle::Communicator(comm), peer)
        }
        Event::RmaCollectiveEnd { window, root: peer, .. }
        | Event::RmaRequestLock { window, peer, .. }
        | Event::RmaReleaseLock { window, peer, .. }
        | Event::RmaSync { window, peer, .. }
        | Event::RmaPut { window, peer, .. }
        | Event::RmaGet { window, peer, .. }
        | Event::RmaAtomic { window, peer, .. } => (Handle::Window(window), peer),
        Event::RmaGroupSync { window, .. } => (Handle::Window(window), UNDEFINED),
        _ => return None,
    })
}

impl Thread<'_, '_, '_> {
    pub(super) fn communicate(&mut self, event: Event) -> io::Result<()> {
        let Some(call) = self.mpi_call() else {
            self.process.lose(1, "events about communication outside calls of MPI are left out");
            return Ok(());
        };
        self.requests.call_has_events = true;
        if let Event::MpiCollectiveEnd { .. } | Event::RmaCollectiveEnd { .. } = event {
            self.requests.open_collectives = self.requests.open_collectives.saturating_sub(1);
        }
        let Some((handle, peer)) = address_of(event) else { return self.follow_request(event) };
        if !self.process.communicators.0.contains_key(&handle) {
            let local = define(self.process, handle)?;
            self.process.communicators.0.insert(handle, local);
        }
        let Some(local) = &self.process.communicators.0[&handle] else {
            let message = "operations are left out whose communicator is not properly defined";
            self.process.lose(1, message);
            return Ok(());
        };
        let translated = local.ranks.as_ref().map(|ranks| ranks.get(&peer).copied());
        self.operate(
            event,
            call,
            local.id,
            translated.map_or(peer, |rank| rank.unwrap_or(UNDEFINED)),
        )
    }

    fn follow_request(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::MpiIrecvRequest { request }
            | Event::NonBlockingCollectiveRequest { request } => {
                return self.push(Item::Blank(request));
            }
            Event::MpiRequestCancelled { request } if self.backlog.fill(request, Item::Nothing) => {
            }
            Event::MpiRequestCancelled { request } | Event::MpiIsendComplete { request } => {
                self.requests.open_sends.remove(&request);
                let is_cancelled = matches!(event, Event::MpiRequestCancelled { .. });
                return self.record(done(request, if is_cancelled { CANCELLED } else { 0 }));
            }
            Event::MpiCollectiveBegin {} | Event::RmaCollectiveBegin {} => {
                self.requests.open_collectives += 1
            }
            _ => {}
        }
        Ok(())
    }

    /// If the start of the request is gone, the open call stands for the whole operation.
    fn complete(
        &mut self,
        request: u64,
        record: impl Fn(u64) -> Record<'static>,
    ) -> io::Result<()> {
        match self.backlog.fill(request, Item::Record(record(handle_of(request)))) {
            true => self.record(done(request, 0)),
            false => self.record(record(0)),
        }
    }

    fn operate(&mut self, event: Event, call: u32, communicator: u32, peer: u32) -> io::Result<()> {
        let (all, window) = (&self.process.archive.definitions, communicator);
        let optional = if peer >= OWN_GROUP_ROOTS { -1 } else { peer.into() };
        let send = |tag, bytes, request| {
            let is_buffered = matches!(&*name_of(all, call), "MPI_Bsend" | "MPI_Ibsend");
            let flags = if is_buffered { BUFFERED } else { 0 };
            Record::Send { communicator, peer, tag, bytes, request, flags }
        };
        let receive = |tag: u32, request| Record::Receive {
            communicator,
            peer: peer.into(),
            tag: tag.into(),
            request,
            flags: 0,
        };
        let collective = |pattern, bytes, request| Record::Collective {
            communicator,
            pattern,
            root: optional,
            bytes,
            request,
            flags: 0,
        };
        let transfer = |kind, bytes| Record::Access { window, kind, peer, bytes };
        let step = |action| Record::Epoch { window, action, peer: optional };
        let record = match event {
            Event::MpiSend { tag, bytes, .. } => send(tag, bytes, 0),
            Event::MpiIsend { tag, bytes, request, .. } => {
                if self.requests.open_sends.len() >= MAX_OPEN_SENDS {
                    self.requests.open_sends.clear();
                }
                if !self.requests.open_sends.insert(request) {
                    let (request, action) = (handle_of(request), request_action::FREE);
                    self.record(Record::Request { request, action })?;
                }
                send(tag, bytes, handle_of(request))
            }
            Event::MpiRecv { tag, .. } => receive(tag, 0),
            Event::MpiIrecv { tag, request, .. } => {
                return self.complete(request, |handle| receive(tag, handle));
            }
            Event::MpiCollectiveEnd { operation, sent, .. } => {
                collective(pattern_of(operation), sent, 0)
            }
            Event::NonBlockingCollectiveComplete { operation, sent, request, .. } => {
                let pattern = pattern_of(operation);
                return self.complete(request, |handle| collective(pattern, sent, handle));
            }
            Event::RmaCollectiveEnd { sent, .. } => collective(pattern::LOOSE, sent, 0),
            Event::RmaPut { bytes, .. } => transfer(access::PUT, bytes),
            Event::RmaGet { bytes, .. } => transfer(access::GET, bytes),
            Event::RmaAtomic { kind: rma::ACCUMULATE, sent, received: 0, .. } => {
                transfer(access::ACCUMULATE, sent)
            }
            Event::RmaAtomic { sent, received, .. } => transfer(access::ATOMIC, sent.max(received)),
            Event::RmaRequestLock { kind: rma::EXCLUSIVE_LOCK, .. } => step(epoch::LOCK_EXCLUSIVE),
            Event::RmaRequestLock { .. } => step(epoch::LOCK_SHARED),
            Event::RmaReleaseLock { .. } => step(epoch::UNLOCK),
            Event::RmaGroupSync { group, .. } => return self.synchronise(call, window, group),
            _ => step(epoch::FLUSH),
        };
        self.record(record)
    }

    /// Only the call tells which step of an epoch this is.
    fn synchronise(&mut self, call: u32, window: u32, group: u32) -> io::Result<()> {
        let all = &self.process.archive.definitions;
        let action = match &*name_of(all, call) {
            "MPI_Win_post" => epoch::POST,
            "MPI_Win_start" => epoch::START,
            "MPI_Win_complete" => epoch::COMPLETE,
            _ => epoch::WAIT,
        };
        let peers = match all.groups.get(&group) {
            _ if action > epoch::START => vec![-1],
            Some(Group::Ranks { ranks, .. }) => ranks.iter().map(|&rank| rank.into()).collect(),
            _ => Vec::from_iter(self.process.unit.rank.map(i64::from)),
        };
        peers.into_iter().try_for_each(|peer| self.record(Record::Epoch { window, action, peer }))
    }
}
