//! Condition variables and barriers, at which a thread always blocks.

use core::ffi::c_int;

use skewline_format::threads::OTHER_PROCESSES;
use skewline_format::threads::wait_kind::{BARRIER, CONDITION};
use skewline_recorder::Release;

use super::{blocking, export, real_functions, record_release, releasing};

real_functions! {
    pthread_cond_init @ c"GLIBC_2.3.2", pthread_cond_destroy @ c"GLIBC_2.3.2",
    pthread_cond_wait @ c"GLIBC_2.3.2", pthread_cond_timedwait @ c"GLIBC_2.3.2",
    pthread_cond_signal @ c"GLIBC_2.3.2", pthread_cond_broadcast @ c"GLIBC_2.3.2",
    pthread_cond_clockwait, pthread_barrier_wait,
}

export!(pthread_cond_wait, pthread_cond_timedwait, pthread_cond_clockwait => |words, from, real, name| {
    // The wait unlocks its mutex.
    record_release(Release::if_due(words[1]), c"pthread_mutex_unlock", from);
    blocking((real, words), (name, from), (CONDITION, 0))
});

export!(pthread_cond_signal, pthread_cond_broadcast =>
    |words, from, real, name| releasing(real, words[0], name, from));

export!(pthread_barrier_wait => |words, from, real, name| {
    /// The index of a 32-bit word in glibc's barrier.
    const IS_SHARED: usize = 3;
    let is_shared = *(words[0] as *const u32).add(IS_SHARED) != 0;
    blocking((real, words), (name, from), (BARRIER, if is_shared { OTHER_PROCESSES } else { 0 }))
});

// A caller that is bound to glibc's first layout of a condition variable gets today's from the
// wrappers above, so it must get that from these two as well.

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_cond_init(condition: usize, attributes: usize) -> c_int {
    // SAFETY: the program's own call.
    unsafe { real::pthread_cond_init([condition, attributes, 0, 0]) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_cond_destroy(condition: usize) -> c_int {
    // SAFETY: the program's own call.
    unsafe { real::pthread_cond_destroy([condition, 0, 0, 0]) }
}
