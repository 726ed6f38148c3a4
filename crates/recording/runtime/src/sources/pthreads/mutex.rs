//! What glibc's mutex shows of itself. Its layout is part of the binary interface, and is only read.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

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
