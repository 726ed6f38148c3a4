//! Starting in a new program image.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_format::files::DIRECTORY_VARIABLE;
use skewline_format::programs;
use skewline_recorder::{Config, Process};
use skewline_sys::memory;
use skewline_sys::text::parse;

use crate::follow::{self, Environment};
use crate::real::{self, Strings};
use crate::sources::SOURCES;
use crate::{deferral, hosts};

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, Strings, Strings) = constructor;

/// This runs before libc's own constructor, so `environ` is not set yet.
unsafe extern "C" fn constructor(_count: c_int, arguments: Strings, environment: Strings) {
    // musl passes no arguments.
    if !skewline_sys::glibc::is_present() {
        return ensure_started();
    }
    if follow::environ().is_null() {
        // SAFETY: libc has not started, and so no library that could call `dlopen` has.
        unsafe { skewline_sys::glibc::note_permanent_modules() };
    }
    // SAFETY: the loader passes the program's own arguments and environment.
    unsafe { start(*arguments, Some(arguments), Environment::new(environment)) }
}

pub fn has_started() -> bool {
    HAS_STARTED.load(Relaxed)
}

/// For a source that has something to record. Its recording may have been deferred. And only one
/// library can ask to start first: if another did, constructors may call us before ours.
#[inline]
pub fn ensure_started() {
    unsafe extern "C" {
        static program_invocation_name: *const c_char;
    }
    if !HAS_STARTED.load(Relaxed) && !follow::environ().is_null() {
        // SAFETY: libc sets the name when it sets `environ`.
        unsafe { start(program_invocation_name, None, Environment::new(follow::environ())) }
    }
    Process::current();
}

/// # Safety
/// `program` is null or a C string. `arguments` are the program's, and given only if none of its code has run.
#[cold]
unsafe fn start(program: *const c_char, arguments: Option<Strings>, environment: Environment) {
    if HAS_STARTED.swap(true, Relaxed) {
        return;
    }
    // Nothing has been loaded with `dlopen` yet.
    crate::sources::absent::unbind();
    let Some(directory) = environment.get(DIRECTORY_VARIABLE) else { return };
    if !crate::sandbox::admit(directory, environment) {
        return;
    }
    // SAFETY: see above.
    let program = if program.is_null() { c"" } else { unsafe { CStr::from_ptr(program) } };
    let name = program.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    // SAFETY: arguments have the form of an environment.
    let words = arguments.map(|all| unsafe { Environment::new(all) });
    let script = words
        .as_ref()
        .and_then(|it| programs::python_script(name, it.entries().skip(1).map(CStr::to_bytes)));
    let name = script.unwrap_or(name);
    let (task, local_folder) = (announced_rank(environment), hosts::local_folder(&environment));
    let rank = task.filter(|_| !str::from_utf8(name).is_ok_and(programs::is_daemon));
    let keep = |text: &[u8]| memory::keep(text.iter().copied());
    let (Ok(directory), Ok(program), Ok(kept_folder)) =
        (keep(directory), keep(name), keep(local_folder.unwrap_or_default()))
    else {
        return;
    };
    let setup = Setup {
        directory,
        local_folder: kept_folder.to_bytes(),
        program: program.to_bytes(),
        rank,
    };
    skewline_sys::keeping_errno(|| {
        if let Some(arguments) = arguments {
            let is_unsupervised_task = task.is_some() && local_folder.is_none();
            // SAFETY: see above.
            unsafe { hosts::hand_over(setup, is_unsupervised_task, arguments, environment) };
        }
        follow::start(setup, environment);
        deferral::start(setup);
    });
}

/// What an image knows of its run from the start. These are copies, because a program may write over
/// its first environment.
#[derive(Clone, Copy)]
pub struct Setup {
    pub directory: &'static CStr,
    local_folder: &'static [u8],
    pub program: &'static [u8],
    pub rank: Option<u32>,
}

impl Setup {
    pub fn config(self) -> skewline_sys::Result<&'static Config> {
        Config::load(self.directory, self.local_folder, self.program, self.rank, SOURCES)
    }

    #[inline(never)]
    pub fn start_recording(self) {
        real::resolve_all();
        if let Ok(config) = self.config() {
            Process::start(config);
        }
    }
}

fn announced_rank(environment: Environment) -> Option<u32> {
    skewline_format::launchers::announced_rank(|name| {
        parse(environment.get(name)?, 10)?.try_into().ok()
    })
}
