//! `swapcontext` and `setcontext` say when a thread goes on with another stack, and with which.

use skewline_recorder::Recording;
use skewline_sys::arch::Caller;
use skewline_sys::symbol::Next;
use skewline_unwind::Cursor;

static SWAP: Next = Next::new("swapcontext\0");
static SET: Next = Next::new("setcontext\0");

skewline_sys::export_observed!(swapcontext => before_swap);
skewline_sys::export_observed!(setcontext => before_set);

/// A signal handler may call them.
pub(super) fn prepare() {
    SWAP.address();
    SET.address();
}

unsafe extern "C" fn before_swap(
    _: Caller,
    _: usize,
    _saved: usize,
    target: *const libc::ucontext_t,
) -> usize {
    // SAFETY: the program's own call.
    unsafe { before_switch(target) };
    SWAP.address()
}

unsafe extern "C" fn before_set(_: Caller, _: usize, target: *const libc::ucontext_t) -> usize {
    // SAFETY: the program's own call.
    unsafe { before_switch(target) };
    SET.address()
}

/// # Safety
/// `target` is null or a context.
unsafe fn before_switch(target: *const libc::ucontext_t) {
    if let Some(mut recording) = Recording::if_free().filter(|_| !target.is_null()) {
        // SAFETY: see above.
        recording.follow_jump(|| unsafe { Cursor::from_context(target) });
    }
}
