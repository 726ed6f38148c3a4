//! Semaphores. Nobody holds one, so a wait is for the next post, as at a condition variable.

use core::ffi::{CStr, c_int};

use skewline_format::threads::UNSEEN_WAKER;
use skewline_format::threads::wait_kind::CONDITION;
use skewline_sys::arch::ReturnAddress;
use skewline_sys::keeping_errno;

use super::{Words, blocking, export, real_functions, releasing};

real_functions! {
    sem_wait, sem_timedwait, sem_clockwait, sem_trywait, sem_post, sem_getvalue, pthread_testcancel,
}

unsafe fn wait(
    call: (unsafe fn(Words) -> c_int, Words),
    site: (&'static CStr, ReturnAddress),
) -> c_int {
    /// The index of a 32-bit word in glibc's semaphore.
    const IS_SHARED: usize = 2;
    // SAFETY: the program's own call.
    unsafe {
        let is_shared = *(call.1[0] as *const u32).add(IS_SHARED) != 0;
        blocking(call, site, (CONDITION, if is_shared { UNSEEN_WAKER } else { 0 }))
    }
}

export!(sem_wait => |words, from, real, name| {
    // Unlike the try, the real call acts on a cancellation even if it need not block.
    real::pthread_testcancel(words);
    match keeping_errno(|| real::sem_trywait(words)) {
        0 => 0,
        _ => wait((real, words), (name, from)),
    }
});

// The time limit is left for the real call to check.
export!(sem_timedwait, sem_clockwait => |words, from, real, name| {
    let mut value: c_int = 0;
    real::sem_getvalue([words[0], &raw mut value as usize, 0, 0]);
    if value > 0 { real(words) } else { wait((real, words), (name, from)) }
});

export!(sem_post => |words, from, real, name| releasing(real, (words[0], false), name, from));
