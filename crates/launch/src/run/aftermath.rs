//! Once the program has ended, its status is ours, whatever befalls the work that is left: the
//! limits that it ran under hold for `skewline` too.

use std::ffi::c_int;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

static CODE: AtomicU8 = AtomicU8::new(0);

pub(super) fn code_of(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// A lack of memory aborts, and a lack of threads is a panic.
pub(super) fn keep(status: ExitStatus) {
    extern "C" fn give_up(_: c_int) {
        const NOTE: &str = "skewline: gave up after the program's end; \
            what was recorded can be read with `skewline report`\n";
        // SAFETY: both calls are safe in a handler.
        unsafe {
            libc::write(libc::STDERR_FILENO, NOTE.as_ptr().cast(), NOTE.len());
            libc::_exit(CODE.load(Relaxed).into())
        }
    }
    CODE.store(code_of(status), Relaxed);
    std::panic::set_hook(Box::new(|panic| {
        skewline_text::warn(panic.to_string().replace('\n', " "));
        give_up(0);
    }));
    for signal in [libc::SIGABRT, libc::SIGBUS, libc::SIGSEGV] {
        // SAFETY: the handler may run anywhere.
        unsafe { libc::signal(signal, give_up as *const () as usize) };
    }
}

/// Makes a write beyond the limit on file size an error, and not the end. Unlike ignoring the
/// signal, a handler is not handed down to the program.
pub fn survive_size_limit() {
    extern "C" fn pass(_: c_int) {}
    // SAFETY: the handler does nothing.
    unsafe {
        if libc::signal(libc::SIGXFSZ, pass as *const () as usize) == libc::SIG_IGN {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        }
    }
}
