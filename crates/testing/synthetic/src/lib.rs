//! Made-up runs, written as the runtime would leave them: unfinished, with a log and a live file for
//! each process.
//!
//! [`files`] has the bytes of one process, [`Cluster`] the calls of MPI ranks on hosts with clocks of
//! their own, [`Thread`] what a rank's threads and GPU do, and [`Ring`] a whole program with planted
//! delays.

#![forbid(unsafe_code)]

mod cluster;
pub mod files;
mod rank;
mod ring;
mod thread;

pub use cluster::{Cluster, MS, receive, send};
pub use rank::{Rank, Skew};
pub use ring::{Delay, Exchange, Ring};
pub use thread::Thread;
