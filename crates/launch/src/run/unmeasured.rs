//! Running the program without measuring it, where refusing it would harm the job.

use std::ffi::OsString;
use std::fmt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use skewline_sys::seccomp;

use super::child::signals;
use super::program::Unfit;
use skewline_text::warn;

/// The context of an error after which the program still runs.
#[derive(Debug)]
pub(super) struct Unmeasurable(pub(super) String);

impl fmt::Display for Unmeasurable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// Fails under a seccomp filter that would kill `skewline` itself, in the standard library's calls.
pub(super) fn check_seccomp() -> anyhow::Result<()> {
    macro_rules! named {
        ($($name:ident)*) => { [$((stringify!($name), libc::$name)),*] };
    }
    seccomp::learn(None);
    let needed = named!(
        SYS_socketpair SYS_recvfrom SYS_sendto SYS_clone3 SYS_futex SYS_sched_getaffinity
        SYS_sched_yield SYS_getrandom SYS_statx SYS_statfs SYS_getdents64 SYS_renameat SYS_renameat2
        SYS_unlinkat SYS_kill SYS_prctl SYS_rt_sigtimedwait SYS_rt_sigprocmask SYS_sigaltstack
        SYS_madvise SYS_fcntl SYS_ioctl SYS_openat SYS_geteuid SYS_mkdirat
    );
    match needed.into_iter().find(|&(_, number)| !seccomp::allows(number, &[])) {
        Some((name, _)) => {
            let call = name.trim_start_matches("SYS_");
            let problem = format!("a seccomp filter kills for {call}, which skewline needs");
            Err(anyhow::Error::msg(Unmeasurable(problem)))
        }
        None => Ok(()),
    }
}

/// Becomes the command if `error` allows that.
pub(super) fn fall_back(error: anyhow::Error, words: &[OsString]) -> anyhow::Error {
    if !error.is::<Unmeasurable>() {
        return error;
    }
    warn(format_args!("{error:#}; the program runs unmeasured"));
    let mut command = Command::new(&words[0]);
    signals::restore_sigpipe(command.args(&words[1..]));
    Unfit::Refused(words[0].clone().into(), format!("cannot be started: {}", command.exec())).into()
}
