//! Code from clang calls no exit hooks while an exception passes, so the calls that it left are
//! closed when it is caught.

use core::ffi::c_void;

use skewline_recorder::{Call, Recording, Thread};
use skewline_sys::arch::Caller;
use skewline_sys::symbol::Scoped;

use super::landing::Handler;

static BEGIN_CATCH: Scoped = Scoped::new("__cxa_begin_catch\0");

skewline_sys::export_with_caller!(__cxa_begin_catch => begin_catch);

unsafe extern "C" fn begin_catch(exception: *mut c_void, _: usize, catcher: Caller) -> *mut c_void {
    if let Some(mut recording) = Recording::if_free() {
        // SAFETY: the program passes the exception that it has caught.
        let depth = unsafe { surviving(recording.thread, recording.calls(), exception, catcher) };
        recording.unwind_to(depth);
    }
    // SAFETY: this is the function that the caller would have been bound to.
    unsafe {
        core::mem::transmute::<usize, unsafe extern "C" fn(*mut c_void) -> *mut c_void>(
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
    let depth = calls
        .iter()
        .rposition(|call| stack_pointer(call) >= catcher.stack_pointer)
        .map_or(0, |index| index + 1);
    let Some(innermost) = calls[..depth].last() else { return 0 };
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
