//! The host's own folder for live files, and the process that empties it if we are killed.
//!
//! Launchers kill a rank's process group, so the flusher has a session of its own. While the program
//! runs it copies the live files, for a report from another host and for a kill that spares nobody.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::ErrorKind::{Interrupted, WouldBlock};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use skewline_store::Directory;
use skewline_sys::process::Machine;

use super::{network_file_system, stage};

/// Copies start out often and grow rare, which spares the file system's servers in a long job.
const FIRST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(60);

pub(in crate::run) struct Flusher {
    /// The flusher learns of our end as the line closes.
    kept: Option<(PathBuf, UnixStream)>,
}

impl Flusher {
    /// Live files stay in the run directory.
    pub(super) fn none() -> Flusher {
        Flusher { kept: None }
    }

    /// The calling thread must be the only one.
    pub(in crate::run) fn start(
        directory: &Directory,
        is_ours: impl Fn(Option<u32>) -> bool + Sync,
    ) -> Flusher {
        let start = || {
            network_file_system(&directory.path)?;
            let (line, theirs) = UnixStream::pair().ok()?;
            let folder = make_folder()?;
            // SAFETY: there is no other thread, and the child never returns.
            if unsafe { libc::fork() } == 0 {
                detach(&theirs);
                keep(directory, &folder, theirs, is_ours);
                // SAFETY: this skips the exit handlers, which are the parent's.
                unsafe { libc::_exit(0) }
            }
            Some((folder, line))
        };
        Flusher { kept: start() }
    }

    /// The value of `SKEWLINE_HOST`.
    pub(in crate::run) fn variable(&self) -> OsString {
        let mut value = OsStr::from_bytes(Machine::this().host.as_bytes()).to_owned();
        value.extend(self.kept.as_ref().map(|(folder, _)| folder.as_os_str()));
        value
    }

    /// For when the program has ended. The flusher stays for any process that has outlived it.
    pub(in crate::run) fn fetch(&self, directory: &Directory) {
        if let Some((folder, _)) = &self.kept {
            let _ = directory.fetch(folder).and_then(|_| fs::remove_dir(folder));
        }
    }
}

/// Spares the flusher a look at the run, where it has nothing left to do.
impl Drop for Flusher {
    fn drop(&mut self) {
        if let Some((_, line)) = self.kept.as_mut().filter(|(folder, _)| !folder.exists()) {
            let _ = line.write_all(&[0]);
        }
    }
}

/// Shared memory comes last, since the program may need all of it.
fn make_folder() -> Option<PathBuf> {
    const LEAST_FREE_BYTES: u64 = 64 << 20;
    let is_fit = |place: &&Path| {
        let free_bytes = rustix::fs::statvfs(*place)
            .map_or(0, |system| system.f_bavail.saturating_mul(system.f_frsize));
        place.is_absolute()
            && network_file_system(place).is_none()
            && free_bytes >= LEAST_FREE_BYTES
    };
    let temporary = std::env::temp_dir();
    let places = [&temporary, Path::new("/tmp"), Path::new("/dev/shm")];
    let mut builder = tempfile::Builder::new();
    builder.prefix("skewline-live-").rand_bytes(12).permissions(fs::Permissions::from_mode(0o700));
    Some(places.into_iter().filter(is_fit).find_map(|place| builder.tempdir_in(place).ok())?.keep())
}

/// A launcher waits for all who hold the rank's pipes and sockets.
fn detach(line: &UnixStream) {
    skewline_sys::signal::change_mask(libc::SIG_BLOCK, u64::MAX);
    let open = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<i32> =
        open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // SAFETY: the name is a C string, and this process uses none of the other descriptors again.
    unsafe {
        libc::setsid();
        libc::prctl(libc::PR_SET_NAME, c"buffer-keeper".as_ptr());
        for descriptor in open.into_iter().filter(|&descriptor| descriptor != line.as_raw_fd()) {
            libc::close(descriptor);
        }
    }
    // So that no file of the run gets the number of stderr.
    std::mem::forget([(); 3].map(|()| File::open("/dev/null")));
}

fn keep(
    directory: &Directory,
    folder: &Path,
    mut line: UnixStream,
    is_ours: impl Fn(Option<u32>) -> bool + Sync,
) {
    let mut rest = FIRST_REST;
    loop {
        match line.set_read_timeout(Some(rest)).and_then(|()| line.read(&mut [0])) {
            Ok(1..) => return,
            Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => {
                let _ = directory.fetch(folder);
                rest = (2 * rest).min(LONGEST_REST);
            }
            _ => break,
        }
    }
    rest = Duration::from_millis(20);
    while directory.fetch(folder).is_ok_and(|running| running > 0) {
        std::thread::sleep(rest);
        rest = (2 * rest).min(LONGEST_REST);
    }
    // Live files are of no use without their run.
    let _ = match directory.path.try_exists() {
        Ok(false) => fs::remove_dir_all(folder),
        _ => fs::remove_dir(folder),
    };
    let _ = directory.finish_here(is_ours);
    stage::remove_if_unused(directory);
}
