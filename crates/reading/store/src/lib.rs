//! Opens a run directory: finishes the processes that have ended, gives their code names and ids
//! that hold across the run, and puts their clocks on one scale.
//!
//! Damage never makes a run fail to open. It costs the chunks that it touches and becomes a [`Gap`].

#![forbid(unsafe_code)]

mod absentees;
mod annotations;
mod bounds;
mod calls;
mod clock;
mod contents;
mod cpu_time;
mod deferred;
mod directory;
pub mod disk;
mod dismissal;
mod family;
mod fate;
mod finish;
mod functions;
mod gaps;
mod hosts;
mod image;
mod java;
mod launchers;
mod limits;
mod linked;
mod metadata;
mod mpi;
mod names;
mod naming;
mod plugins;
mod portable;
mod process;
mod python;
mod roles;
mod run;
mod structure;
mod workers;
mod writer;

pub use annotations::{Annotations, Series};
pub use bounds::{Bounds, Costs, Settings, TimelineEnd};
pub use calls::{Callers, region_at};
pub use clock::{Clock, Correction};
pub use directory::{Directory, OpenError, sealed, write_atomically};
pub use fate::{Fate, signal_name};
pub use functions::{Function, FunctionId, Functions};
pub use gaps::{Gap, Gaps};
pub use launchers::Launchers;
pub use mpi::{Communicator, Mpi, expand};
pub use process::{Counter, Process, Thread, UnrecordedCpu};
pub use run::Run;
pub use skewline_format::region::{Paradigm, Role};
pub use skewline_symbols::Arithmetic;
pub use structure::{Frame, Loop, Position, SourceFile, Structure};
pub use workers::{Link, Portable, Workers, decode, divide_by_weight, encode};
pub use writer::ProcessWriter;

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
