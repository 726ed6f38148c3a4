//! Finding and opening a run.

use std::io;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use skewline_causality::mpi::align_clocks;
use skewline_format::files;
use skewline_store::{Directory, OpenError, Run, Workers};

pub fn open(path: &Path) -> Result<Run, OpenError> {
    Ok(open_with(&Directory::open(path)?, Workers::default()))
}

/// Collective. The hosts' clocks are on one scale afterwards.
pub fn open_with(directory: &Directory, workers: Workers) -> Run {
    // The log of each process that is still running is held open.
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    let mut run = Run::open_with(directory, workers);
    align_clocks(&mut run);
    run
}

/// In the current directory.
pub fn newest_run() -> io::Result<PathBuf> {
    let unreadable =
        |error| io::Error::other(format!("cannot read the current directory: {error}"));
    let entries = std::fs::read_dir(".").map_err(unreadable)?;
    let paths = entries.flatten().map(|entry| PathBuf::from(entry.file_name())).chain([".".into()]);
    let started = |path: PathBuf| {
        let time = std::fs::metadata(path.join(files::MANIFEST)).ok()?.modified().ok()?;
        Directory::open(&path).is_ok().then_some((time, path))
    };
    let advice =
        "there is no run in this directory; name one, or make one with `skewline run -- COMMAND`";
    paths.filter_map(started).max().map(|(_, path)| path).ok_or_else(|| io::Error::other(advice))
}
