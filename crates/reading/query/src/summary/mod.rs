//! The answer to "where does the time go": the costliest functions, a line for each rank, and
//! findings with a next step.

mod arrays;
mod breakdown;
mod finding;
mod findings;
mod gpu;
mod imbalance;
mod io;
mod java;
mod overview;
mod places;
mod standstill;
mod threads;
mod waits;

pub use breakdown::Breakdown;
pub use finding::{Basis, Finding, Spot};
pub use findings::findings;
pub use overview::Summary;
pub use standstill::{awaited_clause, who};
