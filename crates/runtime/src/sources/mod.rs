//! The kinds of measurement. A new one is a folder here and a line in this table.

mod cpu;
mod functions;
mod mpi;

use skewline_recorder::Source;

pub use mpi::unbind_absent_functions;

pub static SOURCES: &[&dyn Source] = &[&functions::Functions, &cpu::Cpu, &mpi::Mpi];
