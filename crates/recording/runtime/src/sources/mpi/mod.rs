//! Every MPI call, for any of the three binary interfaces and with no MPI headers.
//!
//! `table` lists the functions and exports their wrappers, which all lead to `intercept`. That
//! records the call, and has the file for its kind add the details. The runtime sends no messages
//! and remembers no requests: handles go into the run, and the analysis follows them.

mod abi;
mod bridges;
mod call;
mod collectives;
mod communicators;
mod completion;
mod files;
mod function;
mod intercept;
mod library;
mod messages;
mod nested;
mod one_sided;
mod sleeps;
mod startup;
mod table;
mod world;

use skewline_recorder::{Description, Process, Source};

pub struct Mpi;

impl Source for Mpi {
    fn describe(&self) -> Description {
        Description {
            name: "mpi",
            usage: "mpi",
            summary: "MPI calls and messages under Open MPI, MPICH and the standard ABI; needs no rebuild",
            is_default: true,
        }
    }

    fn start_process(
        &self,
        _process: &'static Process,
        _settings: &str,
    ) -> Result<(), &'static str> {
        intercept::OUTER_CALL.reserve()?;
        startup::enable();
        Ok(())
    }
}

pub fn is_wrapped(name: &[u8]) -> bool {
    name.starts_with(b"MPI_") || name.starts_with(b"PMPI_")
}
