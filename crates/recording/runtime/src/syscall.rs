//! libc's `syscall`, by which programs make the calls that have no function of their own.

use core::ffi::c_long;

use skewline_sys::arch::Caller;

use crate::interrupts::waits;
use crate::{follow, real, sandbox, sources};

// Any other system call is a jump, since it may make a child that shares the stack.
skewline_sys::export_observed!(syscall => before_syscall);

extern "C" fn before_syscall(_: Caller, second: usize, number: c_long) -> usize {
    match number {
        libc::SYS_execve
        | libc::SYS_execveat
        | libc::SYS_seccomp
        | libc::SYS_prctl
        | libc::SYS_rt_sigtimedwait
        | libc::SYS_signalfd4 => watched as *const () as usize,
        libc::SYS_clone | libc::SYS_clone3 => {
            crate::deferral::cut_short();
            real::next::syscall.address()
        }
        _ => {
            sources::futex_wrapper(number, second).unwrap_or_else(|| real::next::syscall.address())
        }
    }
}

unsafe extern "C" fn watched(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
) -> c_long {
    // SAFETY: the program's own call. None of these has a sixth argument.
    unsafe {
        let call = || real::syscall(number, a, b, c, d, e);
        match number {
            libc::SYS_execve => follow::execve(a as _, b as _, c as _).into(),
            libc::SYS_execveat => follow::execveat(a as _, b as _, c as _, d as _, e as _).into(),
            libc::SYS_seccomp => sandbox::seccomp([a, b, c], call),
            libc::SYS_prctl => sandbox::prctl(a as i32, [b, c], call),
            libc::SYS_signalfd4 => waits::opening_signalfd(b as *const _, call),
            _ => waits::wait(a as *const _, b as *mut _, c as *const _, |info, timeout| {
                real::syscall(number, a, info as usize, timeout as usize, d, e)
            }),
        }
    }
}
