//! A signal that is sent to `skewline run` is meant for the program, which should get it once.

use std::ffi::c_int;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libc::{
    SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGURG, SIGUSR1, SIGUSR2, SIGXCPU,
};
use skewline_sys::process;
use skewline_sys::signal::{bit, change_mask};

use super::sentinel::{Sentinel, take};

/// Those by which people and batch systems stop a job, or warn it.
const RELAYED: u64 = bit(SIGHUP)
    | bit(SIGINT)
    | bit(SIGQUIT)
    | bit(SIGTERM)
    | bit(SIGUSR1)
    | bit(SIGUSR2)
    | bit(SIGALRM)
    | bit(SIGURG)
    | bit(SIGXCPU);

static WAS_SIGPIPE_IGNORED: AtomicBool = AtomicBool::new(false);

/// Rust ignores SIGPIPE before `main`, so a constructor notes what the program should inherit.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        WAS_SIGPIPE_IGNORED.store(set_ignored(SIGPIPE, true), Relaxed);
    }
    note
};

/// Returns whether it was ignored before.
fn set_ignored(signal: c_int, is_ignored: bool) -> bool {
    // SAFETY: neither action runs any code.
    unsafe {
        libc::signal(signal, if is_ignored { libc::SIG_IGN } else { libc::SIG_DFL })
            == libc::SIG_IGN
    }
}

/// Has `command` start with SIGPIPE as we found it.
pub(in crate::run) fn restore_sigpipe(command: &mut Command) {
    let restore = || {
        set_ignored(SIGPIPE, WAS_SIGPIPE_IGNORED.load(Relaxed));
        Ok(())
    };
    // SAFETY: the closure only makes a system call.
    unsafe { command.pre_exec(restore) };
}

pub(in crate::run) struct Relay {
    relayed: u64,
    first_mask: u64,
    sentinel: Option<Sentinel>,
}

pub(in crate::run) struct Ended {
    pub(in crate::run) pid: u32,
    pub(in crate::run) status: ExitStatus,
    /// All that the kernel charged it, with its children.
    pub(in crate::run) cpu_ns: u64,
}

fn children_cpu_ns() -> u64 {
    process::usage(libc::RUSAGE_CHILDREN).map_or(0, |usage| process::cpu_ns(&usage))
}

impl Relay {
    /// Holds signals back from here on, and has `command` start with them as we found them.
    /// The calling thread must be the only one.
    pub(super) fn start(command: &mut Command) -> Relay {
        Relay::new(command, RELAYED)
    }

    /// For a process that others take for the program itself.
    pub(in crate::run) fn for_all_signals(command: &mut Command) -> Relay {
        Relay::new(command, !bit(SIGCHLD))
    }

    fn new(command: &mut Command, relayed: u64) -> Relay {
        let first_mask = change_mask(libc::SIG_BLOCK, relayed | bit(SIGCHLD));
        restore_sigpipe(command);
        let was_sigchld_ignored = set_ignored(SIGCHLD, false);
        let restore = move || {
            set_ignored(SIGCHLD, was_sigchld_ignored);
            change_mask(libc::SIG_SETMASK, first_mask);
            Ok(())
        };
        // SAFETY: the closure only makes system calls.
        unsafe { command.pre_exec(restore) };
        Relay { relayed, first_mask, sentinel: Sentinel::start(relayed) }
    }

    pub(in crate::run) fn until_end(&mut self, child: &mut Child) -> io::Result<Ended> {
        let pid = child.id() as libc::pid_t;
        let mut is_terminated = false;
        loop {
            let before_ns = children_cpu_ns();
            if let Some(status) = child.try_wait()? {
                // Slurm sends SIGTERM more than once, and then allows time to finish.
                if is_terminated || status.signal() == Some(SIGTERM) {
                    self.first_mask |= bit(SIGTERM);
                }
                return Ok(Ended {
                    pid: child.id(),
                    status,
                    cpu_ns: children_cpu_ns() - before_ns,
                });
            }
            let Some(info) =
                take(self.relayed | bit(SIGCHLD), true).filter(|info| info.si_signo != SIGCHLD)
            else {
                continue;
            };
            is_terminated |= info.si_signo == SIGTERM;
            let is_widespread =
                self.sentinel.as_mut().is_some_and(|sentinel| sentinel.saw(info.si_signo));
            // SAFETY: these signals carry a sender, or 0; the child is ours and not yet reaped.
            unsafe {
                let has_it = is_widespread && libc::getpgid(pid) == libc::getpgrp();
                if !has_it && info.si_pid() != pid {
                    libc::kill(pid, info.si_signo);
                }
            }
        }
    }
}

/// A further Ctrl-C ends `skewline` itself; the run then still reads.
impl Drop for Relay {
    fn drop(&mut self) {
        while take(self.relayed, false).is_some() {}
        change_mask(libc::SIG_SETMASK, self.first_mask);
    }
}
