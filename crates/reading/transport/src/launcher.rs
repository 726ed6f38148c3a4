//! The launcher that started this process, and the MPI libraries that may be its own.

use std::path::{Path, PathBuf};

use skewline_format::launchers::{self, PMI, PMI_PORT, PMIX, SLURM};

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

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Launch {
    /// `mpirun` goes before Slurm, in whose step its daemons may run.
    pub fn around_us() -> Option<Launch> {
        let (size, families) = if let Some(size) = variable(launchers::OPEN_MPI.size) {
            (Some(size), [OPEN_MPI, STANDARD, &[]])
        } else if let Some(size) = variable(PMI.size) {
            (Some(size), [MPICH, STANDARD, OPEN_MPI])
        } else if variable(PMIX.rank).is_some() {
            (variable(PMIX.size), [OPEN_MPI, MPICH, STANDARD])
        } else {
            let size = variable(SLURM.size).filter(|size| size != "1");
            (size.clone(), [MPICH, STANDARD, OPEN_MPI])
        };
        let is_launched =
            size.is_some() || [PMIX, PMI, PMI_PORT].iter().any(|it| variable(it.rank).is_some());
        is_launched.then(|| Launch { size: size.and_then(|size| size.parse().ok()), families })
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
    const DAEMONS: [&str; 6] = ["mpirun", "mpiexec", "orte", "prte", "hydra_", "mpispawn"];
    skewline_sys::process::ancestors().find_map(|pid| {
        let program = std::fs::read_link(format!("/proc/{pid}/exe")).ok()?;
        let name = program.file_name()?.to_str()?;
        DAEMONS.iter().any(|start| name.starts_with(start)).then_some(())?;
        Some(program.parent()?.parent()?.to_owned())
    })
}
