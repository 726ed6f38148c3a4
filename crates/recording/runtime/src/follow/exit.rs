//! The ways in which a process ends by its own will. One that leaves no such mark was killed.

use core::ffi::{c_int, c_void};

use skewline_recorder::{Ending, Process};

use crate::{deferral, real};

fn mark(code: c_int) {
    match Process::running() {
        Some(process) => process.end(Ending::Exit(code)),
        None if deferral::is_deferred() => deferral::end(Ending::Exit(code)),
        None => Process::exit_if_stopped(code),
    }
}

/// Handlers run in reverse order, so this one, the first, follows all others and all destructors.
pub(super) fn watch() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn exiting(code: c_int, _: *mut c_void) {
        mark(code);
    }
    // SAFETY: a preloaded library is never unloaded.
    unsafe { on_exit(exiting, core::ptr::null_mut()) };
}

macro_rules! exit {
    ($($name:ident => $real:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(code: c_int) -> ! {
            mark(code);
            // SAFETY: the program's own call.
            unsafe { real::$real(code) }
        }
    )*};
}

exit!(_exit => _exit, _Exit => _exit, quick_exit => quick_exit);

/// The parent exits inside libc.
#[unsafe(no_mangle)]
unsafe extern "C" fn daemon(keep_directory: c_int, keep_streams: c_int) -> c_int {
    mark(0);
    // SAFETY: the program's own call.
    let result = unsafe { real::daemon(keep_directory, keep_streams) };
    Process::running().map_or_else(deferral::resume, Process::resume);
    result
}
