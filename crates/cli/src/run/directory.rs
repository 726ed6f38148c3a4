//! Taking a directory for a run, without ever touching an earlier one.

use std::ffi::CStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use skewline_format::files;
use skewline_format::manifest::{self, Manifest};
use skewline_store::Directory;

use super::job::Job;

/// Starts the names of files that are still being written.
const PARTIAL: &str = ".partial-";
/// Leaves room for a file's name within the kernel's limit.
const MAX_PATH_BYTES: usize = 3840;

/// Puts the manifest in place, or joins the other ranks of `job`.
pub(super) fn claim(chosen: Option<&Path>, manifest: &[u8], job: Option<&Job>) -> Result<PathBuf> {
    let manifest = &skewline_store::sealed(manifest);
    let take = |path: &Path| {
        ensure!(
            std::path::absolute(path)?.as_os_str().len() <= MAX_PATH_BYTES,
            "the output directory's path is longer than {MAX_PATH_BYTES} bytes; choose a shorter one"
        );
        try_to_take(path, manifest, job)
            .with_context(|| format!("cannot write to the output directory {}", path.display()))
    };
    if let Some(path) = chosen {
        let contents = if path.join(files::MANIFEST).exists() {
            "already holds a run"
        } else {
            "is not empty"
        };
        ensure!(
            take(path)?,
            "the output directory {} {contents}; choose another, or remove it",
            path.display()
        );
        return Ok(path.to_owned());
    }
    let name = job.map_or_else(
        || format!("skewline-{}", local_time()),
        |job| format!("skewline-job-{}", job.key),
    );
    let (mut path, mut number) = (PathBuf::from(&name), 1);
    while !take(&path)? {
        number += 1;
        path = format!("{name}-{number}").into();
    }
    Ok(path)
}

fn try_to_take(path: &Path, contents: &[u8], job: Option<&Job>) -> io::Result<bool> {
    if path.exists() && !path.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let manifest = path.join(files::MANIFEST);
    let is_empty = fs::read_dir(path)?
        .flatten()
        .all(|entry| entry.file_name().to_string_lossy().starts_with(PARTIAL));
    let is_first = is_empty && {
        let mut file =
            tempfile::Builder::new().prefix(PARTIAL).tempfile_in(path).map_err(without_path)?;
        file.write_all(contents)?;
        is_created(file.persist_noclobber(&manifest).map_err(|failure| failure.error))?
    };
    let Some(job) = job else { return Ok(is_first) };
    let theirs = fs::read(manifest).unwrap_or_default();
    // A rank that is here already belongs to an earlier command of the same job.
    Ok(Manifest(&theirs).value(manifest::JOB) == Some(job.key.as_bytes())
        && is_created(File::create_new(path.join(format!(".rank-{}", job.rank))))?)
}

/// The name of a temporary file would only distract.
fn without_path(error: io::Error) -> io::Error {
    error.kind().into()
}

fn is_created(result: io::Result<File>) -> io::Result<bool> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        result => result.map(|_| true),
    }
}

/// True for one rank at most, and only after the commands of all have ended.
pub(super) fn is_last_rank(directory: &Directory, job: &Job) -> bool {
    directory.ended_commands() >= job.ranks
        && File::create_new(directory.path.join(".ended")).is_ok()
}

fn local_time() -> String {
    let mut text = [0u8; 32];
    // SAFETY: zeros are a valid `tm`, and `strftime` is told the buffer's size.
    unsafe {
        let mut fields = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut fields);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c"%Y%m%d-%H%M%S".as_ptr(), &fields);
    }
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
}
