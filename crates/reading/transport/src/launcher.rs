//! The launcher that started this process, and the MPI libraries that may be its own.

use std::path::{Path, PathBuf};

use skewline_format::{launchers, programs};

/// Names the library where the search would miss it.
pub(super) const LIBRARY_VARIABLE: &str = "SKEWLINE_MPI_LIBRARY";

const OPEN_MPI: &[&str] = &["libmpi.so.40"];
/// Intel MPI and MVAPICH have the first name too.
const MPICH: &[&str] = &["libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"];
const STANDARD: &[&str] = &["libmpi_abi.so.1", "libmpi_abi.so.0"];

pub struct Launch {
    /// How many processes it has started, if it says.
    pub size: Option<usize>,
    /// The likeliest first.
    families: [&'static [&'static str]; 3],
}

impl Launch {
    /// The innermost launcher that an MPI library can join.
    pub fn around_us() -> Option<Launch> {
        let number = |name: &str| std::env::var(name).ok()?.parse().ok();
        launchers::around(number).find_map(|launcher| {
            let size = number(launcher.size).map(|size| size as usize);
            let families = match launcher {
                launchers::OPEN_MPI => [OPEN_MPI, STANDARD, &[]],
                launchers::PMIX => [OPEN_MPI, MPICH, STANDARD],
                launchers::PMI | launchers::PMI_PORT => [MPICH, STANDARD, OPEN_MPI],
                launchers::SLURM if size > Some(1) => [MPICH, STANDARD, OPEN_MPI],
                _ => return None,
            };
            Some(Launch { size, families })
        })
    }

    /// Those beside the launcher's own program come before those that the loader finds by name.
    pub fn libraries(&self) -> Vec<PathBuf> {
        if let Some(chosen) = std::env::var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty()) {
            return vec![chosen.into()];
        }
        let names = || self.families.into_iter().flatten();
        let prefix = installation().unwrap_or_default();
        let beside = ["lib", "lib64", "lib/release"]
            .into_iter()
            .flat_map(|folder| names().map(move |name| Path::new(folder).join(name)))
            .map(|path| prefix.join(path))
            .filter(|path| path.is_absolute() && path.exists());
        beside.chain(names().map(PathBuf::from)).collect()
    }
}

/// The folder above the `bin` of the nearest ancestor that is part of an MPI.
fn installation() -> Option<PathBuf> {
    skewline_sys::process::ancestors().find_map(|pid| {
        let program = std::fs::read_link(format!("/proc/{pid}/exe")).ok()?;
        let name = program.file_name()?.to_str()?;
        (programs::is_front_end(name) || programs::is_daemon(name)).then_some(())?;
        Some(program.parent()?.parent()?.to_owned())
    })
}
