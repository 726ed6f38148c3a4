//! Where the embedded files are kept, so that the loader and compilers can name them.

use std::env;
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rustix::process::geteuid;
use skewline_format::{chunk, files};

const LIBRARY: &[u8] = include_bytes!(env!("RUNTIME_PATH"));
const ACC_HOOK: &[u8] = include_bytes!(env!("ACC_HOOK_PATH"));
/// In the order of [`files::WRAPPER_LIBRARIES`].
const WRAPPERS: [&[u8]; 2] =
    [include_bytes!(env!("WRAP_IO_PATH")), include_bytes!(env!("WRAP_MEMORY_PATH"))];

/// In a prefix, each set of files has a folder here.
pub const INSTALLED: &str = "lib/skewline";

/// The preloaded libraries, as a prefix has them in one folder.
pub fn libraries() -> Vec<(&'static str, &'static [u8])> {
    let wrappers = files::WRAPPER_LIBRARIES.into_iter().map(|(_, name)| name).zip(WRAPPERS);
    let both = [(files::RUNTIME_LIBRARY, LIBRARY), (files::ACC_HOOK_LIBRARY, ACC_HOOK)];
    both.into_iter().chain(wrappers).collect()
}

/// The folder `name` of the prefix that this binary is in, if it holds exactly these files.
pub fn installed(name: &str, files: &[(&str, &[u8])]) -> Option<PathBuf> {
    let folder = env::current_exe().ok()?.ancestors().nth(2)?.join(INSTALLED).join(name);
    let is_whole = files.iter().all(|(name, bytes)| holds(&folder.join(name), bytes));
    (is_whole && is_fit_for_loader(&folder)).then_some(folder)
}

fn holds(path: &Path, contents: &[u8]) -> bool {
    fs::read(path).is_ok_and(|bytes| bytes == contents)
}

/// The home directory comes first: on a cluster, it is the one that every node sees.
pub fn directories() -> impl Iterator<Item = PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let private = format!("skewline-{}", geteuid().as_raw());
    let candidates = [
        variable("XDG_CACHE_HOME").map(|cache| cache.join("skewline")),
        variable("HOME").map(|home| home.join(".cache/skewline")),
        variable("TMPDIR").map(|temporary| temporary.join(&private)),
        Some(Path::new("/tmp").join(&private)),
    ];
    candidates.into_iter().flatten().filter(|path| path.is_absolute())
}

pub(super) fn write_library(cache: &Path) -> Result<PathBuf> {
    Ok(unpack(cache, &libraries()[..2])?.join(files::RUNTIME_LIBRARY))
}

/// Writes the libraries of wrappers that `requests` need beside the runtime's folder, unless they are in it.
pub fn write_wrappers(runtime: &Path, requests: &[String]) -> Result<Vec<PathBuf>> {
    let cache = runtime.ancestors().nth(2).unwrap_or(runtime);
    let all = files::WRAPPER_LIBRARIES.into_iter().zip(WRAPPERS);
    all.filter(|((source, _), _)| requests.iter().any(|request| request == source))
        .map(|((_, name), bytes)| match runtime.with_file_name(name) {
            installed if holds(&installed, bytes) => Ok(installed),
            _ => Ok(unpack(cache, &[(name, bytes)])?.join(name)),
        })
        .collect()
}

/// Writes files, given by relative path, into a folder that is named after their contents.
pub fn unpack(cache: &Path, files: &[(&str, &[u8])]) -> Result<PathBuf> {
    ensure!(
        is_fit_for_loader(cache),
        "the loader's variables cannot hold a path with a space, colon, semicolon or dollar sign"
    );
    create_directory(cache)?;
    // Whoever can write here chooses code that runs in the measured program.
    let (link, target) = (fs::symlink_metadata(cache)?, fs::metadata(cache)?);
    ensure!(
        [link.uid(), target.uid()] == [geteuid().as_raw(); 2] && target.mode() & 0o022 == 0,
        "other users can write to it"
    );
    let checksum =
        files.iter().fold(0u32, |sum, (_, bytes)| chunk::checksum(bytes) ^ sum.rotate_left(1));
    let directory = cache.join(format!("{}-{checksum:08x}", env!("CARGO_PKG_VERSION")));
    files.iter().try_for_each(|(name, bytes)| write_file(&directory.join(name), bytes))?;
    Ok(directory)
}

pub fn is_fit_for_loader(path: &Path) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| b" :;$".contains(byte))
}

fn create_directory(path: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    let is_in_place = || holds(path, contents);
    if !is_in_place() {
        let directory = path.parent().unwrap_or(path);
        create_directory(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(contents)?;
        // Another rank may have won the race, and be running from its copy.
        if let Err(taken) = file.persist_noclobber(path)
            && !is_in_place()
        {
            taken.file.persist(path)?;
        }
    }
    Ok(())
}
