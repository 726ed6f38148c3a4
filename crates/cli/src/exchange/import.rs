//! `skewline import`. libotf2 trusts what it reads, so a child with limits does the reading.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{
    Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit,
};
use skewline_interop::otf2;
use skewline_store::signal_name;

use super::staging::{Shape, Stage};
use super::watch::{Interrupts, with_progress};

#[derive(clap::Args)]
pub struct Options {
    /// The trace's anchor file, such as traces.otf2
    #[arg(value_name = "ANCHOR.otf2")]
    anchor: PathBuf,
    /// The run directory to create
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

/// Far more than a whole trace of its size needs.
struct Limits {
    cpu_seconds: u64,
    data_bytes: u64,
}

fn cannot_import(anchor: &Path) -> String {
    format!("cannot import {}", anchor.display())
}

pub fn import(Options { anchor, output }: &Options) -> Result<ExitCode> {
    let limits = limits_for(anchor).with_context(|| cannot_import(anchor))?;
    let interrupts = Interrupts::hold();
    let stage = Stage::new(output, Shape::PrivateFolder)?;
    let _watch = interrupts.remove_first(stage.folder().to_owned());
    let mut reader = Command::new(std::env::current_exe()?);
    reader.args(["read-otf2", "--"]).arg(anchor).arg(stage.path()).stdin(Stdio::null());
    let Limits { cpu_seconds, data_bytes } = limits;
    let lower = |resource, value: u64| {
        let Rlimit { current, maximum } = getrlimit(resource);
        setrlimit(resource, Rlimit { current: Some(current.unwrap_or(value).min(value)), maximum })
    };
    // SAFETY: these are plain system calls.
    unsafe {
        reader.pre_exec(move || {
            lower(Resource::Cpu, cpu_seconds)?;
            lower(Resource::Data, data_bytes)?;
            lower(Resource::Core, 0)?;
            Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
        })
    };
    let status = reader.status().context("cannot start the reader")?;
    let cause = match status.signal() {
        None if status.success() => return stage.publish().map(|()| ExitCode::SUCCESS),
        // The child has said why.
        None => return Ok(ExitCode::FAILURE),
        Some(libc::SIGXCPU) => {
            format!("its reader had not ended after {cpu_seconds} s of CPU time")
        }
        Some(signal) => {
            format!("its reader crashed or ran out of memory, with {}", signal_name(signal))
        }
    };
    bail!("{}: {cause}; the trace is probably damaged", cannot_import(anchor))
}

/// Also refuses what is no plain file, since opening a pipe would block for ever.
fn limits_for(anchor: &Path) -> Result<Limits> {
    let anchors = || {
        let entries = fs::read_dir(anchor).ok()?.flatten().map(|entry| entry.path());
        entries.filter(|path| path.extension() == Some("otf2".as_ref())).min()
    };
    if let Some(inside) = anchors() {
        bail!("it is a folder; name its anchor file, {}", inside.display());
    }
    ensure!(
        fs::metadata(anchor)?.is_file() && anchor.extension() == Some("otf2".as_ref()),
        "it is not an anchor file, whose name ends in .otf2"
    );
    let locations = fs::read_dir(anchor.with_extension("")).into_iter().flatten().flatten();
    let (mut files, mut bytes, mut definition_bytes) = (0, 0u64, 0u64);
    for path in locations.map(|entry| entry.path()).chain([anchor.with_extension("def")]) {
        let Ok(file) = fs::metadata(&path) else { continue };
        ensure!(file.is_file() || file.is_dir(), "{} is not a plain file", path.display());
        (files, bytes) = (files + 1, bytes.saturating_add(file.len()));
        if path.extension() == Some("def".as_ref()) {
            definition_bytes = definition_bytes.saturating_add(file.len());
        }
    }
    Ok(Limits {
        cpu_seconds: 5 + files / 10 + bytes / 500_000,
        data_bytes: definition_bytes
            .saturating_mul(64)
            .saturating_add(bytes / 8)
            .saturating_add(1 << 30),
    })
}

/// The child's part.
pub fn read(anchor: &Path, output: &Path) -> Result<()> {
    let gaps = with_progress("Importing", |progress| otf2::import(anchor, output, progress));
    gaps.map(|gaps| super::warn_of(&gaps)).with_context(|| cannot_import(anchor))
}
