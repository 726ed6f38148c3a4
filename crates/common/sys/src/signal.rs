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
