//! Keeping a hardware counter's signal from cutting a sleep short.
//!
//! A counter that overflows in user mode may interrupt a little later, when the thread has just entered
//! the kernel. A call that the kernel does not restart would then fail with `EINTR`, so the signal is
//! blocked around it. The kernel's own remedy, `sigtrap`, would take SIGTRAP from the program and its
//! debugger, kills a process that has lost the handler, and is absent before Linux 5.13.
//!
//! No frame here may need cleaning up: a thread that is cancelled in its sleep unwinds through it.

use core::ffi::c_int;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libc::sigset_t;
use skewline_sys::signal::bit;

use super::waits::with_signal_blocked;
use super::{SIGNAL, has_their_handler, word};

static IS_POSSIBLE: AtomicBool = AtomicBool::new(false);

/// Call this if a counter is to be sampled.
pub fn expect() {
    IS_POSSIBLE.store(true, Relaxed)
}

/// A program that handles the signal itself must be woken by it.
#[inline(always)]
fn is_kept_out() -> bool {
    IS_POSSIBLE.load(Relaxed) && !has_their_handler()
}

/// Makes a call that sleeps.
#[inline(always)]
pub fn undisturbed<T>(call: impl FnOnce() -> T) -> T {
    #[cold]
    #[inline(never)]
    fn blocked<T>(call: impl FnOnce() -> T) -> T {
        with_signal_blocked(call)
    }
    if is_kept_out() { blocked(call) } else { call() }
}

/// The same for a call that is given a mask to sleep with.
///
/// # Safety
/// `mask` is null or a set.
#[inline(always)]
pub unsafe fn undisturbed_with<T>(
    mask: *const sigset_t,
    call: impl FnOnce(*const sigset_t) -> T,
) -> T {
    if mask.is_null() || !is_kept_out() {
        return undisturbed(|| call(mask));
    }
    // SAFETY: see above.
    let mut own = unsafe { *mask };
    *word(&mut own) |= bit(SIGNAL);
    call(&own)
}

/// The calls that no source wraps, each with the place of its mask if it has one. All their arguments are words.
macro_rules! also {
    ($($name:ident $mask:expr),*) => {$(
        const _: () = {
            static NEXT: skewline_sys::symbol::Next = skewline_sys::symbol::Next::new(concat!(stringify!($name), "\0"));

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_int {
                // SAFETY: the program's own call.
                unsafe { pass_on(NEXT.address(), [a, b, c, d, e, f], $mask) }
            }
        };
    )*};
}

/// # Safety
/// These are the program's own arguments for that function, which ignores any beyond its own.
unsafe fn pass_on(real: usize, mut words: [usize; 6], place: Option<usize>) -> c_int {
    type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> c_int;
    let mask = place.map_or(0, |place| words[place]) as *const sigset_t;
    // SAFETY: see above.
    unsafe {
        undisturbed_with(mask, |mask| {
            place.inspect(|&place| words[place] = mask as usize);
            let [a, b, c, d, e, f] = words;
            core::mem::transmute::<usize, Function>(real)(a, b, c, d, e, f)
        })
    }
}

also!(
    pause None, thrd_sleep None, semop None, semtimedop None, __poll_chk None,
    __ppoll_chk Some(3), pselect Some(5), epoll_pwait Some(4), epoll_pwait2 Some(4)
);
