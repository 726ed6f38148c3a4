//! Wrappers that follow the program into new threads, processes and images, and to its end.

mod children;
mod environment;
mod exec;
mod exit;
pub mod lookups;
mod ranks;
mod rights;
mod shell;
mod threads;

use core::ffi::{c_int, c_void};

use skewline_recorder::Process;

use crate::start::Setup;
pub use environment::{Environment, environ, own_library};
pub use exec::{execve, execveat};

pub fn start(setup: Setup, environment: Environment) {
    unsafe extern "C" {
        /// `pthread_atfork` is a static function that calls this, and would make the import strong.
        fn __register_atfork(
            prepare: usize,
            parent: usize,
            child: extern "C" fn(),
            module: usize,
        ) -> i32;
    }
    environment::remember(setup.directory.to_bytes(), environment);
    if setup.rank.is_some() {
        ranks::note(setup.directory.to_bytes(), environment);
    }
    exit::watch();
    // SAFETY: a preloaded library is never unloaded.
    unsafe { __register_atfork(0, 0, crate::deferral::start_child, 0) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    // SAFETY: the program's own call.
    let close = || unsafe { crate::real::dlclose(handle) };
    let result = Process::current().map_or_else(close, |process| {
        process.sources().for_each(|source| source.before_unload(process));
        process.code.unloading(|| {
            process.close_shortcuts();
            close()
        })
    });
    skewline_sys::symbol::note_unload();
    result
}
