//! How a program image ended.

use serde::{Deserialize, Serialize};
use skewline_format::record::Record;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Running,
    /// It ran on another machine and left no word: it is still running, or it was killed.
    Unknown,
    Exited(u32),
    /// It called `exec`.
    Replaced,
    /// Its own job had no more use for it, and ended it by this signal.
    Dismissed(i32),
    /// By a signal, which is known if a measured process waited for it.
    Killed(Option<i32>),
}

/// A parent's note that a child has ended.
#[derive(Serialize, Deserialize)]
pub(crate) struct Reaping {
    pub(crate) host_key: String,
    pub(crate) pid: u32,
    pub(crate) status: i32,
    pub(crate) monotonic_ns: u64,
    /// All that the kernel charged the child, or 0 if that is not known.
    pub(crate) cpu_ns: u64,
    /// Who waited. That is not the parent if the child had become an orphan.
    pub(crate) waiter_pid: Option<u32>,
    /// The waiter's, in which `pid` holds.
    pub(crate) pid_namespace: Option<u64>,
    /// The parent was `skewline` itself.
    pub(crate) is_ours: bool,
}

impl Reaping {
    pub(crate) fn from_record(host_key: &str, record: &Record) -> Option<Reaping> {
        let &Record::ChildEnded { pid, status, monotonic_ns, cpu_ns } = record else { return None };
        let (host_key, status) = (host_key.to_owned(), status as i32);
        Some(Reaping {
            host_key,
            pid,
            status,
            monotonic_ns,
            cpu_ns,
            waiter_pid: None,
            pid_namespace: None,
            is_ours: false,
        })
    }

    pub(crate) fn fate(&self) -> Fate {
        if libc::WIFSIGNALED(self.status) {
            Fate::Killed(Some(libc::WTERMSIG(self.status)))
        } else {
            Fate::Exited(libc::WEXITSTATUS(self.status) as u32)
        }
    }
}

impl Fate {
    /// Whether the program was stopped, or is being looked at, in mid-course.
    pub fn is_cut_short(self) -> bool {
        !matches!(self, Fate::Exited(_) | Fate::Replaced | Fate::Dismissed(_))
    }

    /// Whether the program itself chose where to end.
    pub fn is_own_choice(self) -> bool {
        matches!(self, Fate::Exited(_) | Fate::Replaced)
    }

    pub fn is_crash(self) -> bool {
        use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
        matches!(
            self,
            Fate::Killed(Some(SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV | SIGSYS | SIGTRAP))
        )
    }
}

/// Such as `SIGKILL (signal 9)`.
pub fn signal_name(signal: i32) -> String {
    const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
    match NAMES.split(' ').zip(1..).find(|&(_, number)| number == signal) {
        Some((name, _)) => format!("SIG{name} (signal {signal})"),
        None => format!("signal {signal}"),
    }
}

/// As in the record `SignalSent`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct SignalSent {
    pub(crate) pid: u32,
    pub(crate) is_group: bool,
    pub(crate) signal: i32,
    pub(crate) monotonic_ns: u64,
}
