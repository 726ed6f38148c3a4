//! Measures small real programs whose answers are known, one hazard each.

mod counters;
mod cpu;
mod cuda;
mod damage;
mod endings;
mod errors;
mod filters;
mod functions;
mod ga;
mod io;
mod java;
mod lammps;
mod launchers;
mod memory;
mod mpi;
mod names;
mod openacc;
mod plugins;
mod processes;
mod regions;
mod support;
mod threads;
mod tools;
mod view;
mod waits;
