//! Mutexes and read-write locks. The words that are read here are part of glibc's binary interface.

use core::ffi::{CStr, c_int};

use skewline_format::threads::wait_kind::LOCK;
use skewline_sys::arch::ReturnAddress;

use super::{Words, blocking, export, real_functions, releasing};

real_functions! {
    pthread_mutex_lock, pthread_mutex_timedlock, pthread_mutex_clocklock,
    pthread_mutex_trylock, pthread_mutex_unlock,
    pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock,
    pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock,
    pthread_rwlock_tryrdlock, pthread_rwlock_trywrlock, pthread_rwlock_unlock,
}

/// Indices of 32-bit words.
const MUTEX_STATE: usize = 0;
const MUTEX_OWNER: usize = 2;
const MUTEX_KIND: usize = 4;
const RWLOCK_WRITER: usize = 6;
const ROBUST: u32 = 16;

#[inline(always)]
unsafe fn word(lock: usize, index: usize) -> u32 {
    // SAFETY: the program has passed this lock.
    unsafe { (lock as *const u32).add(index).read_volatile() }
}

unsafe extern "C" {
    static __libc_single_threaded: u8;
}

/// Trying a mutex takes an atomic instruction, which locking spares a lone thread. And a robust
/// one that cannot be recovered stays locked after a try. So these are only looked at.
#[inline(always)]
unsafe fn is_only_looked_at(mutex: usize) -> bool {
    // SAFETY: the program has passed this mutex, and libc's flag may always be read.
    unsafe { __libc_single_threaded != 0 || word(mutex, MUTEX_KIND) & ROBUST != 0 }
}

#[inline(always)]
unsafe fn lock_mutex(
    real: unsafe fn(Words) -> c_int,
    words: Words,
    name: &'static CStr,
    from: ReturnAddress,
) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        if is_only_looked_at(words[0]) {
            if word(words[0], MUTEX_STATE) == 0 {
                return real(words);
            }
        } else {
            let result = real::pthread_mutex_trylock(words);
            if result != libc::EBUSY {
                return result;
            }
        }
        blocking((real, words), (name, from), (LOCK, word(words[0], MUTEX_OWNER)))
    }
}

export!(pthread_mutex_lock => |words, from, real, name| lock_mutex(real, [words[0], 0, 0, 0], name, from));

// The time limit is left for the real call to check, so a lock is looked at and not tried.
export!(pthread_mutex_timedlock, pthread_mutex_clocklock => |words, from, real, name| {
    match word(words[0], MUTEX_STATE) {
        0 => real(words),
        _ => blocking((real, words), (name, from), (LOCK, word(words[0], MUTEX_OWNER))),
    }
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
                blocking((real, words), (name, from), (LOCK, word(words[0], RWLOCK_WRITER)))
            }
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
