//! The preloaded library, which this binary carries inside it.

pub mod cache;
mod catalog;

use std::path::PathBuf;

use anyhow::{Result, bail};
use skewline_format::files::RUNTIME_LIBRARY;

pub use catalog::{Catalog, Support};

/// Its name in a prefix.
pub const FOLDER: &str = "runtime";

pub struct Runtime {
    pub path: PathBuf,
    pub catalog: Catalog,
}

impl Runtime {
    /// Takes the library from our prefix, or writes it to the first place from which it loads.
    /// Call this before any thread is started.
    pub fn install() -> Result<Runtime> {
        skewline_sys::seccomp::learn(None);
        let load = |path: PathBuf| Ok(Runtime { catalog: Catalog::load(&path)?, path });
        if let Some(folder) = cache::installed(FOLDER, &cache::libraries())
            && let Ok(runtime) = load(folder.join(RUNTIME_LIBRARY))
        {
            return Ok(runtime);
        }
        let mut problems = Vec::new();
        for directory in cache::directories() {
            match cache::write_library(&directory).and_then(load) {
                Ok(runtime) => return Ok(runtime),
                Err(error) => problems.push(format!("{}: {error:#}", directory.display())),
            }
        }
        bail!(
            "found no place for the runtime library ({}); set XDG_CACHE_HOME to a writable directory that allows execution",
            problems.join("; ")
        )
    }
}
