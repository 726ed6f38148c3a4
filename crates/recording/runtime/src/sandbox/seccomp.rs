//! Getting ready for a seccomp filter that the program is about to install. Afterwards, it may be
//! too late even to stop the sampler.

use core::ffi::c_long;

use skewline_format::obstacle;
use skewline_recorder::Process;
use skewline_sys::seccomp::{self, Filters};
use skewline_sys::signal::Blocked;
use skewline_sys::{Errno, clock, memory};

use crate::interrupts;

/// Stands for any address among the arguments.
const ADDRESS: usize = 0x7f00_0000_1000;
const READ_ONLY: usize = (libc::O_RDONLY | libc::O_CLOEXEC) as usize;
/// The first asks whether memory can be read.
const MASK_CHANGES: [[usize; 4]; 2] =
    [[usize::MAX, ADDRESS, 0, 8], [libc::SIG_SETMASK as usize, ADDRESS, ADDRESS, 8]];

/// The name of a call without which nothing can be recorded, if `filters` forbid one. The failure of
/// any other call is handled where it is made.
pub(super) fn lacking_call(filters: &Filters) -> Option<&'static str> {
    let thread_clock = clock::CpuClock::Exact.of(0) as usize;
    let needed: [(&str, c_long, &[usize]); 6] = [
        ("rt_sigreturn", libc::SYS_rt_sigreturn, &[]),
        ("rt_sigprocmask", libc::SYS_rt_sigprocmask, &MASK_CHANGES[0]),
        ("rt_sigprocmask", libc::SYS_rt_sigprocmask, &MASK_CHANGES[1]),
        ("clock_gettime", libc::SYS_clock_gettime, &[libc::CLOCK_MONOTONIC as usize, ADDRESS]),
        ("clock_gettime", libc::SYS_clock_gettime, &[thread_clock, ADDRESS]),
        ("getpid", libc::SYS_getpid, &[]),
    ];
    let lacking = needed.into_iter().find(|(_, number, words)| !filters.allow(*number, words));
    lacking
        .map(|(name, ..)| name)
        .or_else(|| (clock::is_guarded() && !super::tsc::can_guard(filters)).then_some("prctl"))
}

pub(super) fn enter_strict_mode(call: impl FnOnce() -> c_long) -> c_long {
    install(Filters::strict(), false, call)
}

/// # Safety
/// `program` is what the program passes for a `sock_fprog`.
pub(super) unsafe fn add_filter(
    program: usize,
    flags: usize,
    call: impl FnOnce() -> c_long,
) -> c_long {
    let is_for_all_threads = flags & libc::SECCOMP_FILTER_FLAG_TSYNC as usize != 0;
    // SAFETY: see above.
    match unsafe { instructions_at(program) } {
        Some(program) => install(Filters::with_program(program), is_for_all_threads, call),
        None => call(),
    }
}

/// `None` if the kernel will refuse them. Programs pass null to ask which flags it knows.
unsafe fn instructions_at<'a>(address: usize) -> Option<&'a [libc::sock_filter]> {
    const MAX_INSTRUCTIONS: usize = 4096;
    let can_check = seccomp::allows(libc::SYS_rt_sigprocmask, &MASK_CHANGES[0]);
    let is_readable = |start: usize, bytes: usize| {
        let mut words = (start..start.saturating_add(bytes)).step_by(8);
        start != 0
            && (!can_check
                || [words.next(), words.next_back()].into_iter().flatten().all(memory::is_readable))
    };
    // SAFETY: both ends of each part are readable, and the kernel is about to read all of it.
    unsafe {
        let program = is_readable(address, size_of::<libc::sock_fprog>())
            .then(|| (address as *const libc::sock_fprog).read_unaligned())?;
        let length = usize::from(program.len);
        ((1..=MAX_INSTRUCTIONS).contains(&length)
            && is_readable(program.filter as usize, length * size_of::<libc::sock_filter>()))
        .then(|| core::slice::from_raw_parts(program.filter.cast_const(), length))
    }
}

fn install(
    filters: &'static Filters,
    is_for_all_threads: bool,
    call: impl FnOnce() -> c_long,
) -> c_long {
    match (Process::current(), lacking_call(filters)) {
        (Some(process), Some(name)) => stop(process, name),
        (Some(process), None) => provide(process, filters),
        (None, _) => {}
    }
    if !filters.allow(libc::SYS_rt_sigreturn, &[]) {
        interrupts::withdraw();
    }
    filters.install(is_for_all_threads, call)
}

/// Does now what `filters` will forbid, so that recording can go on for a while without files.
fn provide(process: &Process, filters: &Filters) {
    let allow_on_file = |number| filters.allow(number, &[usize::MAX]);
    if ![libc::SYS_newfstatat, libc::SYS_writev].into_iter().all(allow_on_file) {
        process.enlarge_windows();
    }
    if !filters.allow(libc::SYS_openat, &[libc::AT_FDCWD as usize, ADDRESS, READ_ONLY])
        || !allow_on_file(libc::SYS_read)
    {
        process.find_loaded_modules();
    }
}

pub(super) fn stop(process: &Process, lacking_call: &str) {
    let message = format_args!(
        "a process and its children were not measured after it asked for a seccomp filter that forbids {lacking_call}"
    );
    process.report_gap(obstacle::SECCOMP.kind, 1, message, &Blocked::all());
    process.stop(Errno(libc::EPERM));
}
