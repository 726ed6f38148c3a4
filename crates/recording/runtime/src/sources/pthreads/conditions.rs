//! Condition variables and barriers, at which a thread always blocks.

use core::ffi::{CStr, c_int};

use skewline_format::threads::wait_kind::{BARRIER, CONDITION};
use skewline_format::threads::{OTHER_PROCESSES, UNSEEN_WAKER};
use skewline_recorder::Awaited;
use skewline_sys::arch::ReturnAddress;

use super::layouts::{self, Mutex};
use super::{Words, begin_wait, blocking, export, real_functions};
use super::{gil, record_release, release_of, releasing};

real_functions! {
    pthread_cond_init, pthread_cond_destroy,
    pthread_cond_wait, pthread_cond_timedwait,
    pthread_cond_signal, pthread_cond_broadcast,
    pthread_cond_clockwait, pthread_barrier_wait,
    cnd_wait, cnd_timedwait, cnd_signal, cnd_broadcast,
}

/// The wait unlocks its mutex, which is recorded as `unlock`, and takes it again at its end.
#[inline(never)]
unsafe fn wait(
    (real, words): (unsafe fn(Words) -> c_int, Words),
    (name, from): (&'static CStr, ReturnAddress),
    unlock: &'static CStr,
) -> c_int {
    // SAFETY: the program's own call; the anchor lies in this frame or the wrapper's.
    unsafe {
        let mutex = Mutex::at(words[1]);
        record_release(release_of(words[1], mutex.is_contended()), unlock, from);
        let holder = if mutex.is_shared() { UNSEEN_WAKER } else { 0 };
        let awaited = Awaited { kind: CONDITION, object: words[0], holder };
        let Some(waiting) = begin_wait((name, from), &raw const words as usize, awaited) else {
            return real(words);
        };
        waiting.note_mutex(words[1]);
        let result = real(words);
        if result != 0 {
            waiting.note_mutex(0);
        }
        waiting.end();
        result
    }
}

export!(pthread_cond_wait, pthread_cond_timedwait, pthread_cond_clockwait => |words, from, real, name| {
    if !gil::has_part_at(words[0]) {
        return wait((real, words), (name, from), c"pthread_mutex_unlock");
    }
    if name == c"pthread_cond_timedwait" {
        gil::before_wait(words[0], from);
    }
    real(words)
});

export!(cnd_wait, cnd_timedwait =>
    |words, from, real, name| wait((real, words), (name, from), c"mtx_unlock"));

export!(pthread_cond_signal => |words, from, real, name| {
    if !gil::has_part_at(words[0]) {
        return releasing(real, (words[0], false), name, from);
    }
    gil::before_signal(words[0], from);
    real(words)
});

export!(pthread_cond_broadcast, cnd_signal, cnd_broadcast =>
    |words, from, real, name| releasing(real, (words[0], false), name, from));

export!(pthread_barrier_wait => |words, from, real, name| {
    let is_shared = layouts::is_barrier_shared(words[0]);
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
