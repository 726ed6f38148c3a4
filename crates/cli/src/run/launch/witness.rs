//! Telling a signal to the whole job from one to `skewline` alone.
//!
//! The kernel does not say which it was. So an idle process stands beside the program: what
//! reached that one has reached the program too. A second copy would do harm, since `mpirun`
//! takes it as an order to skip its clean-up.

use std::ffi::c_int;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use super::signals;

/// A batch system signals the processes of a job one after another.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Witness {
    pid: libc::pid_t,
    line: UnixStream,
}

impl Witness {
    /// `watched` must be blocked, and the calling thread the only one.
    pub(super) fn start(watched: u64) -> Option<Witness> {
        let (line, theirs) = UnixStream::pair().ok()?;
        // SAFETY: there is no other thread, and the child never returns.
        match unsafe { libc::fork() } {
            -1 => None,
            0 => {
                drop(line);
                testify(theirs, watched)
            }
            pid => Some(Witness { pid, line }),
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
    unsafe { libc::prctl(libc::PR_SET_NAME, c"signal-witness".as_ptr()) };
    let mut question = [0];
    while line.read_exact(&mut question).is_ok() {
        let saw = || {
            signals::take(watched & skewline_sys::signal::bit(question[0].into()), false).is_some()
        };
        let answer = saw() || {
            std::thread::sleep(PATIENCE);
            saw()
        };
        let _ = line.write_all(&[answer.into()]);
    }
    // SAFETY: this skips the exit handlers, which are the parent's.
    unsafe { libc::_exit(0) }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // SAFETY: the process is ours, and not yet reaped.
        unsafe {
            libc::kill(self.pid, libc::SIGKILL);
            libc::waitpid(self.pid, std::ptr::null_mut(), 0);
        }
    }
}
