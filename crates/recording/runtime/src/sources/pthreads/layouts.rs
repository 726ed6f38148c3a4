//! What glibc's locks show of themselves. Their layouts are private, so they are checked, and only read.

use core::ffi::CStr;
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use skewline_sys::{glibc, process, symbol};

/// Bits of `kind`.
const ROBUST: u32 = 16;
const SHARED: u32 = 128;

/// POSIX's and C11's are the same.
#[repr(C)]
pub(super) struct Mutex {
    state: AtomicU32,
    depth: AtomicU32,
    owner: AtomicU32,
    users: AtomicU32,
    kind: AtomicU32,
}

impl Mutex {
    /// # Safety
    /// The program has passed `address` as a mutex.
    #[inline(always)]
    pub(super) unsafe fn at<'a>(address: usize) -> &'a Mutex {
        // SAFETY: see above.
        unsafe { &*(address as *const Mutex) }
    }

    pub(super) fn is_free(&self) -> bool {
        self.state.load(Relaxed) == 0
    }

    /// Whether a thread may be asleep on it. One that takes it again after a condition does so
    /// inside libc, and shows in no other way.
    #[inline(always)]
    pub(super) fn is_contended(&self) -> bool {
        let state = self.state.load(Relaxed);
        state == 2 || state & libc::FUTEX_WAITERS != 0
    }

    #[inline(always)]
    pub(super) fn is_robust(&self) -> bool {
        self.kind.load(Relaxed) & ROBUST != 0
    }

    /// Whether other processes may use it.
    pub(super) fn is_shared(&self) -> bool {
        self.kind.load(Relaxed) & SHARED != 0
    }

    /// The kernel's id of the thread that has it, or 0.
    pub(super) fn owner(&self) -> u32 {
        self.owner.load(Relaxed)
    }
}

/// # Safety
/// The object has so many 32-bit words.
unsafe fn word(object: usize, index: usize) -> u32 {
    // SAFETY: see above.
    unsafe { (object as *const u32).add(index).read_volatile() }
}

/// The kernel's id of the thread that has a read-write lock for writing, or 0.
pub(super) unsafe fn rwlock_writer(lock: usize) -> u32 {
    // SAFETY: the caller passes such a lock.
    unsafe { word(lock, 6) }
}

pub(super) unsafe fn is_barrier_shared(barrier: usize) -> bool {
    // SAFETY: the caller passes a barrier.
    unsafe { word(barrier, 3) != 0 }
}

pub(super) unsafe fn is_semaphore_shared(semaphore: usize) -> bool {
    // SAFETY: the caller passes a semaphore.
    unsafe { word(semaphore, 2) != 0 }
}

/// The versions that have a libpthread of their own have these layouts, and no longer change.
pub(super) fn check() -> Result<(), &'static str> {
    static HAS_PASSED: AtomicBool = AtomicBool::new(false);
    if !HAS_PASSED.load(Relaxed) && glibc::is_merged() && try_out() != Some(true) {
        return Err("this C library lays its locks out in an unknown way");
    }
    HAS_PASSED.store(true, Relaxed);
    Ok(())
}

/// Makes one object of each kind. It calls libc itself, since a sanitizer may not be ready.
fn try_out() -> Option<bool> {
    let mut room = [[0u64; 8]; 9];
    let [
        mutex,
        rwlock,
        marked,
        attributes,
        barrier,
        shared_barrier,
        sharing,
        semaphore,
        shared_semaphore,
    ] = room.each_mut().map(|it| it.as_mut_ptr() as usize);
    let (tid, shared) = (process::tid(), libc::PTHREAD_PROCESS_SHARED as usize);
    let calls: [(&CStr, [usize; 3]); _] = [
        (c"pthread_mutex_trylock", [mutex, 0, 0]),
        (c"pthread_rwlock_trywrlock", [rwlock, 0, 0]),
        (c"pthread_mutexattr_setrobust", [attributes, libc::PTHREAD_MUTEX_ROBUST as usize, 0]),
        (c"pthread_mutexattr_setpshared", [attributes, shared, 0]),
        (c"pthread_mutex_init", [marked, attributes, 0]),
        (c"pthread_barrier_init", [barrier, 0, 2]),
        (c"pthread_barrierattr_setpshared", [sharing, shared, 0]),
        (c"pthread_barrier_init", [shared_barrier, sharing, 2]),
        (c"sem_init", [semaphore, 0, 1]),
        (c"sem_init", [shared_semaphore, shared, 1]),
    ];
    // SAFETY: zeros are a fresh lock or fresh attributes, and each object has room enough.
    unsafe {
        for (name, [first, second, third]) in calls {
            super::call(symbol::lookup_in_libc(name)?, [first, second, third, 0]);
        }
        let (plain, marked) = (Mutex::at(mutex), Mutex::at(marked));
        let kinds = [plain, marked].map(|it| [it.is_robust(), it.is_shared()]);
        Some(
            (plain.state.load(Relaxed), plain.owner(), rwlock_writer(rwlock)) == (1, tid, tid)
                && kinds == [[false; 2], [true; 2]]
                && [barrier, shared_barrier].map(|it| is_barrier_shared(it)) == [false, true]
                && [semaphore, shared_semaphore].map(|it| is_semaphore_shared(it)) == [false, true],
        )
    }
}
