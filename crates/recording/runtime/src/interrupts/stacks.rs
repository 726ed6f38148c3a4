//! The stack on which a sample arrives.
//!
//! The kernel puts some kilobytes of registers there, for which a coroutine or a nearly full stack
//! has no room. So a thread without an alternate signal stack is lent one, which the program does
//! not see. A sample must not interrupt a handler on a small stack of the program's either.

use core::ffi::c_int;
use core::ptr::{null, null_mut};
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use libc::{SA_ONSTACK, SS_DISABLE, stack_t};
use skewline_recorder::Thread;
use skewline_sys::arch::SIGNAL_FRAME_BYTES;
use skewline_sys::signal::{Blocked, bit};
use skewline_sys::syscall;

use super::{IS_INSTALLED, SIGNAL, adopt, can_set_actions, their_action, word};
use crate::real;

/// No program asks for this size, by which a lent stack is known, in a forked child too.
const LENT_BYTES: usize = Thread::SIGNAL_STACK_BYTES - 0x1b0;
/// A smaller stack may not hold a sample on top of a handler.
const ROOMY_BYTES: usize = 32 << 10;
const NONE: stack_t = stack_t { ss_sp: null_mut(), ss_flags: SS_DISABLE, ss_size: 0 };

static HAS_SMALL: AtomicBool = AtomicBool::new(false);
static HAS_TINY: AtomicBool = AtomicBool::new(false);
/// The signals to whose handlers' masks ours has been added.
static SHIELDED: AtomicU64 = AtomicU64::new(0);

/// What our own action gets.
pub(super) fn flag() -> c_int {
    if HAS_TINY.load(SeqCst) { 0 } else { SA_ONSTACK }
}

/// Sets the calling thread's stack, unless the program has given it one.
fn replace_lent(new: stack_t) {
    let mut old = NONE;
    // SAFETY: both are valid, and `new` is no stack or the calling thread's own.
    unsafe {
        let is_set = syscall!(libc::SYS_sigaltstack, &raw const new, &raw mut old).is_ok();
        if is_set && old.ss_flags & SS_DISABLE == 0 && old.ss_size != LENT_BYTES {
            let _ = syscall!(libc::SYS_sigaltstack, &raw const old, 0);
        }
    }
}

pub(super) fn lend(thread: &Thread) {
    replace_lent(stack_t { ss_sp: thread.signal_stack(), ss_flags: 0, ss_size: LENT_BYTES });
}

/// For a first thread that is not registered yet. It keeps this one.
pub fn lend_spare() {
    static mut SPARE: [u8; LENT_BYTES] = [0; LENT_BYTES];
    replace_lent(stack_t { ss_sp: (&raw mut SPARE).cast(), ss_flags: 0, ss_size: LENT_BYTES });
}

/// The stack goes on to another thread.
pub fn take_back(_blocked: &Blocked) {
    replace_lent(NONE);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaltstack(new: *const stack_t, old: *mut stack_t) -> c_int {
    // SAFETY: the program's own call, which has filled in `old` if it succeeds.
    unsafe {
        let given =
            new.as_ref().copied().filter(|_| IS_INSTALLED.load(SeqCst) && can_set_actions());
        let bytes = given.filter(|new| new.ss_flags & SS_DISABLE == 0).map(|new| new.ss_size);
        if bytes.is_some_and(|bytes| bytes < SIGNAL_FRAME_BYTES) && !HAS_TINY.swap(true, SeqCst) {
            adopt(their_action());
        }
        if bytes.is_some_and(|bytes| bytes < ROOMY_BYTES) && !HAS_SMALL.swap(true, SeqCst) {
            skewline_sys::keeping_errno(shield_all);
        }
        let result = real::sigaltstack(new, old);
        if result == 0 {
            if let Some(old) = old.as_mut().filter(|old| old.ss_size == LENT_BYTES) {
                *old = NONE;
            }
            if given.is_some() && bytes.is_none() {
                match Thread::registered() {
                    Some(thread) => lend(thread),
                    None if crate::deferral::is_deferred() => lend_spare(),
                    None => {}
                }
            }
        }
        result
    }
}

/// `action`, holding our signal back if it must.
fn shielded(mut action: libc::sigaction) -> Option<libc::sigaction> {
    let is_open = *word(&mut action.sa_mask) & bit(SIGNAL) == 0;
    *word(&mut action.sa_mask) |= bit(SIGNAL);
    (is_open && action.sa_flags & SA_ONSTACK != 0 && HAS_SMALL.load(SeqCst)).then_some(action)
}

/// For the handlers that came before the small stack.
fn shield_all() {
    for signal in (1..=64).filter(|&signal| signal != SIGNAL) {
        let (mut seen, mut replaced) = (their_action(), their_action());
        // SAFETY: the actions are valid, and the handler stays the same.
        unsafe {
            if real::__sigaction(signal, null(), &mut seen) == 0
                && let Some(new) = shielded(seen)
                && real::__sigaction(signal, &new, &mut replaced) == 0
            {
                if replaced.sa_sigaction == seen.sa_sigaction {
                    SHIELDED.fetch_or(bit(signal), SeqCst);
                } else {
                    // Another thread has just set this one.
                    real::__sigaction(signal, &replaced, null_mut());
                }
            }
        }
    }
}

/// `sigaction` for any signal but ours.
///
/// # Safety
/// As for `sigaction`.
pub(super) unsafe fn set_action(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the program's own call, which has filled in `old` if it succeeds.
    unsafe {
        if !HAS_SMALL.load(SeqCst) || !(1..=64).contains(&signal) {
            return real::sigaction(signal, new, old);
        }
        let changed = new.as_ref().copied().and_then(shielded);
        let result = real::sigaction(signal, changed.as_ref().map_or(new, |new| new), old);
        if result == 0 {
            let before = match changed {
                Some(_) => SHIELDED.fetch_or(bit(signal), SeqCst),
                None if new.is_null() => SHIELDED.load(SeqCst),
                None => SHIELDED.fetch_and(!bit(signal), SeqCst),
            };
            if let Some(old) = old.as_mut().filter(|_| before & bit(signal) != 0) {
                *word(&mut old.sa_mask) &= !bit(SIGNAL);
            }
        }
        result
    }
}
