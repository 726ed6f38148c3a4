//! The `mpi` source and its views, under real MPI libraries.

mod bindings;
mod calls;
mod delays;
mod hangs;
mod launches;
mod ledger;
mod library;
mod limits;
mod loads;
