//! Copying the binary and the libraries into the run directory, the one place that all hosts see.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{StatVfsMountFlags, statvfs};
use skewline_format::files::{
    ACC_HOOK_LIBRARY, RUNTIME_LIBRARY, STAGE, STAGED_HELPER, is_wrapper_library,
};
use skewline_format::manifest;
use skewline_store::Directory;

use crate::runtime::cache::is_fit_for_loader;

const SEPARATORS: &[u8] = b": ;";

pub(super) fn is_our_library(path: &[u8]) -> bool {
    [RUNTIME_LIBRARY, ACC_HOOK_LIBRARY].iter().any(|name| path.ends_with(name.as_bytes()))
        || is_wrapper_library(path)
}

pub(super) fn exists(directory: &Directory) -> bool {
    directory.path.join(STAGE).exists()
}

/// A process that is not finished could still start another with these libraries.
pub(super) fn remove_if_unused(directory: &Directory) {
    if exists(directory) && directory.unfinished() == 0 {
        let _ = fs::remove_dir_all(directory.path.join(STAGE));
    }
}

pub(super) struct Stage<'a> {
    directory: &'a Directory,
    folder: PathBuf,
}

impl Stage<'_> {
    /// `None` if nothing can be run from there. The other hosts must then see the originals.
    pub(super) fn new(directory: &Directory) -> Option<Stage<'_>> {
        if statvfs(&directory.path).ok()?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
            return None;
        }
        let stage = Stage { directory, folder: directory.path.join(STAGE) };
        fs::create_dir_all(&stage.folder).ok()?;
        stage.copy(Path::new("/proc/self/exe"), STAGED_HELPER.as_ref()).ok()?;
        Some(stage)
    }

    /// A list of paths, with those of our libraries replaced by those of copies.
    pub(super) fn staged(&self, list: &OsStr) -> OsString {
        let stage_part = |part: &[u8]| {
            let length = part.iter().position(|byte| SEPARATORS.contains(byte));
            let (path, separator) = part.split_at(length.unwrap_or(part.len()));
            let original = Path::new(OsStr::from_bytes(path));
            let copy = original
                .file_name()
                .filter(|_| is_our_library(path) && is_fit_for_loader(&self.folder))
                .and_then(|name| self.copy(original, name).ok());
            [copy.as_deref().unwrap_or(original).as_os_str().as_bytes(), separator].concat()
        };
        let parts = list.as_bytes().split_inclusive(|byte| SEPARATORS.contains(byte));
        OsString::from_vec(parts.flat_map(stage_part).collect())
    }

    /// The copies may have half of the room that is kept for finishing, whose files are compressed.
    fn has_room_for(&self, bytes: u64) -> bool {
        let room_bytes = self.directory.values(manifest::ROOM).first().map(|room| room.parse());
        let copies = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let taken_bytes: u64 = copies.flat_map(|copy| copy.metadata()).map(|copy| copy.len()).sum();
        room_bytes.and_then(Result::ok).is_none_or(|room: u64| taken_bytes + bytes <= room / 2)
    }

    fn copy(&self, original: &Path, name: &OsStr) -> io::Result<PathBuf> {
        let path = self.folder.join(name);
        if !path.exists() {
            if !self.has_room_for(original.metadata()?.len()) {
                return Err(io::ErrorKind::StorageFull.into());
            }
            let mut file = tempfile::Builder::new()
                .prefix(skewline_format::files::PARTIAL_PREFIX)
                .tempfile_in(&self.directory.path)?;
            io::copy(&mut File::open(original)?, file.as_file_mut())?;
            file.as_file().set_permissions(fs::Permissions::from_mode(0o700))?;
            // Closed first, or it could not be run. Another launcher's copy may be in use already.
            match file.into_temp_path().persist_noclobber(&path) {
                Err(failure) if !path.exists() => return Err(failure.error),
                _ => {}
            }
        }
        Ok(path)
    }
}
