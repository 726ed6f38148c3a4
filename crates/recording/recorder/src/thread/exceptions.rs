//! Closing the calls that an exception has left without their exit hooks.

use skewline_sys::clock;
use skewline_sys::signal::Blocked;

use super::doubts::Doubt;
use super::{Call, Recording};
use crate::code::Fate;

/// The last that was heard of an unwinder.
#[derive(Clone, Copy)]
pub(super) struct Landing {
    pub ticks: u64,
    /// The return address of the call out of which the exception comes, if it is one.
    pub thrower: usize,
}

impl Recording {
    /// An unwinder may be at work, so the next event walks the stack. `address` lies in the call
    /// that it is looking at.
    pub fn expect_landing(&mut self, address: impl FnOnce() -> Option<usize>) {
        let calls = &mut self.events().calls;
        if calls.depth() > 0 && calls.stack.is_known() {
            let thrower = address().map_or(0, |address| address.wrapping_add(1));
            calls.stack.set_landing(Some(Landing { ticks: clock::ticks(), thrower }));
        }
    }

    /// An exception lands in the frame of the innermost of `depth` calls, or below it. `thrower` is
    /// the return address in that frame.
    pub fn land(&mut self, depth: usize, thrower: usize, is_catch_seen: impl FnOnce() -> bool) {
        self.events().calls.stack.set_landing(None);
        let depth = self.after_landing(depth, thrower, is_catch_seen);
        self.unwind_to(depth);
    }

    /// How many of those calls stay open: not the inlined ones that the exception leaves. If the
    /// start of its handler will be seen, they can stay for their own destructors.
    pub(super) fn after_landing(
        &mut self,
        depth: usize,
        thrower: usize,
        is_catch_seen: impl FnOnce() -> bool,
    ) -> usize {
        let (thread, calls) = (self.thread, &self.calls()[..depth]);
        let Some(last) = calls.iter().rfind(|call| !call.is_named()) else { return depth };
        let is_in_frame = |call: &&Call| call.is_named() || call.call_site == last.call_site;
        let first = depth - calls.iter().rev().take_while(is_in_frame).count();
        // In a recursion, outer frames may have the same return address.
        let hook = calls[first..].iter().find(|call| call.is_function());
        let Some(hook) = hook.map(|call| call.entry.return_address) else { return depth };
        let first = calls.iter().rposition(|call| call.entry.return_address == hook).unwrap_or(0);
        if first + 1 >= depth {
            return depth;
        }
        let (process, blocked) = (thread.process, Blocked::all());
        let found = thread.on_own_stack(&blocked, || {
            let sites = process.code.call_sites(process, last.entry.return_address, &blocked)?;
            let thrower = sites.at(thrower)?;
            (first + 1..depth).find_map(|index| {
                let fate = sites.at(calls[index].entry.return_address)?.fate(&thrower);
                (!matches!(fate, Fate::Stays)).then_some((index, fate))
            })
        });
        match found {
            Some((index, Fate::LeftLater { has_outer_destructors })) => {
                let can_wait = is_catch_seen();
                if has_outer_destructors || !can_wait {
                    self.thread.report(Doubt::Destructors);
                }
                if can_wait { depth } else { index }
            }
            Some((index, _)) => index,
            None => depth,
        }
    }
}
