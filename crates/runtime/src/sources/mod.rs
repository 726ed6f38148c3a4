//! The kinds of measurement. A new one is a folder here and a line in this table.

mod counter;
mod cpu;
mod cuda;
mod functions;
mod ga;
mod io;
mod java;
mod memory;
mod mpi;
mod openacc;
mod openmp;
mod plugin;
mod pthreads;
mod regions;
mod wrappers;

use skewline_recorder::Source;

pub use pthreads::creating;

/// `cpu` takes every sampling signal that is left, so it follows others that sample.
pub static SOURCES: &[&dyn Source] = &[
    &functions::Functions,
    &regions::Regions,
    &counter::Counter,
    &plugin::Plugin,
    &cpu::Cpu,
    &pthreads::Pthreads,
    &openmp::OpenMp,
    &openacc::OpenAcc,
    &java::Java,
    &mpi::Mpi,
    &cuda::Cuda,
    &cuda::GpuCounter,
    &ga::GlobalArrays,
    &io::Io,
    &memory::Memory,
];

/// Stops our wrappers from posing as a library that the program does not have.
pub fn unbind_absent_functions() {
    skewline_sys::weak::unbind(
        |name| mpi::is_wrapped(name) || openmp::is_wrapped(name) || ga::is_wrapped(name),
        skewline_sys::symbol::lookup_next,
    );
}
