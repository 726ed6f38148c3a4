//! Mutexes and read-write locks.

use core::ffi::{CStr, c_int};

use skewline_format::threads::wait_kind::LOCK;
use skewline_sys::arch::ReturnAddress;

use super::mutex::Mutex;
use super::{Words, blocking, export, real_functions, releasing};

real_functions! {
    pthread_mutex_lock, pthread_mutex_timedlock, pthread_mutex_clocklock,
    pthread_mutex_trylock, pthread_mutex_unlock,
    pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock,
    pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock,
    pthread_rwlock_tryrdlock, pthread_rwlock_trywrlock, pthread_rwlock_unlock,
}

/// The index of a 32-bit word.
const RWLOCK_WRITER: usize = 6;

pub(super) fn real_lock_and_unlock() -> [usize; 2] {
    [real::pthread_mutex_lock::address(), real::pthread_mutex_unlock::address()]
}

/// The time limit is left for the real call to check, and a robust mutex that cannot be recovered
/// stays locked after a try. So for those the mutex is only looked at.
#[inline(never)]
unsafe fn lock_mutex(
    (real, words): (unsafe fn(Words) -> c_int, Words),
    (name, from): (&'static CStr, ReturnAddress),
    may_try: bool,
) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        let mutex = Mutex::at(words[0]);
        if may_try && !mutex.is_robust() {
            let result = real::pthread_mutex_trylock(words);
            if result != libc::EBUSY {
                return result;
            }
        } else if mutex.is_free() {
            return real(words);
        }
        blocking((real, words), (name, from), (LOCK, mutex.owner()))
    }
}

export!(pthread_mutex_lock => |words, from, real, name| {
    if Mutex::at(words[0]).take_quickly() { 0 } else { lock_mutex((real, words), (name, from), true) }
});

export!(pthread_mutex_timedlock, pthread_mutex_clocklock =>
    |words, from, real, name| lock_mutex((real, words), (name, from), false));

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
            libc::EBUSY => blocking(
                (real, words),
                (name, from),
                (LOCK, (words[0] as *const u32).add(RWLOCK_WRITER).read_volatile()),
            ),
            result => result,
        }
    }
}

export!(pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock =>
    |words, from, real, name| lock_rwlock([real::pthread_rwlock_tryrdlock, real], words, name, from));

export!(pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock =>
    |words, from, real, name| lock_rwlock([real::pthread_rwlock_trywrlock, real], words, name, from));

export!(pthread_mutex_unlock, pthread_rwlock_unlock =>
    |words, from, real, name| releasing(real, words[0], name, from));
