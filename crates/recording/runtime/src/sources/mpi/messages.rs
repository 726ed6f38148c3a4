//! Sends, receives and probes.

use core::ffi::c_int;

use skewline_format::record::Record;

use super::abi::Status;
use super::call::Call;
use super::communicators::Communicator;
use super::function::Role;
use super::{communicators, completion, library};

#[inline(always)]
pub fn message(call: &mut Call, flags: u32) -> c_int {
    // The error handler for a rank that does not exist may never return to have it noted.
    let has_ranks = |communicator: &Communicator| {
        call.int(Role::peer).max(call.int(Role::source)) < Some(communicator.peers as i32)
    };
    let Some(Communicator { id: communicator, .. }) = communicators::of(call).filter(has_ranks)
    else {
        return call.run(|_| {});
    };
    if call.has(Role::request) || call.function.is_poll || is_wildcard(call) {
        return unusual(call, communicator, flags);
    }
    note_details(call, communicator, 0, flags);
    let result = call.forward();
    call.end(result == 0 || is_truncation(call, result));
    result
}

#[inline(always)]
fn is_wildcard(call: &Call) -> bool {
    call.int(Role::source).is_some_and(|source| {
        source == call.abi.any_source
            || source >= 0 && call.int(Role::in_tag).is_some_and(|tag| tag < 0)
    })
}

#[inline(always)]
fn note_details(call: &Call, communicator: u32, request: u64, flags: u32) {
    // It sends nothing, but its handle may have been a send's.
    if request != 0 && call.function.is_persistent && call.int(Role::peer) < Some(0) {
        call.thread.process.remember_request(request, None);
    }
    if let Some(peer @ 0..) = call.int(Role::peer) {
        let (peer, tag) = (peer as u32, call.int(Role::tag).unwrap_or(0) as u32);
        let bytes = call
            .data_bytes()
            .saturating_mul(call.int(Role::partitions).map_or(1, |count| count as u64));
        call.note_operation(request, move || Record::Send {
            communicator,
            peer,
            tag,
            bytes,
            request,
            flags,
        });
    }
    if let Some(source) = call.int(Role::source).filter(|&source| source != call.abi.no_process) {
        let (peer, tag) =
            (source.max(-1).into(), call.int(Role::in_tag).unwrap_or(0).max(-1).into());
        call.note(move || Record::Receive { communicator, peer, tag, request, flags });
    }
}

/// Any call but one that blocks and names its peer and tag.
#[inline(never)]
fn unusual(call: &mut Call, communicator: u32, flags: u32) -> c_int {
    let is_wildcard = is_wildcard(call);
    if call.has(Role::request) {
        if is_wildcard {
            completion::read_statuses();
        }
        return call.run(|operation| {
            note_details(call, communicator, operation.request, flags | operation.flags)
        });
    }
    let mut own = Status::default();
    if is_wildcard && call.word(Role::status) == Some(call.abi.ignored_status) {
        call.replace(Role::status, own.as_mut_ptr() as usize);
    }
    let result = if call.function.is_poll {
        let (result, is_event) = call.poll(|| call.is_flagged());
        if !is_event {
            return result;
        }
        note_details(call, communicator, 0, flags);
        result
    } else {
        note_details(call, communicator, 0, flags);
        call.forward()
    };
    let has_received = result == 0 || is_truncation(call, result);
    if has_received && is_wildcard {
        completion::note_done(call, 0, call.pointer(Role::status));
    }
    call.end(has_received);
    result
}

/// A message that was too long for its receive has been taken all the same.
#[cold]
pub fn is_truncation(call: &Call, code: c_int) -> bool {
    let mut class = 0;
    // SAFETY: the code is the library's own.
    unsafe { library::Error_class(code, &mut class) && class == call.abi.truncated }
}
