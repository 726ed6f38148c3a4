//! The matcher for MPI, and what else its replay finds: messages, calls and loads.
//!
//! `job` finds the ranks and their communicators. `read` turns each rank's events into visits to
//! MPI, `replay` runs all ranks side by side and matches their operations, and `dependencies` says
//! what each call waited for. `clocks` uses the same replay to put the hosts on one time scale.

mod accounts;
mod clocks;
mod dependencies;
mod job;
mod loads;
mod messages;
mod read;
mod replay;
mod stuck;
pub mod transcript;
mod visit;

pub use accounts::{Communication, Traffic, Usage};
pub(crate) use accounts::{Sink, add_up};
pub use clocks::align_clocks;
pub use job::Rank;
pub use loads::{Efficiency, Load};
pub(crate) use messages::follow;
pub use messages::{End, MESSAGE_KINDS, Message, flow};
pub(crate) use stuck::stall_job_of;
