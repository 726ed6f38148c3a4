//! The kinds of measurement. A new one is a folder here and a line in this table.

mod counter;
mod cpu;
mod functions;
mod java;
mod mpi;
mod regions;

use skewline_recorder::Source;

pub use mpi::unbind_absent_functions;

/// `cpu` takes every sampling signal that is left, so it follows others that sample.
pub static SOURCES: &[&dyn Source] =
    &[&functions::Functions, &regions::Regions, &counter::Counter, &cpu::Cpu, &java::Java, &mpi::Mpi];
