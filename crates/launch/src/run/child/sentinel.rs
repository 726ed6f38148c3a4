//! Telling a signal to the whole job from one to `skewline` alone.
//!
//! The kernel does not say which it was. So an idle process stands beside the program: what
//! reached that one has reached the program too. A second copy would do harm, since `mpirun`
//! takes it as an order to skip its clean-up.

use std::ffi::c_int;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

/// A batch system signals the processes of a job one after another.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Sentinel {
    pid: libc::pid_t,
    line: UnixStream,
}

impl Sentinel {
    /// `watched` must be blocked, and the calling thread the only one.
    pub(super) fn start(watched: u64) -> Option<Sentinel> {
        let (line, theirs) = UnixStream::pair().ok()?;
        // SAFETY: there is no other thread, and the child never returns.
        match unsafe { libc::fork() } {
            -1 => None,
            0 => {
                drop(line);
                testify(theirs, watched)
            }
            pid => Some(Sentinel { pid, line }),
        }
    }

    pub(super) fn saw(&mut self, signal: c_int) -> bool {
        let mut answer = [signal as u8];
        self.line.write_all(&answer).and_then(|()| self.line.read_exact(&mut answer)).is_ok()
            && answer == [1]
    }
}

/// Answers each signal number with 1 if that signal is pending here, until the line is closed.
fn testify(mut line: UnixStream, watched: u64) -> ! {
    // SAFETY: the name is a C string. With this one, `pkill skewline` counts as a signal to us alone.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"signal-sentinel".as_ptr()) };
    let mut question = [0];
    while line.read_exact(&mut question).is_ok() {
        let saw = || take(watched & skewline_sys::signal::bit(question[0].into()), false).is_some();
        let answer = saw() || {
            std::thread::sleep(PATIENCE);
            saw()
        };
        let _ = line.write_all(&[answer.into()]);
    }
    // SAFETY: this skips the exit handlers, which are the parent's.
    unsafe { libc::_exit(0) }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        // SAFETY: the process is ours, and not yet reaped.
        unsafe {
            libc::kill(self.pid, libc::SIGKILL);
            libc::waitpid(self.pid, std::ptr::null_mut(), 0);
        }
    }
}

/// Takes one of the blocked `signals`. Without `wait`, only one that is pending.
pub(super) fn take(signals: u64, wait: bool) -> Option<libc::siginfo_t> {
    let zero = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    let timeout = if wait { std::ptr::null() } else { &raw const zero };
    // SAFETY: the information is plain data, and the set has the size that is passed.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        skewline_sys::syscall!(
            libc::SYS_rt_sigtimedwait,
            &raw const signals,
            &raw mut info,
            timeout,
            8
        )
        .ok()?;
        Some(info)
    }
}
