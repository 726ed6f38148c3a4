//! The MPI libraries that the tests run under.

use crate::support::{Finished, Lab, MPICH, OPEN_MPI, tool};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    OpenMpi,
    Mpich,
    /// MPICH 5 with the standard ABI.
    Standard,
}

pub const DEBIAN: [Library; 2] = [Library::OpenMpi, Library::Mpich];
pub const ALL: [Library; 3] = [Library::OpenMpi, Library::Mpich, Library::Standard];

/// `./dev compat` puts another library in the place of one, and names that in `SKEWLINE_TEST_MPI`.
pub fn chosen<const N: usize>(all: [Library; N]) -> impl Iterator<Item = Library> {
    let only = std::env::var("SKEWLINE_TEST_MPI").ok();
    let is_chosen = |it: &Library| only.as_ref().is_none_or(|only| *only == format!("{it:?}"));
    let chosen = Vec::from_iter(all.into_iter().filter(is_chosen));
    assert!(!chosen.is_empty(), "none is called {only:?}");
    chosen.into_iter()
}

impl Library {
    /// `name` is `mpicc`, `mpicxx` or `mpif90`.
    pub fn compiler(self, name: &str) -> String {
        match self {
            Library::OpenMpi => format!("{name}.openmpi"),
            Library::Mpich => format!("{name}.mpich"),
            Library::Standard => tool("mpich", &format!("{name}_abi")),
        }
    }

    pub fn launcher(self) -> String {
        match self {
            Library::OpenMpi => OPEN_MPI.to_owned(),
            Library::Mpich => MPICH.to_owned(),
            Library::Standard => MPICH.replace("mpirun.mpich", &tool("mpich", "mpiexec")),
        }
    }

    /// A lab with a C program from `tests/programs/mpi`.
    pub fn lab(self, program: &str, flags: &str) -> Lab {
        println!("{program} under {self:?} {flags}");
        // gcc takes MPICH's MPI_STATUSES_IGNORE for an array that is too short.
        let compiler = format!("{} -O1 -Wno-stringop-overflow {flags}", self.compiler("mpicc"));
        Lab::with(&compiler, &format!("mpi/{program}.c"))
    }

    /// Measures a job that must succeed, with a fresh truth.
    #[track_caller]
    pub fn measure(self, lab: &Lab, ranks: u64, command: &str) -> Finished {
        lab.write("truth", "");
        lab.measure(&format!("-- {} -n {ranks} {command}", self.launcher()))
    }
}
