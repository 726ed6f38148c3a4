//! `skewline config`: flags and paths for building against the libraries that this binary carries.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use rustix::fs::{StatVfsMountFlags, statvfs};

use crate::runtime::cache;

const FORTRAN_INCLUDE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/f77papi.h"));

const PAPI_FILES: &[(&str, &[u8])] = &[
    ("lib/libpapi.so.7.0", include_bytes!(env!("PAPI_PATH"))),
    ("lib/pkgconfig/papi.pc", include_bytes!("../../papi/papi.pc")),
    ("include/papi.h", include_bytes!("../../papi/include/papi.h")),
    ("include/papi_constants.h", include_bytes!("../../papi/include/papi_constants.h")),
    ("include/fpapi.h", include_bytes!("../../papi/include/fpapi.h")),
    ("include/f77papi.h", FORTRAN_INCLUDE),
    ("include/f90papi.h", FORTRAN_INCLUDE),
];

const ACC_FILES: &[(&str, &[u8])] = &[
    ("lib/libskewline_acc.so.1", include_bytes!(env!("ACC_PATH"))),
    ("include/skewline_acc.h", include_bytes!("../../acc-c/include/skewline_acc.h")),
];

#[derive(Clone, Copy, ValueEnum)]
enum Library {
    /// The replacement for PAPI 7.0
    Papi,
    /// The dispatcher of profiling events, for an OpenACC runtime
    Acc,
}

#[derive(Args)]
#[command(group = ArgGroup::new("wanted").required(true).multiple(true))]
pub struct Options {
    /// The compiler's flags
    #[arg(long, group = "wanted")]
    cflags: bool,
    /// The linker's flags
    #[arg(long, group = "wanted")]
    libs: bool,
    /// The folder for LD_LIBRARY_PATH
    #[arg(long, group = "wanted", conflicts_with_all = ["cflags", "libs"])]
    libdir: bool,
    library: Library,
}

pub fn config(options: &Options) -> Result<()> {
    let (name, files) = match options.library {
        Library::Papi => ("papi", PAPI_FILES),
        Library::Acc => ("skewline_acc", ACC_FILES),
    };
    let root = install(name, files)?;
    let (headers, libraries) = (root.join("include"), root.join("lib"));
    let (headers, libraries) = (headers.display(), libraries.display());
    let words = [
        options.cflags.then(|| format!("-I{headers}")),
        options.libs.then(|| format!("-L{libraries} -Wl,-rpath,{libraries} -l{name}")),
        options.libdir.then(|| libraries.to_string()),
    ];
    Ok(writeln!(io::stdout(), "{}", words.into_iter().flatten().collect::<Vec<_>>().join(" "))?)
}

/// The first of the files is the library.
fn install(name: &str, files: &[(&str, &[u8])]) -> Result<PathBuf> {
    let mut problems = Vec::new();
    for directory in cache::directories() {
        match cache::unpack(&directory, files)
            .and_then(|root| link(name, &root.join(files[0].0)).map(|()| root))
        {
            Ok(root) => return Ok(root),
            Err(error) => problems.push(format!("{}: {error:#}", directory.display())),
        }
    }
    bail!(
        "found no place for lib{name} ({}); set XDG_CACHE_HOME to a writable directory that allows execution",
        problems.join("; ")
    )
}

/// Gives the library the name that the linker looks for.
fn link(name: &str, library: &Path) -> Result<()> {
    ensure!(
        !statvfs(library)?.f_flag.contains(StatVfsMountFlags::NOEXEC),
        "it does not allow execution"
    );
    let link = library.with_file_name(format!("lib{name}.so"));
    match std::os::unix::fs::symlink(library.file_name().unwrap_or_default(), link) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(()),
    }
}
