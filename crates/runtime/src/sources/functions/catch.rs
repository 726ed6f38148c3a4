//! Code from clang calls no exit hooks while an exception passes, so the calls that it left are
//! closed when it stops to run destructors, and when it is caught.

use core::ffi::c_void;
use core::mem::transmute;

use skewline_recorder::{Call, Recording, Thread};
use skewline_sys::arch::Caller;
use skewline_sys::symbol::Scoped;

use super::landing::Handler;

static BEGIN_CATCH: Scoped = Scoped::new("__cxa_begin_catch\0");
static SET_IP: Scoped = Scoped::new("_Unwind_SetIP\0");
static GET_CFA: Scoped = Scoped::new("_Unwind_GetCFA\0");

skewline_sys::export_with_caller!(__cxa_begin_catch => begin_catch);
skewline_sys::export_with_caller!(_Unwind_SetIP => set_landing_pad);

/// A language's personality routine calls this to have the unwinder resume in a frame.
unsafe extern "C" fn set_landing_pad(context: *mut c_void, address: usize, personality: Caller) {
    // SAFETY: these are the functions that the caller would have been bound to, with its context.
    unsafe {
        if let Some(mut recording) = Recording::if_free()
            && !recording.calls().is_empty()
        {
            let stack_pointer = transmute::<usize, unsafe extern "C" fn(*mut c_void) -> usize>(
                GET_CFA.address_for(personality.return_address),
            )(context);
            let depth = depth_at(recording.calls(), stack_pointer);
            recording.unwind_to(depth);
        }
        transmute::<usize, unsafe extern "C" fn(*mut c_void, usize)>(
            SET_IP.address_for(personality.return_address),
        )(context, address)
    }
}

/// How many calls belong to the frame with this stack pointer and to its callers.
fn depth_at(calls: &[Call], stack_pointer: usize) -> usize {
    let innermost = calls.iter().rposition(|call| call.entry.stack_pointer >= stack_pointer);
    innermost.map_or(0, |index| index + 1)
}

unsafe extern "C" fn begin_catch(exception: *mut c_void, _: usize, catcher: Caller) -> *mut c_void {
    if let Some(mut recording) = Recording::if_free() {
        // SAFETY: the program passes the exception that it has caught.
        let depth = unsafe { surviving(recording.thread, recording.calls(), exception, catcher) };
        recording.unwind_to(depth);
    }
    // SAFETY: this is the function that the caller would have been bound to.
    unsafe {
        transmute::<usize, unsafe extern "C" fn(*mut c_void) -> *mut c_void>(
            BEGIN_CATCH.address_for(catcher.return_address),
        )(exception)
    }
}

/// How many calls stay open.
unsafe fn surviving(
    thread: &Thread,
    calls: &[Call],
    exception: *mut c_void,
    catcher: Caller,
) -> usize {
    let stack_pointer = |call: &Call| call.entry.stack_pointer;
    let depth = depth_at(calls, catcher.stack_pointer);
    let Some(innermost) = calls[..depth].last() else { return 0 };
    if !innermost.is_function() {
        return depth;
    }
    // Calls that were inlined into the catching function share its stack pointer. Those that were
    // entered inside the `try` block are over; one that holds the block is not.
    let shared = calls[..depth]
        .iter()
        .rev()
        .take_while(|call| stack_pointer(call) == stack_pointer(innermost))
        .count();
    // SAFETY: the caller vouches for the exception.
    let Some(handler) = (unsafe { Handler::of(thread, exception) }) else { return depth };
    (depth - shared..depth)
        .find(|&index| handler.covers(calls[index].entry.return_address) == Some(true))
        .unwrap_or(depth)
}
