//! Which of the calls that seem open still have a frame on the stack.

use core::ops::Range;

use skewline_sys::signal::Blocked;
use skewline_sys::symbol::is_ours;
use skewline_unwind::Cursor;

use super::Call;
use crate::Process;
use crate::code::{Frame, Root};

/// Arguments that were still on the stack when an inlined call began take no more than this.
const ARGUMENT_BYTES: usize = 512;
/// A function calls its enter hook within this much code.
const PROLOGUE_BYTES: usize = 4096;

/// Why a stack is looked at.
#[derive(Clone, Copy)]
pub(super) enum Occasion {
    Enter(Call),
    Exit(Call),
    /// A region or a wrapped call begins or ends.
    Other,
    /// The thread is about to go on there.
    Jump,
    Sample,
}

/// What a walk has found.
#[derive(Default)]
pub(super) struct Live {
    /// The calls of the innermost frame that has any. All before them are live too.
    pub calls: Option<Range<usize>>,
    /// `None` if the walk has ended at that frame.
    pub root: Option<Root>,
    /// The walk began in a signal handler, which may have a stack of its own.
    pub is_in_handler: bool,
    /// That of the program's innermost frame.
    pub stack_pointer: usize,
    /// The function and the call site of a call that has given up its frame, and has jumped to the
    /// exit hook.
    returning: Option<(usize, usize)>,
}

impl Live {
    /// `calls` are of functions, with named regions between them.
    pub(super) fn find(
        process: &Process,
        (cursor, occasion): (&Cursor, Occasion),
        calls: &[Call],
        needs_root: bool,
        blocked: &Blocked,
    ) -> Live {
        let (mut live, mut outer) = (Live::default(), calls.len());
        let visit = |frame: &Frame| {
            // Our own frames begin on our own stack.
            if live.calls.is_some() || live.stack_pointer == 0 && is_ours(frame.address) {
                return true;
            }
            if frame.is_signal {
                (live.is_in_handler, outer) = (true, calls.len());
                return true;
            }
            let is_innermost = live.stack_pointer == 0;
            if is_innermost {
                live.stack_pointer = frame.extent.start;
                if let Occasion::Exit(call) = occasion
                    && call.call_site == frame.address + 1
                {
                    live.returning = Some((call.function, call.call_site));
                }
            }
            let is_inner =
                |call: &Call| !call.is_function() || call.entry.stack_pointer < frame.extent.end;
            let inner = outer;
            outer -= calls[..inner].iter().rev().take_while(|call| is_inner(call)).count();
            live.calls = calls_of(frame, calls, outer..inner);
            if let (Occasion::Enter(new), true) = (occasion, is_innermost) {
                live.calls = live.calls.take().and_then(|own| {
                    let end = own.start + before_repeat(process, &calls[own.clone()], new, blocked);
                    (end > own.start).then_some(own.start..end)
                });
            }
            needs_root || live.calls.is_none()
        };
        let root = process.code.frames(process, cursor.clone(), visit, blocked);
        Live { root, ..live }
    }

    /// How many of the calls stay open, given that they belong to the stack that was walked.
    pub(super) fn depth(&self, calls: &[Call]) -> usize {
        let is_beyond_walk = |call: &Call| {
            call.is_function()
                && self.root.is_some_and(|root| call.entry.stack_pointer >= root.address)
        };
        let mut depth = match &self.calls {
            Some(own) => own.end,
            None => calls.iter().rposition(is_beyond_walk).map_or(0, |index| index + 1),
        };
        let is_returning = |call: &Call| Some((call.function, call.call_site)) == self.returning;
        depth += calls[depth..].iter().position(is_returning).map_or(0, |index| index + 1);
        depth + calls[depth..].iter().take_while(|call| call.is_named()).count()
    }
}

/// The call that has made the frame, which is among `candidates`, and those inlined into it.
fn calls_of(frame: &Frame, calls: &[Call], mut candidates: Range<usize>) -> Option<Range<usize>> {
    let is_in_frame = |call: &Call, slack_bytes: usize| {
        call.is_function()
            && call.call_site == frame.return_address
            && call.entry.stack_pointer.saturating_add(slack_bytes) >= frame.extent.start
    };
    let first = candidates.find(|&index| is_in_frame(&calls[index], 0))?;
    // In a recursion, the next frame may have the same return address.
    let is_inlined = |call: &&Call| {
        call.is_named()
            || is_in_frame(call, ARGUMENT_BYTES)
                && call.entry.return_address != calls[first].entry.return_address
    };
    Some(first..first + 1 + calls[first + 1..].iter().take_while(is_inlined).count())
}

/// How many of a frame's calls can be open as `new` begins in it. The others are left over from an
/// earlier turn of a loop, or from an earlier frame in the same place.
fn before_repeat(process: &Process, calls: &[Call], new: Call, blocked: &Blocked) -> usize {
    let hook = new.entry.return_address;
    let is_new_frame = calls[0].function != new.function
        && hook.wrapping_sub(new.function) < PROLOGUE_BYTES
        && process.code.function_start(process, hook, blocked) == Some(new.function);
    calls.iter().take_while(|call| !is_new_frame && call.entry.return_address != hook).count()
}
