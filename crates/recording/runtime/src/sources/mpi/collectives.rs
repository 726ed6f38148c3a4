//! Collectives.

use core::ffi::c_int;

use skewline_format::mpi::pattern;
use skewline_format::record::Record;

use super::call::{Call, Operation};
use super::communicators::{self, Communicator};
use super::function::{Role, Spread};

#[inline(never)]
pub fn collective(call: &Call, pattern: u32, spread: Spread) -> c_int {
    let communicator = communicators::of(call);
    call.run(|Operation { request, flags }| {
        if let Some(communicator) = communicator {
            let (root, bytes) = (
                call.int(Role::root).unwrap_or(-1).max(-1).into(),
                contribution(call, communicator, pattern, spread),
            );
            call.note_operation(request, move || Record::Collective {
                communicator: communicator.id,
                pattern,
                root,
                bytes,
                request,
                flags,
            });
        }
    })
}

/// For a collective without data or root.
pub fn note(call: &Call, communicator: u32, pattern: u32, Operation { request, flags }: Operation) {
    call.note_rare(&Record::Collective {
        communicator,
        pattern,
        root: -1,
        bytes: 0,
        request,
        flags,
    });
}

/// The bytes that this rank sends. Arguments that the standard ignores on it may hold anything.
fn contribution(call: &Call, communicator: Communicator, pattern: u32, spread: Spread) -> u64 {
    let root = call.int(Role::root);
    let sends = match pattern {
        pattern::FROM_ROOT if communicator.is_inter => root == Some(call.abi.root),
        pattern::FROM_ROOT => root == Some(communicator.rank as i32),
        pattern::NEIGHBOURS => (0..communicator.neighbours).any(|at| communicator.sends_to(at)),
        _ => root.is_none_or(|root| root >= 0),
    };
    let [one_count, each_count, one_type, each_type] =
        if call.word(Role::buffer) == Some(call.abi.in_place) {
            [Role::in_count, Role::in_counts, Role::in_datatype, Role::in_datatypes]
        } else {
            [Role::count, Role::counts, Role::datatype, Role::datatypes]
        };
    let blocks = match spread {
        _ if !sends => return 0,
        Spread::One => communicator.rank..communicator.rank + 1,
        Spread::EachPeer if pattern == pattern::NEIGHBOURS => 0..communicator.neighbours,
        Spread::EachPeer => 0..communicator.peers,
        Spread::EachMember => 0..communicator.members,
    };
    let is_to_neighbours = pattern == pattern::NEIGHBOURS && spread == Spread::EachPeer;
    let block_count = match is_to_neighbours {
        true => communicator.neighbours - communicator.edges.count_ones(),
        false => blocks.len() as u32,
    };
    let blocks = blocks.filter(|&block| !is_to_neighbours || communicator.sends_to(block));
    let count_of = |block: u32| call.count_at(each_count, block as usize).unwrap_or(0);
    if call.has(each_type) {
        let bytes = |block| call.bytes(count_of(block), call.handle_at(each_type, block as usize));
        return blocks.map(bytes).fold(0, u64::saturating_add);
    }
    let items = match call.count(one_count) {
        Some(count) => count.saturating_mul(block_count.into()),
        None => blocks.map(count_of).fold(0, u64::saturating_add),
    };
    call.bytes(items, call.handle(one_type))
}
