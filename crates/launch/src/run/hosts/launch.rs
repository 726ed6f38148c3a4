//! Starting a launcher so that the runtime and its settings reach the ranks on other hosts.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, ExitCode};

use anyhow::{Context, Result};
use skewline_format::annotation::NVTX_VARIABLE;
use skewline_format::files::RANKS_PREFIX;
use skewline_format::files::{ACC_VARIABLE, LAUNCHER_VARIABLE};
use skewline_format::gpu::INJECTION_VARIABLE;

use super::forward::{self, PRELOAD, Variables};
use super::handed::{Handed, the_run};
use super::open_mpi;
use super::stage::{Stage, is_our_library};
use crate::run::child::signals;
use crate::run::member::create_mark;

pub fn launch(launcher: &Handed) -> Result<ExitCode> {
    let mut arguments = launcher.arguments().to_vec();
    let mut variables = Variables::new();
    if let Ok(directory) = the_run() {
        variables = ours(&launcher.preload);
        if let Some(stage) = Stage::new(&directory) {
            variables.values_mut().for_each(|value| *value = stage.staged(value));
        }
        let path = launcher.path.canonicalize().unwrap_or_default();
        let mut announces_ranks = !asks_for_text(&arguments);
        match path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
            "srun" => forward::through_srun(&mut arguments, &mut variables),
            name if name.contains("hydra") => forward::through_hydra(&mut arguments, &variables),
            _ if is_open_mpi(&path) => open_mpi::forward(&path, &mut arguments, &mut variables),
            _ => announces_ranks = false,
        }
        // The report then has a gap if the runtime reaches no rank at all.
        if announces_ranks {
            let _ = create_mark(&directory.path.join(format!("{RANKS_PREFIX}1")));
        }
    }
    let mut command = launcher.command(&arguments);
    command.envs(variables).env(LAUNCHER_VARIABLE, process::id().to_string());
    signals::restore_sigpipe(&mut command);
    Err(command.exec()).with_context(|| format!("{} cannot be started", launcher.path.display()))
}

/// Such a launcher starts no rank.
fn asks_for_text(arguments: &[OsString]) -> bool {
    const OPTIONS: [&str; 6] = ["V", "version", "h", "help", "usage", "info"];
    arguments
        .first()
        .is_none_or(|first| forward::option_name(first).is_some_and(|name| OPTIONS.contains(&name)))
}

/// In version 5 the launcher has a name that others have too.
fn is_open_mpi(path: &Path) -> bool {
    path.ends_with("orterun")
        || path.ends_with("mpirun") && path.with_file_name("ompi_info").exists()
}

/// What `skewline run` has set, and what the runtime and its plugins read.
fn ours(preload: &OsString) -> Variables {
    let is_ours = |name: &str, value: &OsString| match name {
        ACC_VARIABLE | INJECTION_VARIABLE | NVTX_VARIABLE => is_our_library(value.as_bytes()),
        LAUNCHER_VARIABLE => false,
        _ => ["SKEWLINE_", "SCOREP_METRIC_", "VT_PLUGIN_", "ASAN_OPTIONS"]
            .iter()
            .any(|start| name.starts_with(start)),
    };
    env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
        .filter(|(name, value)| is_ours(name, value))
        .chain([(PRELOAD.to_owned(), preload.clone())])
        .collect()
}
