//! The kinds of measurement. A new one is a folder here and a line in this table.

pub mod absent;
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
mod python;
mod regions;
mod sleeps;
mod wrappers;

use skewline_recorder::Source;

use crate::follow::lookups::{Dlsym, Lookup};
pub use cpu::{Alarm, count_cpu_from, cpu_clocks};
pub use pthreads::{creating, futex_wrapper};
pub use regions::kokkos::tool as value_for;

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
    &python::Python,
    &mpi::Mpi,
    &cuda::Cuda,
    &cuda::GpuCounter,
    &ga::GlobalArrays,
    &io::Io,
    &memory::Memory,
];

/// What is to run in place of the real `dlsym`, if a source has to see calls of the function.
pub fn answer_to(lookup: Lookup) -> Option<Dlsym> {
    let of_source = || {
        java::answer_to(lookup)
            .or_else(|| cuda::answer_to(lookup))
            .or_else(|| regions::kokkos::answer_to(lookup))
    };
    (lookup.handle != libc::RTLD_NEXT).then(of_source).flatten().or_else(|| absent::hide(lookup))
}
