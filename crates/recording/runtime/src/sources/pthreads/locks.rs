//! Mutexes, read-write locks and spin locks.

use core::ffi::{CStr, c_int};

use skewline_format::threads::wait_kind::LOCK;
use skewline_recorder::Thread;
use skewline_sys::arch::ReturnAddress;
use skewline_sys::glibc;

use super::layouts::{self, Mutex};
use super::{Words, blocking, export, may_record, real_functions, releasing};

real_functions! {
    pthread_mutex_lock, pthread_mutex_timedlock, pthread_mutex_clocklock,
    pthread_mutex_trylock, pthread_mutex_unlock,
    pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock,
    pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock,
    pthread_rwlock_tryrdlock, pthread_rwlock_trywrlock, pthread_rwlock_unlock,
    pthread_spin_lock, pthread_spin_trylock, pthread_spin_unlock,
    mtx_lock, mtx_timedlock, mtx_trylock, mtx_unlock,
}

/// C11's result for a mutex that is taken.
const THRD_BUSY: c_int = 1;

unsafe fn await_mutex(
    call: (unsafe fn(Words) -> c_int, Words),
    site: (&'static CStr, ReturnAddress),
) -> c_int {
    // SAFETY: the program's own call.
    unsafe { blocking(call, site, (LOCK, Mutex::at(call.1[0]).owner())) }
}

/// The time limit is left for the real call to check, and a robust mutex that cannot be recovered
/// stays locked after a try. So for those the mutex is only looked at.
#[inline(never)]
unsafe fn lock_without_trying(
    (real, words): (unsafe fn(Words) -> c_int, Words),
    site: (&'static CStr, ReturnAddress),
) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        if Mutex::at(words[0]).is_free() { real(words) } else { await_mutex((real, words), site) }
    }
}

/// Without libpthread, an old glibc has `pthread_mutex_lock` and not the function that tries.
#[cold]
fn can_try() -> bool {
    (glibc::has_libpthread() || Thread::has_had_others())
        && real::pthread_mutex_trylock::NEXT.address() != 0
}

export!(pthread_mutex_lock => |words, from, real, name| {
    if !may_record() || real::pthread_mutex_trylock::NEXT.known_address() == 0 && !can_try() {
        return real(words);
    }
    if Mutex::at(words[0]).is_robust() {
        return lock_without_trying((real, words), (name, from));
    }
    match real::pthread_mutex_trylock(words) {
        libc::EBUSY => await_mutex((real, words), (name, from)),
        result => result,
    }
});

export!(mtx_lock => |words, from, real, name| match real::mtx_trylock(words) {
    THRD_BUSY => await_mutex((real, words), (name, from)),
    result => result,
});

export!(pthread_mutex_timedlock, pthread_mutex_clocklock, mtx_timedlock =>
    |words, from, real, name| lock_without_trying((real, words), (name, from)));

export!(pthread_mutex_unlock, mtx_unlock => |words, from, real, name| {
    releasing(real, (words[0], Mutex::at(words[0]).is_contended()), name, from)
});

export!(pthread_spin_lock => |words, from, real, name| match real::pthread_spin_trylock(words) {
    libc::EBUSY => blocking((real, words), (name, from), (LOCK, 0)),
    result => result,
});

#[inline(always)]
unsafe fn lock_rwlock(
    [attempt, real]: [unsafe fn(Words) -> c_int; 2],
    words: Words,
    name: &'static CStr,
    from: ReturnAddress,
) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        match attempt(words) {
            libc::EBUSY => {
                blocking((real, words), (name, from), (LOCK, layouts::rwlock_writer(words[0])))
            }
            result => result,
        }
    }
}

export!(pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock =>
    |words, from, real, name| lock_rwlock([real::pthread_rwlock_tryrdlock, real], words, name, from));

export!(pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock =>
    |words, from, real, name| lock_rwlock([real::pthread_rwlock_trywrlock, real], words, name, from));

export!(pthread_rwlock_unlock, pthread_spin_unlock =>
    |words, from, real, name| releasing(real, (words[0], false), name, from));
