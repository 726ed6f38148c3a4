//! One-sided transfers and their epochs.

use core::ffi::c_int;

use skewline_format::mpi::{access, epoch};
use skewline_format::record::Record;

use super::call::Call;
use super::communicators;
use super::function::Role;

#[inline(never)]
pub fn access(call: &Call, kind: u32) -> c_int {
    let kind = match call.handle(Role::op) {
        Some(op) if op == call.abi.no_op => access::GET,
        Some(op) if op == call.abi.replace && kind == access::ACCUMULATE => access::PUT,
        _ => kind,
    };
    call.run(|_| {
        if let (Some(window), Some(peer @ 0..)) = (communicators::of(call), call.int(Role::peer)) {
            call.note(move || Record::Access {
                window: window.id,
                kind,
                peer: peer as u32,
                bytes: call.data_bytes(),
            });
        }
    })
}

#[inline(never)]
pub fn synchronise(call: &Call, step: u32) -> c_int {
    let action = if call.int(Role::lock) == Some(call.abi.exclusive_lock) {
        epoch::LOCK_EXCLUSIVE
    } else {
        step
    };
    call.run(|_| {
        let Some(window) = communicators::of(call).map(|window| window.id) else { return };
        let note = |peer: i32| call.note_rare(&Record::Epoch { window, action, peer: peer.into() });
        match (call.handle(Role::group), call.int(Role::peer)) {
            (Some(group), _) => {
                _ = communicators::world_ranks(group, |ranks| ranks.iter().copied().for_each(note))
            }
            (None, Some(peer @ 0..)) => note(peer),
            (None, Some(_)) => {}
            (None, None) => note(-1),
        }
    })
}
