//! The root causes of waits, in real programs.

pub mod generator;
mod placement;
mod planted;
mod suspects;

use crate::mpi::library::Library;
use crate::support::{Lab, Row};

/// MPICH's compiler with either OpenMP runtime.
pub const COMPILERS: [&str; 2] = ["-cc=gcc", "-cc=clang -Wno-unknown-warning-option"];

/// A lab with `causes.c`, and with the cores to itself.
pub fn lab(library: Library, flags: &str) -> Lab {
    let _alone = Lab::alone();
    library.lab("causes", &format!("-fopenmp {flags}"))
}

fn blames(finding: &Row) -> bool {
    !finding["cause_path"].is_null()
}
