//! Output that appears whole or not at all, and never in place of something else.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::{TempDir, TempPath};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    File,
    Folder,
    PrivateFolder,
}

/// A hidden folder beside the target, which is removed when this is dropped.
pub(super) struct Stage {
    folder: TempDir,
    target: PathBuf,
    shape: Shape,
}

impl Stage {
    /// Only an empty folder may be there already.
    pub fn new(target: &Path, shape: Shape) -> Result<Stage> {
        let is_free = match fs::symlink_metadata(target) {
            Ok(found) if found.is_dir() && shape != Shape::File => {
                target.file_name().is_some() && fs::read_dir(target)?.next().is_none()
            }
            found => found.is_err(),
        };
        ensure!(is_free, "{} already exists; choose another path, or remove it", target.display());
        let parent = target.parent().filter(|parent| !parent.as_os_str().is_empty());
        let prepare = |parent: &Path| -> io::Result<Stage> {
            fs::create_dir_all(parent)?;
            // The name of the temporary folder would only distract.
            let folder = tempfile::Builder::new()
                .prefix(skewline_format::files::PARTIAL_PREFIX)
                .tempdir_in(parent);
            let folder = folder.map_err(|error| error.kind())?;
            let stage = Stage { folder, target: target.to_owned(), shape };
            match shape {
                Shape::File => {}
                Shape::Folder => fs::create_dir(stage.path())?,
                Shape::PrivateFolder => DirBuilder::new().mode(0o700).create(stage.path())?,
            }
            Ok(stage)
        };
        prepare(parent.unwrap_or(".".as_ref())).with_context(|| cannot_write(target))
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The folder to fill, or the file to create.
    pub fn path(&self) -> PathBuf {
        self.folder().join("output")
    }

    pub fn publish(self) -> Result<()> {
        let moved = match self.shape {
            Shape::File => TempPath::try_from_path(self.path())?
                .persist_noclobber(&self.target)
                .map_err(|failure| failure.error),
            // This replaces nothing but an empty folder.
            _ => fs::rename(self.path(), &self.target),
        };
        moved.with_context(|| cannot_write(&self.target))
    }
}

pub(super) fn cannot_write(target: &Path) -> String {
    format!("cannot write {}", target.display())
}
