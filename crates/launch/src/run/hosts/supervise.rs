//! Standing in for a rank on a host that `skewline run` is not on. The launcher then waits until
//! the rank's files are finished, and sees the rank's own status.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ExitCode, ExitStatus};

use anyhow::{Context, Result};
use rustix::process::{
    DumpableBehavior, Signal, set_dumpable_behavior, set_parent_process_death_signal,
};
use skewline_format::files::HOST_VARIABLE;
use skewline_format::programs;
use skewline_sys::signal::{bit, change_mask};

use super::flusher::Flusher;
use super::handed::{Handed, the_run};
use crate::run::child::signals::{self, Ended, Relay};
use crate::run::job::announced_rank;
use crate::run::member::Member;
use crate::run::unmeasured;

pub fn supervise(rank: &Handed) -> Result<ExitCode> {
    let cannot_start = || format!("{} cannot be started", rank.path.display());
    let mut command = rank.command(rank.arguments());
    // Its filters are those of the launcher's host.
    command.env_remove(skewline_sys::seccomp::VARIABLE);
    let Ok(directory) = unmeasured::check_seccomp().and_then(|()| the_run()) else {
        signals::restore_sigpipe(command.env(HOST_VARIABLE, Flusher::none().variable()));
        return Err(command.exec()).with_context(cannot_start);
    };
    // A launcher's daemon stands for all ranks of its host.
    let name = rank.path.file_name().and_then(|name| name.to_str());
    let wanted = announced_rank().filter(|_| !name.is_some_and(programs::is_daemon));
    let is_ours = |rank| wanted.is_none() || rank == wanted;
    let member = Member::this("".as_ref());
    let membership = member.enter(&directory.path);
    let flusher = Flusher::start(&directory, is_ours);
    directory.allow_deferral();
    command.env(HOST_VARIABLE, flusher.variable());
    // SAFETY: the closure only makes a system call.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    let mut relay = Relay::for_all_signals(&mut command);
    let mut child = command.spawn().with_context(cannot_start)?;
    let Ended { pid, status, cpu_ns } = relay.until_end(&mut child)?;
    flusher.fetch(&directory);
    // A reader finishes or reports whatever fails here.
    let _ = directory.note_exit(pid, status.into_raw(), cpu_ns);
    let _ = member.finish_and_leave(&directory, membership, is_ours);
    Ok(end_like(status))
}

fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // A core of ours would take the place of the program's.
        let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        // SAFETY: the default action runs no code.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            change_mask(libc::SIG_UNBLOCK, bit(signal));
            libc::raise(signal);
        }
    }
    ExitCode::from(status.code().unwrap_or(1) as u8)
}
