//! The preloaded library, which this binary carries inside it.

pub mod cache;
mod catalog;

use std::path::PathBuf;

use anyhow::{Result, bail};

pub use catalog::{Catalog, Support};

pub struct Runtime {
    pub path: PathBuf,
    pub catalog: Catalog,
}

impl Runtime {
    /// Writes the library to the first place from which it loads. Call this before any thread
    /// is started.
    pub fn install() -> Result<Runtime> {
        let mut problems = Vec::new();
        for directory in cache::directories() {
            let installed = cache::write_library(&directory)
                .and_then(|path| Ok(Runtime { catalog: Catalog::load(&path)?, path }));
            match installed {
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
