//! The insides of glibc's mutex, whose layout is part of its binary interface.
//!
//! Passing a call on costs as much as taking a free mutex does. So a plain one is taken here, once
//! a trial has shown that the function behind ours is glibc's and does just the same.

use core::sync::atomic::Ordering::{Acquire, Relaxed};
use core::sync::atomic::{AtomicBool, AtomicU32};

use skewline_recorder::Thread;
use skewline_sys::{process, symbol};

use super::call;

const PLAIN: u32 = 0;
const ROBUST: u32 = 16;

static IS_KNOWN_PROTOCOL: AtomicBool = AtomicBool::new(false);

#[repr(C)]
pub(super) struct Mutex {
    state: AtomicU32,
    depth: AtomicU32,
    owner: AtomicU32,
    users: AtomicU32,
    kind: AtomicU32,
}

pub(super) fn check_protocol([lock, unlock]: [usize; 2]) {
    let mut words = [0u32; size_of::<libc::pthread_mutex_t>() / 4];
    let mut after = |function| {
        // SAFETY: zeros are a free mutex, and these are the functions that lock and unlock one.
        unsafe { call(function, [words.as_mut_ptr() as usize, 0, 0, 0]) };
        words
    };
    let is_known = symbol::is_beside(lock, c"gnu_get_libc_version") && {
        let (locked, unlocked) = (after(lock), after(unlock));
        locked[..4] == [1, 0, process::tid(), 1]
            && locked[4..].iter().chain(&unlocked).all(|&word| word == 0)
    };
    IS_KNOWN_PROTOCOL.store(is_known, Relaxed);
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

    pub(super) fn is_robust(&self) -> bool {
        self.kind.load(Relaxed) & ROBUST != 0
    }

    /// The kernel's id of the thread that has it, or 0.
    pub(super) fn owner(&self) -> u32 {
        self.owner.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn take_quickly(&self) -> bool {
        unsafe extern "C" {
            static __libc_single_threaded: core::sync::atomic::AtomicU8;
        }
        let is_plain = self.kind.load(Relaxed) == PLAIN && IS_KNOWN_PROTOCOL.load(Relaxed);
        let Some(thread) = Thread::registered_quickly().filter(|_| is_plain) else { return false };
        // SAFETY: libc's flag may always be read.
        if unsafe { __libc_single_threaded.load(Relaxed) } != 0 && self.is_free() {
            self.state.store(1, Relaxed);
        } else if self.state.compare_exchange(0, 1, Acquire, Relaxed).is_err() {
            return false;
        }
        self.owner.store(thread.tid(), Relaxed);
        self.users.store(self.users.load(Relaxed).wrapping_add(1), Relaxed);
        true
    }
}
