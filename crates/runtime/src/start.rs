//! Starting in a new program image.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_format::files::DIRECTORY_VARIABLE;
use skewline_recorder::{Config, Process};
use skewline_sys::text::parse;

use crate::follow::{self, Environment};
use crate::real::{self, Strings};
use crate::sources::SOURCES;

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, Strings, Strings) = constructor;

/// This runs before libc's own constructor, so `environ` is not set yet.
unsafe extern "C" fn constructor(_count: c_int, arguments: Strings, environment: Strings) {
    // SAFETY: the loader passes the program's own arguments and environment.
    unsafe { start(*arguments, Environment::new(environment)) }
}

pub fn has_started() -> bool {
    HAS_STARTED.load(Relaxed)
}

/// Only one library can ask to start first. If another did, constructors may call us before ours.
#[inline]
pub fn ensure_started() {
    unsafe extern "C" {
        static program_invocation_name: *const c_char;
    }
    if !HAS_STARTED.load(Relaxed) && !follow::environ().is_null() {
        // SAFETY: libc sets the name when it sets `environ`.
        unsafe { start(program_invocation_name, Environment::new(follow::environ())) }
    }
}

/// # Safety
/// `program` is null or a C string.
#[cold]
unsafe fn start(program: *const c_char, environment: Environment) {
    if HAS_STARTED.swap(true, Relaxed) {
        return;
    }
    // Nothing has been loaded with `dlopen` yet.
    crate::sources::unbind_absent_functions();
    let Some(directory) = environment.get(DIRECTORY_VARIABLE) else { return };
    // SAFETY: see above.
    let program = if program.is_null() { c"" } else { unsafe { CStr::from_ptr(program) } };
    let name = program.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    skewline_sys::keeping_errno(|| {
        real::resolve_all();
        if let Ok(config) = Config::load(directory, name, announced_rank(environment), SOURCES) {
            follow::start(config, environment);
            Process::start(config);
        }
    });
}

fn announced_rank(environment: Environment) -> Option<u32> {
    let number = |name| parse(environment.get(name)?, 10)?.try_into().ok();
    // Slurm also numbers a batch script, which is in no step.
    let slurm = || environment.get("SLURM_STEP_ID").and(number("SLURM_PROCID"));
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"].into_iter().find_map(number).or_else(slurm)
}
