//! Closures as signal handlers, per thread, so that tests can run side by side.
//!
//! The handlers may allocate: no test interrupts code that does.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::{NonNull, null_mut};

use libc::{siginfo_t, ucontext_t};

type Handler<'a> = dyn Fn(&siginfo_t, *mut ucontext_t) + 'a;

thread_local! {
    static HANDLER: Cell<Option<NonNull<Handler<'static>>>> = const { Cell::new(None) };
}

extern "C" fn dispatch(_: c_int, info: *mut siginfo_t, context: *mut c_void) {
    if let Some(handler) = HANDLER.get() {
        // SAFETY: `handling` clears the pointer before the closure dies; `info` is the kernel's.
        unsafe { handler.as_ref()(&*info, context.cast()) }
    }
}

/// Runs `body` with `handler` in force, on `stack` or else on the thread's own. Handlers may nest.
pub fn handling(signal: c_int, stack: Option<&mut [u8]>, handler: &Handler, body: impl FnOnce()) {
    let stack = match stack {
        Some(s) => libc::stack_t { ss_sp: s.as_mut_ptr().cast(), ss_flags: 0, ss_size: s.len() },
        None => libc::stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 },
    };
    let mut previous = stack;
    // SAFETY: both the stack and the closure are withdrawn before their borrows end.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = dispatch as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
        assert_eq!(libc::sigaction(signal, &action, null_mut()), 0);
        assert_eq!(libc::sigaltstack(&stack, &mut previous), 0);
        HANDLER.set(Some(std::mem::transmute::<&Handler, NonNull<Handler<'static>>>(handler)));
        body();
        HANDLER.set(None);
        assert_eq!(libc::sigaltstack(&previous, null_mut()), 0);
    }
}

pub fn raise(signal: c_int) {
    // SAFETY: no memory is involved.
    assert_eq!(unsafe { libc::raise(signal) }, 0);
}
