//! Who could not go on without whom.
//!
//! Each paradigm has a matcher, which turns events into [`Dependency`]s. Everything after that knows
//! no paradigm: `waits` adds them up, `delays` finds their root causes, `critical` walks back along
//! them, and `deadlock` looks for a cycle among the locations that are left blocked.

#![forbid(unsafe_code)]

mod analysis;
mod critical;
mod deadlock;
pub mod delays;
mod dependency;
mod gpu;
mod java;
mod links;
mod matcher;
pub mod mpi;
mod processes;
mod threads;
mod waits;

pub use analysis::{Causality, Event, follow};
pub use critical::Stretch;
pub use deadlock::{Awaited, Blocked};
pub use dependency::{Dependency, Kind, Point, Site, Sites};
pub use matcher::{Detail, ParallelRegion, Serial};
pub use waits::{Cause, Wait};
