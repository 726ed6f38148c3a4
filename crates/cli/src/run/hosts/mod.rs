//! Jobs on several hosts. The runtime hands each launcher to [`launch`], which sees to it that the
//! runtime reaches the other hosts, and each rank there to [`attend`], which does for that rank what
//! `skewline run` does on its own host.

mod attend;
mod forward;
mod keeper;
mod launch;
mod open_mpi;
mod stage;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use skewline_format::files::DIRECTORY_VARIABLE;
use skewline_store::Directory;

pub use attend::attend;
pub(super) use keeper::Keeper;
pub use launch::launch;

/// A process that was about to start.
#[derive(clap::Args)]
pub struct Handed {
    preload: OsString,
    /// As it was given to `exec`.
    path: PathBuf,
    /// With the program's name. For a script, the kernel has put the interpreter in front.
    words: Vec<OsString>,
}

impl Handed {
    fn arguments(&self) -> &[OsString] {
        let mut start = [0; 2];
        let is_script =
            File::open(&self.path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && &start == b"#!";
        let script = self.words.iter().skip(1).position(|word| *word == *self.path);
        let first = script.filter(|_| is_script).map_or(1, |index| index + 2);
        self.words.get(first..).unwrap_or_default()
    }

    fn command(&self, arguments: &[OsString]) -> Command {
        // A bare name would be sought in `PATH`.
        let is_bare = self.path.parent() == Some(Path::new(""));
        let mut command = Command::new(Path::new(if is_bare { "." } else { "" }).join(&self.path));
        command.arg0(self.words.first().cloned().unwrap_or_default());
        command.args(arguments).env("LD_PRELOAD", &self.preload);
        command
    }
}

fn the_run() -> Result<Directory> {
    let path = std::env::var_os(DIRECTORY_VARIABLE).context("this process belongs to no run")?;
    Ok(Directory::open(path.as_ref())?)
}

/// The kind of network file system that `path` is on. FUSE counts, as most of its users are one.
pub fn network_file_system(path: &Path) -> Option<&'static str> {
    const KINDS: [(u32, &str); 14] = [
        (0x6969, "NFS"),
        (0x0bd0_0bd0, "Lustre"),
        (0x4750_4653, "GPFS"),
        (0x1983_0326, "BeeGFS"),
        (0x00c3_6400, "Ceph"),
        (0xfe53_4d42, "SMB"),
        (0xff53_4d42, "SMB"),
        (0xaad7_aaea, "PanFS"),
        (0x2003_0528, "OrangeFS"),
        (0x5346_414f, "AFS"),
        (0x0116_1970, "GFS2"),
        (0x7461_636f, "OCFS2"),
        (0x0102_1997, "9P"),
        (0x6573_5546, "FUSE"),
    ];
    let kind = rustix::fs::statfs(path).ok()?.f_type as u32;
    KINDS.into_iter().find(|&(magic, _)| magic == kind).map(|(_, name)| name)
}

/// A launcher may end before its own helpers, and after a kill before the other hosts have brought
/// their ranks' files in.
pub(super) fn wait_for_the_rest(directory: &Directory, keeper: &Keeper) -> io::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(5);
    let is_spread = stage::exists(directory);
    let (mut fewest, mut since) = (usize::MAX, Instant::now());
    loop {
        let left =
            if is_spread { directory.unfinished() } else { directory.unfinished_elsewhere() };
        if left < fewest {
            (fewest, since) = (left, Instant::now());
        }
        if left == 0 || since.elapsed() > PATIENCE {
            stage::remove_if_unused(directory);
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(100));
        keeper.fetch(directory);
        directory.finish_here(|_| true)?;
    }
}
