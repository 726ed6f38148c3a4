//! The program's signal masks.
//!
//! A mask that blocks everything leaves our signal open, or thread pools would never be sampled.
//! Where the program really blocks it, the thread's clocks are stopped. A signal of ours would
//! otherwise be pending there, for `signalfd` to read, and would swallow the program's next one.

use core::ffi::c_int;
use core::sync::atomic::Ordering::SeqCst;

use libc::sigset_t;
use skewline_recorder::Thread;
use skewline_sys::signal::{Blocked, bit, change_mask};

use super::{IS_INSTALLED, SIGNAL, has_their_handler, pending, word};
use crate::real;

/// Whether a mask blocks everything rather than chosen signals, and ours can be left out of it.
pub(super) fn is_blanket(mask: u64) -> bool {
    const RARE: u64 =
        bit(libc::SIGWINCH) | bit(libc::SIGXCPU) | bit(libc::SIGVTALRM) | bit(libc::SIGPWR);
    mask & RARE == RARE && IS_INSTALLED.load(SeqCst) && !has_their_handler()
}

/// For a thread that has just started, with the mask of the one that made it.
pub fn start_thread() {
    let mask = change_mask(libc::SIG_BLOCK, 0);
    match mask & bit(SIGNAL) {
        0 => {}
        _ if is_blanket(mask) => _ = change_mask(libc::SIG_UNBLOCK, bit(SIGNAL)),
        // Go's threads start like this, and then open the signal without libc.
        _ if has_their_handler() && !pending::has_signalfd() => {}
        _ => set_sampling(false),
    }
}

/// Starts or stops the calling thread's clocks.
#[cold]
pub(super) fn set_sampling(is_on: bool) {
    // The alarm of a deferred recording is a clock too.
    if !is_on {
        crate::deferral::cut_short();
    }
    // The child of a `vfork` has a mask of its own, and no clocks.
    if let Some(thread) = Thread::registered().filter(|thread| thread.process.is_caller()) {
        let blocked = Blocked::all();
        thread.process.sources().for_each(|source| source.set_sampling(thread, is_on, &blocked));
        if !is_on {
            pending::discard_ours();
        }
    }
}

/// # Safety
/// As for `sigprocmask`, which `real` is or is like.
unsafe fn set_mask(
    real: unsafe fn(c_int, *const sigset_t, *mut sigset_t) -> c_int,
    how: c_int,
    new: *const sigset_t,
    old: *mut sigset_t,
) -> c_int {
    // SAFETY: the program's own call, which has filled in `old` if it succeeds.
    unsafe {
        if !IS_INSTALLED.load(SeqCst) {
            return real(how, new, old);
        }
        let (mut new, mut own) = (new.as_ref().copied(), core::mem::zeroed());
        let old = if old.is_null() { &raw mut own } else { old };
        if let Some(mask) = new.as_mut().map(word)
            && how != libc::SIG_UNBLOCK
            && is_blanket(*mask)
        {
            *mask &= !bit(SIGNAL);
        }
        let result = real(how, new.as_ref().map_or(core::ptr::null(), |new| new), old);
        if result != 0 {
            return result;
        }
        let before = word(&mut *old);
        if let Some(&mut given) = new.as_mut().map(word) {
            let after = match how {
                libc::SIG_BLOCK => *before | given,
                libc::SIG_UNBLOCK => *before & !given,
                _ => given,
            };
            if (*before ^ after) & bit(SIGNAL) != 0 {
                set_sampling(after & bit(SIGNAL) == 0);
            }
            if !is_blanket(after) {
                pending::release();
            }
        }
        if is_blanket(*before) {
            *before |= bit(SIGNAL);
        }
        0
    }
}

macro_rules! set_mask {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
            // SAFETY: the program's own call.
            unsafe { set_mask(real::$name, how, new, old) }
        }
    )*};
}

set_mask!(sigprocmask, pthread_sigmask);
