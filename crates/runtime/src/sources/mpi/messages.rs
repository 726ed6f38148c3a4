//! Sends, receives and probes.

use core::ffi::c_int;

use skewline_format::record::Record;

use super::call::Call;
use super::function::Role;
use super::{communicators, completion, library};

/// Room for the status of any interface.
type Status = [u64; 4];

#[inline(always)]
pub fn message(call: &mut Call, kind_flags: u32) -> c_int {
    let Some(communicator) = communicators::of(call).map(|communicator| communicator.id) else {
        return call.run(|_| {});
    };
    let abi = call.abi;
    let receive = call
        .int(Role::source)
        .filter(|&source| source != abi.no_process)
        .zip(call.int(Role::in_tag));
    let is_wildcard = receive.is_some_and(|(source, tag)| source == abi.any_source || tag < 0);
    let note_details = |call: &Call, request, flags| {
        if let Some((peer @ 0.., tag)) = call.int(Role::peer).zip(call.int(Role::tag)) {
            let bytes = call
                .data_bytes()
                .saturating_mul(call.int(Role::partitions).map_or(1, |count| count as u64));
            call.note(&Record::Send {
                communicator,
                peer: peer as u32,
                tag: tag as u32,
                bytes,
                request,
                flags,
            });
        }
        if let Some((peer, tag)) = receive {
            call.note(&Record::Receive {
                communicator,
                peer: peer.max(-1).into(),
                tag: tag.max(-1).into(),
                request,
                flags,
            });
        }
    };
    if call.has(Role::request) || call.function.is_poll || is_wildcard {
        return unusual(call, is_wildcard, |call, request, flags| {
            note_details(call, request, flags | kind_flags)
        });
    }
    note_details(call, 0, kind_flags);
    let result = call.forward();
    call.end(result == 0 || is_truncation(call, result));
    result
}

/// Any call but one that blocks and names its peer and tag.
#[inline(never)]
fn unusual(call: &mut Call, is_wildcard: bool, note_details: impl Fn(&Call, u64, u32)) -> c_int {
    if call.has(Role::request) {
        if is_wildcard {
            completion::read_statuses();
        }
        return call.run(|operation| note_details(call, operation.request, operation.flags));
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
        note_details(call, 0, 0);
        result
    } else {
        note_details(call, 0, 0);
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
fn is_truncation(call: &Call, code: c_int) -> bool {
    let mut class = 0;
    // SAFETY: the code is the library's own.
    unsafe { library::Error_class(code, &mut class) && class == call.abi.truncated }
}
