//! The answer to "where does the time go": the costliest functions, a line for each rank, and
//! findings with a next step.

mod arrays;
mod breakdown;
mod causes;
mod finding;
mod findings;
mod gpu;
mod imbalance;
mod io;
mod java;
mod overview;
mod participants;
mod placement;
mod places;
mod serial;
mod standstill;
mod transfer;

pub use breakdown::Breakdown;
pub(crate) use breakdown::working_threads;
pub use finding::{Basis, Finding, Spot};
pub use findings::findings;
pub use overview::Summary;
pub use participants::label;
pub use standstill::{awaited_clause, who};
