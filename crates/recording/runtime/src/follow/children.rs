//! Noting how children ended. This is how a report knows the signal that killed a process, with
//! no handler of ours in that process, and whether the job itself sent it.

use core::ffi::c_int;
use core::ptr::null_mut;

use libc::pid_t;
use skewline_format::record::Record;
use skewline_recorder::Process;
use skewline_sys::signal::Blocked;
use skewline_sys::{clock, process};

use crate::{deferral, real};

fn record(record: Record) {
    if !deferral::note(record)
        && let Some(process) = Process::current()
    {
        process.define(&record, &Blocked::all());
    }
}

/// `cpu_ns` is all that the child was charged, or 0 if that is not known.
fn note(pid: pid_t, status: c_int, cpu_ns: u64) {
    if pid > 0 && (libc::WIFEXITED(status) || libc::WIFSIGNALED(status)) && is_measured() {
        let monotonic_ns = clock::read_ns(libc::CLOCK_MONOTONIC);
        record(Record::ChildEnded { pid: pid as u32, status: status as u32, monotonic_ns, cpu_ns });
    }
}

fn is_measured() -> bool {
    deferral::is_deferred() || Process::current().is_some()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wait4(
    pid: pid_t,
    status: *mut c_int,
    options: c_int,
    usage: *mut libc::rusage,
) -> pid_t {
    // SAFETY: the program's own call; when it names a child, it has filled in both places.
    unsafe {
        let (mut own_status, mut own_usage) = (0, core::mem::zeroed());
        let status = if status.is_null() { &raw mut own_status } else { status };
        let usage = if usage.is_null() { &raw mut own_usage } else { usage };
        let child = real::wait4(pid, status, options, usage);
        if child > 0 {
            note(child, *status, process::cpu_ns(&*usage));
        }
        child
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wait3(status: *mut c_int, options: c_int, usage: *mut libc::rusage) -> pid_t {
    // SAFETY: the program's own call.
    unsafe { wait4(-1, status, options, usage) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn waitpid(pid: pid_t, status: *mut c_int, options: c_int) -> pid_t {
    // SAFETY: the program's own call.
    unsafe { wait4(pid, status, options, null_mut()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wait(status: *mut c_int) -> pid_t {
    // SAFETY: the program's own call.
    unsafe { wait4(-1, status, 0, null_mut()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn waitid(
    kind: libc::idtype_t,
    id: libc::id_t,
    info: *mut libc::siginfo_t,
    options: c_int,
) -> c_int {
    // SAFETY: the program's own call; when it succeeds, it has filled in `info`.
    unsafe {
        let result = real::waitid(kind, id, info, options);
        if result == 0
            && let Some(info) = info.as_ref()
        {
            match info.si_code {
                libc::CLD_EXITED => note(info.si_pid(), info.si_status() << 8, 0),
                libc::CLD_KILLED | libc::CLD_DUMPED => note(info.si_pid(), info.si_status(), 0),
                _ => {}
            }
        }
        result
    }
}

/// `target` is as for `kill`. Other signals are left out, since a program may send any number.
fn note_sent(target: pid_t, signal: c_int) {
    if matches!(signal, libc::SIGHUP | libc::SIGINT | libc::SIGKILL | libc::SIGTERM)
        && let Some(process) = Process::current()
    {
        let (pid, is_group) = (target.unsigned_abs(), u32::from(target < 0));
        let monotonic_ns = clock::read_ns(libc::CLOCK_MONOTONIC);
        process.define(
            &Record::SignalSent { pid, is_group, signal: signal as u32, monotonic_ns },
            &Blocked::all(),
        );
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kill(target: pid_t, signal: c_int) -> c_int {
    // SAFETY: the program's own call.
    let result = unsafe { real::kill(target, signal) };
    if result == 0 {
        note_sent(target, signal);
    }
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn killpg(group: pid_t, signal: c_int) -> c_int {
    // SAFETY: the program's own call.
    let result = unsafe { real::killpg(group, signal) };
    if result == 0 {
        note_sent(group.wrapping_neg(), signal);
    }
    result
}
