//! What the runtime needs from the kernel and the processor.
//!
//! Everything here may be used in a signal handler unless it says otherwise: it does not allocate,
//! leaves `errno` alone, is no cancellation point and enters nobody's wrappers.

#![no_std]

pub mod arch;
pub mod clock;
mod exports;
pub mod file;
pub mod glibc;
pub mod jumps;
pub mod lock;
pub mod memory;
pub mod modules;
pub mod perf;
pub mod process;
pub mod seccomp;
pub mod signal;
pub mod symbol;
pub mod text;
pub mod traffic;
pub mod weak;

/// The reason that a system call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub i32);

pub type Result<T> = core::result::Result<T, Errno>;

/// Makes a system call with up to six arguments, unless a [`seccomp`] filter forbids it. Unsafe, like
/// the call itself.
#[macro_export]
macro_rules! syscall {
    ($number:expr $(, $argument:expr)* $(,)?) => {
        $crate::checked_syscall($number, &[$($argument as usize),*])
    };
}

/// # Safety
/// The arguments must be valid for the call.
#[doc(hidden)]
#[inline(always)]
pub unsafe fn checked_syscall(number: libc::c_long, given: &[usize]) -> Result<usize> {
    let arguments = core::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
    seccomp::check(number, &arguments)?;
    // SAFETY: the caller vouches for the arguments.
    match unsafe { arch::syscall(number, arguments) } {
        failure @ -4095..0 => Err(Errno(-failure as i32)),
        value => {
            traffic::note(number, value as usize);
            Ok(value as usize)
        }
    }
}

/// Runs `body`, which may call libc, and puts `errno` back as it was.
pub fn keeping_errno<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: libc gives each thread a valid place for `errno`.
    unsafe {
        let errno = libc::__errno_location();
        let saved = *errno;
        let result = body();
        *errno = saved;
        result
    }
}
