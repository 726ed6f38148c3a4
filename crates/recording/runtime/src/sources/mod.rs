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

use core::ffi::{c_char, c_void};

use skewline_recorder::Source;
use skewline_sys::symbol;

use crate::follow::lookups::{Dlsym, Lookup, real_dlsym};
pub use cpu::{Alarm, count_cpu_from, cpu_clocks};
pub use pthreads::{creating, futex_wrapper};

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

/// What is to run in place of the real `dlsym`, if a source has to see calls of the function.
pub fn answer_to(lookup: Lookup) -> Option<Dlsym> {
    java::answer_to(lookup).or_else(|| cuda::answer_to(lookup)).or_else(|| hide_wrapper(lookup))
}

/// A program that asks whether there is an MPI or a Global Arrays must not find a mere wrapper.
fn hide_wrapper(lookup: Lookup) -> Option<Dlsym> {
    unsafe extern "C" fn find_nothing(_: *mut c_void, name: *const c_char) -> usize {
        // SAFETY: the program's name. This fails, and leaves the error for its `dlerror`.
        let found = unsafe { real_dlsym()(libc::RTLD_NEXT, name) };
        // After a tail call, the search would start from the program and so find ours.
        core::hint::black_box(found)
    }
    let name = lookup.name_from(&["MPI_", "PMPI_", "GA_", "NGA_", "ga_", "nga_"]);
    let name = name.filter(|_| !symbol::is_ours(lookup.from))?;
    // SAFETY: the program's own call.
    let found = unsafe { real_dlsym()(lookup.handle, name.as_ptr()) };
    let real = || symbol::lookup_next(name).or_else(|| symbol::lookup_anywhere(name));
    (symbol::is_ours(found) && real().is_none()).then_some(find_nothing)
}

/// Stops our wrappers from posing as a library that the program does not have.
pub fn unbind_absent_functions() {
    skewline_sys::weak::unbind(
        |name| {
            let tests = [mpi::is_wrapped, openmp::is_wrapped, ga::is_wrapped, cuda::is_wrapped];
            tests.iter().any(|is_wrapped| is_wrapped(name))
        },
        skewline_sys::symbol::lookup_next,
    );
}
