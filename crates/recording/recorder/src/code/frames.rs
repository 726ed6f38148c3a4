//! The frames of a stack, as far as the unwind tables vouch for them.

use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_sys::memory::CheckedReader;
use skewline_sys::signal::Blocked;
use skewline_unwind::{Cursor, Handover, Memory, Step};

use super::Code;
use crate::Process;

pub(crate) struct Frame {
    /// See [`Cursor::address`].
    pub address: usize,
    /// From its stack pointer to its caller's.
    pub extent: Range<usize>,
    pub return_address: usize,
    /// It is the kernel's frame for a signal handler, so it may join two stacks.
    pub is_signal: bool,
}

/// Where a walk ends. All walks of one stack end at one address, unless code without tables is in
/// the way.
#[derive(Clone, Copy)]
pub(crate) struct Root {
    /// Never 0.
    pub address: usize,
    /// Whether the stack is marked as ending here. That of a coroutine often is not.
    pub is_marked: bool,
}

struct Reader {
    memory: CheckedReader,
    last_address: usize,
}

impl Memory for Reader {
    fn read(&mut self, address: usize) -> Option<usize> {
        self.last_address = address;
        self.memory.word(address)
    }
}

/// Reading code takes system calls, so the usual answer is kept.
fn follows_call(caller: &Handover, code: &mut Reader) -> bool {
    static KNOWN: [AtomicUsize; 509] = [const { AtomicUsize::new(0) }; _];
    let known = &KNOWN[caller.pc % KNOWN.len()];
    let is_known = known.load(Relaxed) == caller.pc;
    is_known || caller.follows_call(code).then(|| known.store(caller.pc, Relaxed)).is_some()
}

impl Code {
    /// Shows `goes_on` each frame, innermost first. `None` if that has ended the walk.
    pub(crate) fn frames(
        &self,
        process: &Process,
        mut cursor: Cursor,
        mut goes_on: impl FnMut(&Frame) -> bool,
        blocked: &Blocked,
    ) -> Option<Root> {
        let known = &raw const cursor as usize;
        let [mut stack, mut code] =
            [(); 2].map(|()| Reader { memory: CheckedReader::new(known), last_address: 0 });
        let mut is_planted = false;
        loop {
            let (address, start) = (cursor.address(), cursor.stack_pointer());
            let unmarked = Some(Root { address: start.max(1), is_marked: false });
            let site = self
                .generator_of(address)
                .is_none()
                .then(|| self.site(process, (address, Some(&cursor)), blocked));
            let Some(site) = site.flatten() else { return unmarked };
            stack.last_address = 0;
            let tables = || self.module_at(process, address, blocked).tables;
            match cursor.step(site.rule, tables, &mut stack) {
                Step::Caller if !cursor.guessed() => {}
                Step::End => {
                    // The place of a null return address stays where it is, unlike a stack pointer.
                    let end = start.max(if is_planted { 0 } else { stack.last_address });
                    let frame =
                        Frame { address, extent: start..end, return_address: 0, is_signal: false };
                    return goes_on(&frame).then_some(Root { address: end, is_marked: true });
                }
                _ => return unmarked,
            }
            // A return address that no call has left is a signal's, or else starts a coroutine.
            let caller = cursor.hand_over(&mut stack);
            if is_planted && !caller.is_interrupted {
                return unmarked;
            }
            is_planted = !caller.is_interrupted && !follows_call(&caller, &mut code);
            let (return_address, is_signal) = (caller.pc, caller.is_interrupted);
            if !goes_on(&Frame { address, extent: start..caller.sp, return_address, is_signal }) {
                return None;
            }
        }
    }
}
