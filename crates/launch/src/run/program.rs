//! Finding out, before it starts, whether a program can be measured.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind, ReadCache, elf};
use rustix::fs::{Access, access};

#[derive(Debug)]
pub(super) enum Unfit {
    Missing(PathBuf),
    Refused(PathBuf, String),
}

impl Unfit {
    /// The statuses that a shell has for these.
    pub(super) fn status(&self) -> u8 {
        if matches!(self, Unfit::Missing(_)) { 127 } else { 126 }
    }
}

impl std::error::Error for Unfit {}

impl fmt::Display for Unfit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Unfit::Missing(path) if path.is_file() => {
                write!(
                    out,
                    "{0}: command not found; for the file in this directory, write ./{0}",
                    path.display()
                )
            }
            Unfit::Missing(path) => write!(out, "{}: command not found", path.display()),
            Unfit::Refused(path, reason) => write!(out, "{} {reason}", path.display()),
        }
    }
}

pub(super) fn check(name: &OsStr) -> Result<(), Unfit> {
    let path = find(name).ok_or_else(|| Unfit::Missing(name.into()))?;
    obstacle(&path).map_or(Ok(()), |reason| Err(Unfit::Refused(path, reason.to_owned())))
}

pub(super) fn is_executable(path: &Path) -> bool {
    access(path, Access::EXEC_OK).is_ok()
}

/// The file that `execvp` would run, or fail on.
pub(super) fn find(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Some(PathBuf::from(name)).filter(|path| !matches!(path.try_exists(), Ok(false)));
    }
    let search = std::env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let files = || {
        std::env::split_paths(&search)
            .map(|directory| directory.join(name))
            .filter(|path| path.is_file())
    };
    files().find(|path| is_executable(path)).or_else(|| files().next())
}

fn obstacle(path: &Path) -> Option<&'static str> {
    if path.is_dir() {
        return Some("is a directory");
    }
    if !is_executable(path) || !path.is_file() {
        return Some("is not executable");
    }
    // A script, or a file that may be run but not read, gets the benefit of the doubt.
    let file = &ReadCache::new(File::open(path).ok()?);
    if FileKind::parse(file).ok()? == FileKind::Elf32 {
        return Some("is a 32-bit program, and Skewline measures 64-bit ones");
    }
    let header = elf::FileHeader64::<Endianness>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    let has_loader = header
        .program_headers(endian, file)
        .ok()?
        .iter()
        .any(|segment| segment.p_type(endian) == elf::PT_INTERP);
    let is_loader = path.file_name()?.as_bytes().starts_with(b"ld-linux");
    (!has_loader && !is_loader).then_some(
        "is statically linked, so the runtime cannot be preloaded into it; link it without -static",
    )
}
