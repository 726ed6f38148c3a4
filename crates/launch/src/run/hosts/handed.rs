//! A process that the runtime has handed over instead of starting it.

use anyhow::{Context, Result};
use skewline_format::files::DIRECTORY_VARIABLE;
use skewline_store::Directory;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A process that was about to start.
#[derive(clap::Args)]
pub struct Handed {
    pub(super) preload: OsString,
    /// As it was given to `exec`.
    pub(super) path: PathBuf,
    /// With the program's name. For a script, the kernel has put the interpreter in front.
    pub(super) words: Vec<OsString>,
}

impl Handed {
    pub(super) fn arguments(&self) -> &[OsString] {
        let mut start = [0; 2];
        let is_script =
            File::open(&self.path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && &start == b"#!";
        let script = self.words.iter().skip(1).position(|word| *word == *self.path);
        let first = script.filter(|_| is_script).map_or(1, |index| index + 2);
        self.words.get(first..).unwrap_or_default()
    }

    pub(super) fn command(&self, arguments: &[OsString]) -> Command {
        // A bare name would be sought in `PATH`.
        let is_bare = self.path.parent() == Some(Path::new(""));
        let mut command = Command::new(Path::new(if is_bare { "." } else { "" }).join(&self.path));
        command.arg0(self.words.first().cloned().unwrap_or_default());
        command.args(arguments).env("LD_PRELOAD", &self.preload);
        command
    }
}

pub(super) fn the_run() -> Result<Directory> {
    let path = std::env::var_os(DIRECTORY_VARIABLE).context("this process belongs to no run")?;
    Ok(Directory::open(path.as_ref())?)
}
