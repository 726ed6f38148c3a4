//! Running the command with the runtime preloaded, and otherwise as it would have run alone.

mod primer;
mod sentinel;
pub(super) mod signals;

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use skewline_format::annotation::NVTX_VARIABLE;
use skewline_format::asan;
use skewline_format::files::{DIRECTORY_VARIABLE, RUNTIME_LIBRARY, is_wrapper_library};
use skewline_format::gpu::INJECTION_VARIABLE;

use super::plugins::printing_warnings;
use super::program::Unfit;
use signals::{Ended, Relay};

/// An old glibc can load and run a plugin only with these.
pub(super) const FOR_PLUGINS: [&str; 2] = ["libdl.so.2", "libpthread.so.0"];

fn is_runtime(path: &[u8]) -> bool {
    path.ends_with(RUNTIME_LIBRARY.as_bytes())
}

pub(super) struct Extras {
    pub has_plugins: bool,
    pub prints_warnings: bool,
    pub traces_cuda: bool,
    pub is_sampled: bool,
}

pub(super) fn run_to_end(
    words: &[OsString],
    library: &Path,
    wrappers: &[PathBuf],
    variables: impl IntoIterator<Item = (&'static str, OsString)>,
    directory: &Path,
    Extras { has_plugins, prints_warnings, traces_cuda, is_sampled }: Extras,
) -> Result<Ended> {
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .envs(variables)
        .env(DIRECTORY_VARIABLE, directory)
        .env("LD_PRELOAD", preload(library, wrappers, has_plugins));
    let mut options = OsString::from(asan::OPTION);
    options.extend(env::var_os(asan::VARIABLE).into_iter().flat_map(|theirs| [":".into(), theirs]));
    command.env(asan::VARIABLE, options);
    // Another tool that is to see NVTX keeps it.
    if env::var_os(NVTX_VARIABLE).is_none_or(|path| path.is_empty() || is_runtime(path.as_bytes()))
    {
        command.env(NVTX_VARIABLE, library);
    }
    if traces_cuda {
        command.env(INJECTION_VARIABLE, library);
    } else if env::var_os(INJECTION_VARIABLE).is_some_and(|path| is_runtime(path.as_bytes())) {
        command.env_remove(INJECTION_VARIABLE);
    }
    let mut relay = Relay::start(&mut command);
    let mut child = command.spawn().map_err(|error| {
        let reason = match error.kind() {
            std::io::ErrorKind::NotFound => {
                "cannot be started: its interpreter or loader is missing".to_owned()
            }
            _ => format!("cannot be started: {error}"),
        };
        Unfit::Refused(words[0].clone().into(), reason)
    })?;
    let _primer = is_sampled.then(primer::hold_perf_event);
    let mut wait = move || relay.until_end(&mut child);
    Ok(if prints_warnings { printing_warnings(directory, wait) } else { wait() }?)
}

/// The user's libraries keep their place; the runtime of an outer `skewline run` gives way. Wrappers
/// go first, so that they stand in front of a preloaded allocator.
fn preload(library: &Path, wrappers: &[PathBuf], has_plugins: bool) -> OsString {
    let theirs = env::var_os("LD_PRELOAD").unwrap_or_default();
    let needed = FOR_PLUGINS.map(OsStr::new).into_iter();
    let needed = needed.filter(|_| has_plugins && !skewline_sys::glibc::is_merged());
    let kept = theirs
        .as_bytes()
        .split(|byte| b": ".contains(byte))
        .filter(|path| !path.is_empty() && !is_runtime(path))
        .filter(|path| !is_wrapper_library(path));
    wrappers
        .iter()
        .map(|path| path.as_os_str())
        .chain(kept.map(OsStr::from_bytes))
        .chain([library.as_os_str()])
        .chain(needed)
        .collect::<Vec<_>>()
        .join(OsStr::new(":"))
}
