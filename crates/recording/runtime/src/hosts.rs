//! Handing a process to the `skewline` binary before any of its code has run: a launcher, to be
//! prepared for other hosts, and a rank on such a host, to be supervised there. The binary starts the
//! program again. The other half is `run/hosts` in the command.

use core::ffi::{CStr, c_char};

use skewline_format::files::{HOST_VARIABLE, LAUNCH_COMMAND, LAUNCHER_VARIABLE, SUPERVISE_COMMAND};
use skewline_format::{launchers, manifest, programs};
use skewline_sys::process;
use skewline_sys::text::parse;
use skewline_sys::{file, memory, syscall};

use crate::follow::Environment;
use crate::real::Strings;
use crate::start::Setup;

/// `None` if no `skewline` supervises the process on this host; empty if that one has no folder.
pub fn local_folder(environment: &Environment) -> Option<&[u8]> {
    let folder = environment.get(HOST_VARIABLE)?.strip_prefix(process::host_name().as_bytes())?;
    matches!(folder, [] | [b'/', ..]).then_some(folder)
}

/// Returns if there is no need, or if the binary cannot be run here.
///
/// # Safety
/// `arguments` are the program's own.
pub unsafe fn hand_over(
    setup: Setup,
    is_unsupervised_task: bool,
    arguments: Strings,
    environment: Environment,
) {
    let is_prepared = || {
        let pid = environment.get(LAUNCHER_VARIABLE).and_then(|pid| parse(pid, 10));
        pid == Some(process::pid().into())
    };
    // SAFETY: arguments have the form of an environment.
    let arguments = unsafe { Environment::new(arguments) };
    // A job that stays on this host is left as it is. The run directory alone does not tell, since this
    // host may be the one that exports it.
    let may_spread = || {
        let words = arguments.entries().map(CStr::to_bytes);
        setup.program == b"srun"
            || launchers::may_name_hosts(words, |name| environment.get(name).is_some())
            || file::network_file_system(setup.directory).is_some()
    };
    let is_front_end = str::from_utf8(setup.program).is_ok_and(programs::is_front_end);
    let command = match is_unsupervised_task {
        true => SUPERVISE_COMMAND,
        false if is_front_end && !is_prepared() && may_spread() => LAUNCH_COMMAND,
        false => return,
    };
    execute(setup, command, arguments, environment);
}

#[cold]
#[inline(never)]
fn execute(
    setup: Setup,
    command: &CStr,
    arguments: Environment,
    environment: Environment,
) -> Option<()> {
    const PRELOAD: &str = "LD_PRELOAD";
    // SAFETY: this only reads what the kernel has passed.
    let [path, loader] =
        [libc::AT_EXECFN, libc::AT_BASE].map(|key| unsafe { libc::getauxval(key) });
    // A loader that was run by name has taken its own options out of the arguments.
    if path == 0 || loader == 0 {
        return None;
    }
    let helper = setup.config().ok()?.helper(manifest::HELPER)?;
    let helper = helper.as_c_str();
    // The binary gets these libraries as an argument: they may need the program's symbols.
    let preload = environment.entry(PRELOAD)?;
    let preloaded = preload[PRELOAD.len() + 1..].as_ptr();
    let first =
        [helper.as_ptr(), command.as_ptr(), c"--".as_ptr(), preloaded, path as *const c_char];
    let words = list(first.len() + arguments.entries().count(), {
        first.into_iter().chain(arguments.entries().map(CStr::as_ptr))
    })?;
    let kept = environment.entries().filter(|entry| *entry != preload).map(CStr::as_ptr);
    let variables = list(environment.entries().count(), kept)?;
    // SAFETY: both lists hold C strings, and end with a null.
    unsafe { syscall!(libc::SYS_execve, helper.as_ptr(), words, variables) }.ok().map(drop)
}

fn list(most: usize, strings: impl Iterator<Item = *const c_char>) -> Option<*const usize> {
    let words = memory::zeroed_words(most + 1).ok()?;
    words.iter_mut().zip(strings).for_each(|(word, string)| *word = string as usize);
    Some(words.as_ptr())
}
