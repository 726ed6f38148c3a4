//! The calling thread's signal mask.

use core::marker::PhantomData;

use crate::syscall;

/// A set of signals in the kernel's form.
pub const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

/// Changes the mask as `sigprocmask` does and returns the old one.
pub fn change_mask(how: i32, signals: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: both sets have the size that is passed.
    let _ = unsafe { syscall!(libc::SYS_rt_sigprocmask, how, &raw const signals, &raw mut old, 8) };
    old
}

/// The blocked signals that wait for the calling thread or its process.
pub fn pending() -> u64 {
    let mut signals = 0u64;
    // SAFETY: the set has the size that is passed.
    let _ = unsafe { syscall!(libc::SYS_rt_sigpending, &raw mut signals, 8) };
    signals
}

/// The `SA_` flags of a signal's action, if that is a handler.
pub fn handler_flags(signal: i32) -> Option<i32> {
    let mut action = [0usize; 4];
    // SAFETY: the words are the kernel's `sigaction`, and nothing is changed.
    unsafe { syscall!(libc::SYS_rt_sigaction, signal, 0, action.as_mut_ptr(), 8) }.ok()?;
    let [handler, flags, ..] = action;
    (!matches!(handler, libc::SIG_DFL | libc::SIG_IGN)).then_some(flags as i32)
}

/// Proof that no handler can run on this thread, nor can it be cancelled.
pub struct Blocked {
    restore: Option<u64>,
    same_thread: PhantomData<*const ()>,
}

impl Blocked {
    /// Blocks every signal until the value is dropped.
    pub fn all() -> Blocked {
        Blocked {
            restore: Some(change_mask(libc::SIG_SETMASK, u64::MAX)),
            same_thread: PhantomData,
        }
    }

    /// # Safety
    /// Every signal stays blocked while the value lives, as in a handler with a full mask.
    pub unsafe fn already() -> Blocked {
        Blocked { restore: None, same_thread: PhantomData }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        if let Some(mask) = self.restore {
            change_mask(libc::SIG_SETMASK, mask);
        }
    }
}
