//! Regions that are known by their names.

use skewline_format::chunk;
use skewline_sys::arch::Caller;
use skewline_sys::signal::Blocked;

use super::{Call, Recording};

/// Longer names are cut.
const MAX_NAME_BYTES: usize = 4096;

/// Takes the place of a function's address.
fn key(name: &[u8]) -> usize {
    Call::FIRST_NOT_A_FUNCTION | (chunk::hash(name) >> 2) as usize
}

impl Recording {
    pub fn enter_named(&mut self, name: &[u8]) {
        let (thread, process, name) =
            (self.thread, self.thread.process, &name[..name.len().min(MAX_NAME_BYTES)]);
        let region = process.code.known_function(key(name)).or_else(|| {
            let blocked = Blocked::all();
            thread.on_own_stack(&blocked, || {
                process.code.named_region(process, key(name), name, &blocked)
            })
        });
        // A jump or an exception leaves the region only if it leaves the call around it.
        let stack_pointer = self.calls().last().map_or(usize::MAX, |call| call.entry.stack_pointer);
        match region {
            Some(region) => self.enter(Call {
                function: key(name),
                entry: Caller { stack_pointer, return_address: 0 },
                region,
                jump_mark: 0,
            }),
            None => self.stop(),
        }
    }

    /// Enters a region that a source has defined, and whose calls no jump leaves.
    pub fn enter_region(&mut self, region: u32) {
        let call = Call {
            function: Call::FIRST_NOT_A_FUNCTION | region as usize,
            entry: Caller { stack_pointer: usize::MAX, return_address: 0 },
            region,
            jump_mark: 0,
        };
        self.enter_soon(call);
    }

    /// Does nothing if the call began before it could be recorded.
    pub fn exit_region(&mut self, region: u32) {
        if !self.exit_quickly(Call::FIRST_NOT_A_FUNCTION | region as usize)
            && let Some(depth) = self.calls().iter().rposition(|call| call.region == region)
        {
            self.unwind_to(depth);
        }
    }

    pub fn exit_named(&mut self, name: &[u8]) {
        self.exit(key(&name[..name.len().min(MAX_NAME_BYTES)]));
    }
}
