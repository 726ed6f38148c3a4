//! Starting, awaiting, testing, cancelling and freeing requests.

use core::ffi::c_int;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_format::mpi::operation_flags::CANCELLED;
use skewline_format::mpi::request_action::{AWAIT, FREE, START};
use skewline_format::record::Record;

use super::abi::{Handle, Status};
use super::call::Call;
use super::function::{Completes, Kind, Role};
use super::library;
use super::messages::is_truncation;

/// Statuses only say something new once there has been a wildcard or a cancellation.
static READS_STATUSES: AtomicBool = AtomicBool::new(false);
static HAS_CANCELLED: AtomicBool = AtomicBool::new(false);

pub fn read_statuses() {
    READS_STATUSES.store(true, Relaxed);
}

#[inline(always)]
pub fn reads_statuses() -> bool {
    READS_STATUSES.load(Relaxed)
}

fn request_count(call: &Call) -> usize {
    let array = call.pointer(Role::request);
    array.map_or(call.has(Role::handle).into(), |_| call.count(Role::count).unwrap_or(1) as usize)
}

#[inline(always)]
fn request_at(call: &Call, index: usize) -> Option<Handle> {
    call.handle_at(Role::request, index).or_else(|| call.handle(Role::handle))
}

#[inline(never)]
pub fn partition(call: &Call, action: u32) -> c_int {
    let request = call.handle(Role::handle).unwrap_or(0) as u64;
    call.run(|_| call.note(move || Record::Request { request, action }))
}

#[inline(always)]
fn note_each(call: &Call, action: u32) {
    let requests =
        (0..request_count(call)).filter_map(|index| call.handle_at(Role::request, index));
    for request in requests.filter(|&request| request != call.abi.null_request) {
        call.note(move || Record::Request { request: request as u64, action });
    }
}

#[inline(never)]
pub fn handle_requests(call: &Call) -> c_int {
    match call.function.kind {
        Kind::Cancel => {
            HAS_CANCELLED.store(true, Relaxed);
            read_statuses();
        }
        Kind::Start => note_each(call, START),
        _ => {
            if HAS_CANCELLED.load(Relaxed) {
                note_last_status(call);
            }
            note_each(call, FREE);
        }
    }
    let result = call.forward();
    call.end(result == 0);
    result
}

/// No status will say whether a request that is about to be freed was cancelled.
#[cold]
fn note_last_status(call: &Call) {
    let is_real = |&request: &Handle| request != 0 && request != call.abi.null_request;
    let Some(request) = call.pointed_handle(Role::request).filter(is_real) else { return };
    let (mut status, mut is_done) = (Status::default(), 0);
    let status = status.as_mut_ptr() as usize;
    // SAFETY: the program vouches for the request, and the status has room.
    if unsafe { library::Request_get_status(request, &mut is_done, status) } && is_done != 0 {
        note_done(call, request, Some(status));
    }
}

#[inline(never)]
pub fn note_done(call: &Call, request: Handle, status: Option<usize>) {
    let (mut peer, mut tag, mut is_cancelled) = (-1, -1, 0);
    if let Some(status) = status {
        // SAFETY: the library has filled in the status.
        unsafe {
            [peer, tag] = ((status + call.abi.source_offset) as *const [i32; 2]).read();
            if HAS_CANCELLED.load(Relaxed) {
                library::Test_cancelled(status, &mut is_cancelled);
            }
        }
    }
    let flags = if is_cancelled != 0 { CANCELLED } else { 0 };
    call.note(move || Record::Done {
        request: request as u64,
        peer: peer.max(-1).into(),
        tag: tag.max(-1).into(),
        flags,
    });
}

#[inline(never)]
pub fn complete(call: &mut Call, completes: Completes) -> c_int {
    let (count, abi) = (request_count(call), call.abi);
    let awaits_all = completes == Completes::All && !call.function.is_poll;
    if awaits_all {
        note_each(call, AWAIT);
    }
    let is_ignored = call.word(Role::status) == Some(abi.ignored_status);
    let reads_statuses = reads_statuses() && !(is_ignored && call.made.is_some());
    let lends_statuses = reads_statuses && is_ignored;
    let status_words = if lends_statuses {
        (count.max(1) * abi.status_bytes).div_ceil(size_of::<usize>())
    } else {
        0
    };
    call.thread.with_scratch(count + status_words, |scratch| {
        let Some((requests, statuses)) = scratch.map(|scratch| scratch.split_at_mut(count)) else {
            return call.run(|_| {});
        };
        // The library overwrites the handles of the requests that it completes.
        for (index, request) in requests.iter_mut().enumerate() {
            let saved = call.made.and_then(|made| made.requests.get(index).copied());
            *request = saved.or_else(|| request_at(call, index)).unwrap_or(abi.null_request);
        }
        if lends_statuses {
            call.replace(Role::status, statuses.as_mut_ptr() as usize);
        }
        let call = &*call;
        let (result, is_event) = if call.function.is_poll {
            call.poll(|| completed(call, completes, requests).next().is_some())
        } else {
            (call.forward(), true)
        };
        if !is_event {
            return result;
        }
        let status = |index| {
            call.pointer(Role::status)
                .filter(|_| reads_statuses)
                .map(|array| array + index * abi.status_bytes)
        };
        // With these, a truncated receive is complete like any other.
        let is_single =
            completes == Completes::Any || completes == Completes::All && !call.has(Role::count);
        if result != 0 && is_single && is_truncation(call, result) {
            completed(call, completes, requests)
                .for_each(|(request, place)| note_done(call, request, status(place)));
        } else if result != 0 {
            let is_gone = |&index: &usize| request_at(call, index) != Some(requests[index]);
            for index in (0..count).filter(is_gone) {
                let place = match completes {
                    Completes::All => Some(index),
                    Completes::Any => Some(0),
                    Completes::Some => (0..count)
                        .find(|&place| call.int_at(Role::indices, place) == Some(index as i32)),
                };
                note_done(call, requests[index], place.and_then(status));
            }
        } else if reads_statuses || !awaits_all {
            completed(call, completes, requests)
                .for_each(|(request, place)| note_done(call, request, status(place)));
        }
        call.end(result == 0);
        result
    })
}

/// After a call that succeeded: each request that it completed, with the index of its status.
#[inline(always)]
fn completed<'a>(
    call: &'a Call,
    completes: Completes,
    requests: &'a [Handle],
) -> impl Iterator<Item = (Handle, usize)> + 'a {
    let (count, indices) = match completes {
        _ if !call.is_flagged() => (0, None),
        Completes::All => (requests.len(), None),
        Completes::Any => (1, Some(Role::index)),
        Completes::Some => {
            (call.int_at(Role::done, 0).unwrap_or(0).max(0) as usize, Some(Role::indices))
        }
    };
    (0..count).filter_map(move |place| {
        let index =
            indices.map_or(Some(place), |role| call.int_at(role, place)?.try_into().ok())?;
        requests
            .get(index)
            .filter(|&&request| request != call.abi.null_request)
            .map(|&request| (request, place))
    })
}
