//! `skewline config`: flags and paths for building against the libraries that this binary carries.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use rustix::fs::{StatVfsMountFlags, statvfs};

use crate::runtime::cache;

const FORTRAN_INCLUDE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/f77papi.h"));

/// It has the interface of the release that its file is named for.
static PAPI: [u8; include_bytes!(env!("PAPI_PATH")).len()] = *include_bytes!(env!("PAPI_PATH"));

static PAPI_FILES: &[(&str, &[u8])] = &[
    ("lib/libpapi.so.7.0", &PAPI),
    ("lib/libpapi.so.7.1", &PAPI),
    ("lib/libpapi.so.7.2", &PAPI),
    ("lib/pkgconfig/papi.pc", include_bytes!("../../libraries/papi/papi.pc")),
    ("include/papi.h", include_bytes!("../../libraries/papi/include/papi.h")),
    ("include/papi_constants.h", include_bytes!("../../libraries/papi/include/papi_constants.h")),
    ("include/fpapi.h", include_bytes!("../../libraries/papi/include/fpapi.h")),
    ("include/f77papi.h", FORTRAN_INCLUDE),
    ("include/f90papi.h", FORTRAN_INCLUDE),
];

/// `lib` can go on Python's path, or to `pip install`.
const API_FILES: &[(&str, &[u8])] = &[
    ("include/skewline.h", include_bytes!("../../libraries/api/include/skewline.h")),
    ("include/skewline.f90", include_bytes!("../../libraries/api/include/skewline.f90")),
    ("include/vt_user.h", include_bytes!("../../libraries/api/include/vt_user.h")),
    ("include/vampirtrace/vt_user.h", b"#include \"../vt_user.h\"\n"),
    ("include/vt_plugin_cntr.h", include_bytes!("../../libraries/api/include/vt_plugin_cntr.h")),
    (
        "include/scorep/SCOREP_MetricPlugins.h",
        include_bytes!("../../libraries/api/include/scorep/SCOREP_MetricPlugins.h"),
    ),
    (
        "include/scorep/SCOREP_MetricTypes.h",
        include_bytes!("../../libraries/api/include/scorep/SCOREP_MetricTypes.h"),
    ),
    (
        "include/scorep/SCOREP_User.h",
        include_bytes!("../../libraries/api/include/scorep/SCOREP_User.h"),
    ),
    ("share/file.c", include_bytes!("../../libraries/api/plugins/file.c")),
    ("lib/pyproject.toml", include_bytes!("../../libraries/api/python/pyproject.toml")),
    ("lib/skewline/__init__.py", include_bytes!("../../libraries/api/python/skewline/__init__.py")),
    ("lib/skewline/py.typed", b""),
];

const GA_OBJECT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/ga.o"));

const GA_FILES: &[(&str, &[u8])] = &[
    ("lib/skewline-ga.o", GA_OBJECT),
    ("lib/skewline-ga.options", include_bytes!(concat!(env!("OUT_DIR"), "/ga.options"))),
];

const ACC_FILES: &[(&str, &[u8])] = &[
    ("lib/libskewline_acc.so.1", include_bytes!(env!("ACC_PATH"))),
    ("include/skewline_acc.h", include_bytes!("../../libraries/acc-c/include/skewline_acc.h")),
];

#[derive(Clone, Copy, ValueEnum)]
pub enum Library {
    /// Annotations for C, C++, Fortran and Python, which need no library at run time, and the headers for plugins
    Api,
    /// What lets Skewline reach a static Global Arrays; put `--libs` before its libraries
    Ga,
    /// The replacement for PAPI 7.0 to 7.2
    Papi,
    /// The dispatcher of profiling events, for an OpenACC runtime
    Acc,
}

pub struct Files {
    /// Their folder in a prefix.
    pub folder: &'static str,
    /// The name for `-l`. That library is the first of the files.
    pub library: Option<&'static str>,
    pub all: &'static [(&'static str, &'static [u8])],
}

impl Library {
    pub fn files(self) -> Files {
        let (folder, library, all) = match self {
            Library::Api => ("api", None, API_FILES),
            Library::Ga => ("ga", None, GA_FILES),
            Library::Papi => ("papi", Some("papi"), PAPI_FILES),
            Library::Acc => ("acc", Some("skewline_acc"), ACC_FILES),
        };
        Files { folder, library, all }
    }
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
    /// The folder for LD_LIBRARY_PATH, or with `api` for PYTHONPATH
    #[arg(long, group = "wanted", conflicts_with_all = ["cflags", "libs"])]
    libdir: bool,
    /// What to build against
    library: Library,
}

pub fn config(options: &Options) -> Result<()> {
    let Files { folder, library: name, all } = options.library.files();
    let root = cache::installed(folder, all).map_or_else(|| install(name, all), Ok)?;
    let (headers, libraries) = (root.join("include"), root.join("lib"));
    let (headers, libraries) = (headers.display(), libraries.display());
    let words = [
        options.cflags.then(|| format!("-I{headers}")),
        options.libs.then(|| match name {
            Some(name) => format!("-L{libraries} -Wl,-rpath,{libraries} -l{name}"),
            None if matches!(options.library, Library::Ga) => {
                format!("-Wl,@{libraries}/skewline-ga.options -Wl,{libraries}/skewline-ga.o")
            }
            // Before glibc 2.34, `dlsym` is there.
            None => "-ldl".to_owned(),
        }),
        options.libdir.then(|| libraries.to_string()),
    ];
    Ok(writeln!(io::stdout(), "{}", words.into_iter().flatten().collect::<Vec<_>>().join(" "))?)
}

/// If there is a library, it is the first of the files.
fn install(name: Option<&str>, files: &[(&str, &[u8])]) -> Result<PathBuf> {
    let mut problems = Vec::new();
    for directory in cache::directories() {
        match cache::unpack(&directory, files).and_then(|root| {
            name.map_or(Ok(()), |name| link(name, &root.join(files[0].0))).map(|()| root)
        }) {
            Ok(root) => return Ok(root),
            Err(error) => problems.push(format!("{}: {error:#}", directory.display())),
        }
    }
    bail!(
        "found no place for the files ({}); set XDG_CACHE_HOME to a writable directory that allows execution",
        problems.join("; ")
    )
}

/// Gives the library the name that the linker looks for.
pub fn link(name: &str, library: &Path) -> Result<()> {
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
