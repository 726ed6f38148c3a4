//! The calls by which a program takes signals without a handler. They never give it one of ours.
//!
//! No frame here may need cleaning up: a thread that is cancelled in its wait unwinds through it.

use core::ffi::{c_int, c_long};
use core::mem::zeroed;
use core::ptr::{null, null_mut};
use core::sync::atomic::Ordering::SeqCst;

use libc::{siginfo_t, sigset_t, timespec};
use skewline_sys::clock;
use skewline_sys::signal::{bit, change_mask};

use super::{IS_INSTALLED, SIGNAL, has_their_handler, is_ours, masks, pending, word};
use crate::real;

/// # Safety
/// `set` is null or a set. The kernel's own are one word.
unsafe fn has_our_signal(set: *const sigset_t) -> bool {
    // SAFETY: see above.
    let set = unsafe { set.cast::<u64>().as_ref() };
    IS_INSTALLED.load(SeqCst) && set.is_some_and(|set| set & bit(SIGNAL) != 0)
}

pub(super) fn with_signal_blocked<T>(body: impl FnOnce() -> T) -> T {
    let was_open = change_mask(libc::SIG_BLOCK, bit(SIGNAL)) & bit(SIGNAL) == 0;
    let result = body();
    if was_open {
        change_mask(libc::SIG_UNBLOCK, bit(SIGNAL));
    }
    result
}

/// Passes on a `sigtimedwait`, which `call` makes with the place and the timeout that it is given.
///
/// # Safety
/// As for `sigtimedwait`.
pub unsafe fn wait(
    set: *const sigset_t,
    info: *mut siginfo_t,
    timeout: *const timespec,
    call: impl Fn(*mut siginfo_t, *const timespec) -> c_long,
) -> c_long {
    // SAFETY: the program's own call.
    unsafe {
        if !has_our_signal(set) {
            return call(info, timeout);
        }
        let (mut taken, timeout) = (zeroed(), timeout.as_ref().copied());
        // Otherwise the handler could take the signal that is to wake this thread.
        let result = with_signal_blocked(|| {
            pending::while_waiting(|| take_theirs(&mut taken, timeout, call))
        });
        if result > 0 && !info.is_null() {
            info.write(taken);
        }
        result
    }
}

fn take_theirs(
    info: &mut siginfo_t,
    timeout: Option<timespec>,
    call: impl Fn(*mut siginfo_t, *const timespec) -> c_long,
) -> c_long {
    const SECOND_NS: i128 = 1_000_000_000;
    let now_ns = || i128::from(clock::read_ns(libc::CLOCK_MONOTONIC));
    let end_ns = timeout
        .map(|time| i128::from(time.tv_sec) * SECOND_NS + i128::from(time.tv_nsec))
        .filter(|&timeout_ns| timeout_ns > 0)
        .map(|timeout_ns| now_ns() + timeout_ns);
    let mut left = timeout;
    loop {
        if let Some(kept) = pending::take() {
            *info = kept;
            return SIGNAL.into();
        }
        let result = call(info, left.as_ref().map_or(null(), |left| left));
        if result != SIGNAL.into() || !is_ours(info) {
            return result;
        }
        if let Some(ns) = end_ns.map(|end_ns| (end_ns - now_ns()).max(0)) {
            left = Some(timespec { tv_sec: (ns / SECOND_NS) as _, tv_nsec: (ns % SECOND_NS) as _ });
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigtimedwait(
    set: *const sigset_t,
    info: *mut siginfo_t,
    timeout: *const timespec,
) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        let call = |info, timeout| real::sigtimedwait(set, info, timeout).into();
        let result = wait(set, info, timeout, call) as c_int;
        // libc does the same with the signals that it takes itself.
        if result == SIGNAL && !info.is_null() && (*info).si_code == libc::SI_TKILL {
            (*info).si_code = libc::SI_USER;
        }
        result
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigwaitinfo(set: *const sigset_t, info: *mut siginfo_t) -> c_int {
    // SAFETY: the program's own call.
    unsafe { sigtimedwait(set, info, null()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigwait(set: *const sigset_t, signal: *mut c_int) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        if !has_our_signal(set) {
            return real::sigwait(set, signal);
        }
        loop {
            match (sigtimedwait(set, null_mut(), null()), *libc::__errno_location()) {
                (-1, libc::EINTR) => {}
                (-1, errno) => return errno,
                (taken, _) => {
                    signal.write(taken);
                    return 0;
                }
            }
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigpending(set: *mut sigset_t) -> c_int {
    // SAFETY: the program's own call, which has filled in the set if it succeeds.
    unsafe {
        let mut result = real::sigpending(set);
        // The signal may have been blocked where we could not see it, as for a handler.
        if result == 0 && has_our_signal(set) {
            pending::discard_ours();
            result = real::sigpending(set);
        }
        if result == 0 && pending::exists() {
            *word(&mut *set) |= bit(SIGNAL);
        }
        result
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigsuspend(mask: *const sigset_t) -> c_int {
    // SAFETY: the program's own call.
    unsafe {
        match mask.as_ref().copied().filter(|_| IS_INSTALLED.load(SeqCst)) {
            // Alone, the signal would be ignored, and would not end the wait.
            Some(mut mask) if !has_their_handler() => {
                *word(&mut mask) |= bit(SIGNAL);
                real::sigsuspend(&mask)
            }
            Some(_) if !has_our_signal(mask) => with_signal_blocked(|| {
                pending::discard_ours();
                pending::release();
                real::sigsuspend(mask)
            }),
            _ => real::sigsuspend(mask),
        }
    }
}

/// Passes on a `signalfd`, which `call` makes.
///
/// # Safety
/// `set` is that of the call.
pub unsafe fn opening_signalfd(set: *const sigset_t, call: impl FnOnce() -> c_long) -> c_long {
    let result = call();
    // SAFETY: the kernel has just read the set.
    if result >= 0 && unsafe { has_our_signal(set) } {
        // The signal may have been blocked where we could not see it.
        if change_mask(libc::SIG_BLOCK, 0) & bit(SIGNAL) != 0 {
            masks::set_sampling(false);
        }
        pending::note_signalfd();
    }
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn signalfd(descriptor: c_int, set: *const sigset_t, flags: c_int) -> c_int {
    // SAFETY: the program's own call.
    unsafe { opening_signalfd(set, || real::signalfd(descriptor, set, flags).into()) as c_int }
}
