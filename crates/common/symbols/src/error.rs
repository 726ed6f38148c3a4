//! Why a module cannot be named.

use std::io;
use std::path::PathBuf;

/// A module's file cannot be used, and no debug file stands in for it.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{} is missing", .0.display())]
    Missing(PathBuf),
    #[error("{} cannot be read: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error("{} is not an ELF file for a 64-bit machine like this one", .0.display())]
    NotElf(PathBuf),
    #[error("{} is a truncated or damaged ELF file", .0.display())]
    Damaged(PathBuf),
    #[error("{} has been rebuilt since the run", .0.display())]
    Rebuilt(PathBuf),
    #[error("[vdso] belongs to another kernel than the one running here")]
    OtherKernel,
}
