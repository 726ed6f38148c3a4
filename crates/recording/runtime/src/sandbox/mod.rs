//! Surroundings in which measuring as usual would harm the program: those that a process starts in,
//! and those that it then asks the kernel for.

mod seccomp;
mod tsc;

use core::ffi::{c_int, c_long};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_format::files::RUNTIME_LIBRARY;
use skewline_format::obstacle::{self, Obstacle};
use skewline_sys::file::File;
use skewline_sys::seccomp::{Filters, VARIABLE};
use skewline_sys::text::Path;
use skewline_sys::{glibc, weak};

use crate::follow::Environment;

static IS_WATCHING: AtomicBool = AtomicBool::new(false);

/// Whether the process can be measured. If not, `directory` is told why. Call this before any other
/// system call.
pub fn admit(directory: &[u8], environment: Environment) -> bool {
    let Some(Obstacle { kind, .. }) = find_obstacle(environment) else {
        IS_WATCHING.store(true, Relaxed);
        return true;
    };
    let mut path = Path::of(directory);
    path.append(format_args!("/{}{kind}", obstacle::FILE_PREFIX));
    let _ = File::open(path.as_c_str(), libc::O_WRONLY | libc::O_CREAT);
    false
}

fn find_obstacle(environment: Environment) -> Option<Obstacle> {
    let preloaded =
        || environment.preloaded().filter_map(|path| path.rsplit(|&byte| byte == b'/').next());
    // Its tools would report our stack walks and checked reads as the program's errors.
    if preloaded().any(|name| name.starts_with(b"vgpreload_")) {
        return Some(obstacle::VALGRIND);
    }
    skewline_sys::seccomp::learn(environment.get(VARIABLE));
    if !glibc::is_merged() {
        // A weak reference tells an old program whether it has libpthread.
        weak::unbind(|_| true, crate::sources::absent::is_mere_wrapper);
    }
    if !glibc::is_supported() {
        return Some(obstacle::OLD_LIBC);
    }
    // Then none of libc's functions follows ours.
    let mut earlier = preloaded().take_while(|&name| name != RUNTIME_LIBRARY.as_bytes());
    if earlier.any(|name| name.starts_with(b"libc.so")) {
        return Some(obstacle::PRELOADED_LIBC);
    }
    Filters::known().and_then(seccomp::lacking_call).map(|_| obstacle::SECCOMP)
}

/// Passes on a `prctl` of the program's, which `call` makes.
///
/// # Safety
/// The arguments are those of the call.
pub unsafe fn prctl(
    option: c_int,
    [first, second]: [usize; 2],
    call: impl FnOnce() -> c_long,
) -> c_long {
    match (option, first as u32) {
        _ if !IS_WATCHING.load(Relaxed) => call(),
        (libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_STRICT) => seccomp::enter_strict_mode(call),
        // SAFETY: see above.
        (libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER) => unsafe {
            seccomp::add_filter(second, 0, call)
        },
        (libc::PR_SET_TSC, _) if first == libc::PR_TSC_SIGSEGV as usize => tsc::forbid(call),
        _ => call(),
    }
}

/// The same for the system call `seccomp`.
///
/// # Safety
/// The arguments are those of the call.
pub unsafe fn seccomp([mode, flags, program]: [usize; 3], call: impl FnOnce() -> c_long) -> c_long {
    match mode as u32 {
        _ if !IS_WATCHING.load(Relaxed) => call(),
        // With other arguments, libseccomp only asks whether the call exists.
        libc::SECCOMP_SET_MODE_STRICT if flags as u32 == 0 && program == 0 => {
            seccomp::enter_strict_mode(call)
        }
        // SAFETY: see above.
        libc::SECCOMP_SET_MODE_FILTER => unsafe { seccomp::add_filter(program, flags, call) },
        _ => call(),
    }
}
