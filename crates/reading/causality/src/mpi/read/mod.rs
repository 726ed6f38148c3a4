//! From a rank's events to its visits to MPI, in the order of time.

mod calls;
mod pending;
mod requests;
mod steps;

pub(crate) use calls::Calls;
pub(crate) use steps::Steps;
