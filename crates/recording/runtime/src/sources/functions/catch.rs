//! Code from clang calls no exit hooks while an exception passes, so the calls that it left are
//! closed when it stops to run destructors, and when it is caught.

use core::ffi::c_void;
use core::mem::transmute;

use skewline_recorder::{Call, Recording, Thread};
use skewline_sys::arch::Caller;
use skewline_sys::signal::Blocked;
use skewline_sys::symbol::{Scoped, is_in_program};

static BEGIN_CATCH: Scoped = Scoped::new("__cxa_begin_catch\0");
static SET_IP: Scoped = Scoped::new("_Unwind_SetIP\0");
static GET_CFA: Scoped = Scoped::new("_Unwind_GetCFA\0");
static GET_IP: Scoped = Scoped::new("_Unwind_GetIP\0");

/// What the first phase of unwinding left just before the `_Unwind_Exception`.
#[repr(C)]
struct Found {
    handler_count: i32,
    /// The index of the caught type in the function's type table.
    type_index: i32,
    action: usize,
    table: usize,
    landing_pad: usize,
    adjusted_object: usize,
}

skewline_sys::export_with_caller!(__cxa_begin_catch => begin_catch);
skewline_sys::export_with_caller!(_Unwind_SetIP => set_landing_pad);

/// A language's personality routine calls this to have the unwinder resume in a frame.
unsafe extern "C" fn set_landing_pad(context: *mut c_void, address: usize, personality: Caller) {
    // SAFETY: these are the functions that the caller would have been bound to, with its context.
    unsafe {
        if let Some(mut recording) = Recording::if_free()
            && !recording.calls().is_empty()
        {
            let [stack_pointer, thrower] = [&GET_CFA, &GET_IP].map(|get| {
                transmute::<usize, unsafe extern "C" fn(*mut c_void) -> usize>(
                    get.address_for(personality.return_address),
                )(context)
            });
            let depth = depth_at(recording.calls(), stack_pointer);
            // An executable with a C++ library of its own does not call our `begin_catch`.
            recording.land(depth, thrower, || !is_in_program(personality.return_address));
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
    // SAFETY: every exception starts with its class, and those of C++ follow their header.
    let found = unsafe {
        let class = exception.cast::<u64>().read().to_be_bytes();
        (class[4..7] == *b"C++").then(|| exception.cast::<Found>().sub(1).read())
    };
    let Some(found) = found else { return depth };
    let (process, blocked) = (thread.process, Blocked::all());
    let sites = thread
        .on_own_stack(&blocked, || process.code.call_sites(process, found.landing_pad, &blocked));
    let is_in_block = |call: &Call| {
        let site = sites.and_then(|sites| sites.at(call.entry.return_address));
        site.is_some_and(|site| site.types().any(|index| index == found.type_index.into()))
    };
    (depth - shared..depth).find(|&index| is_in_block(&calls[index])).unwrap_or(depth)
}
