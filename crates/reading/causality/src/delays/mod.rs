//! Delay costs: charging each wait to the work that made it.
//!
//! The method is that of Böhme, Geimer, Wolf and Arnold, "Identifying the root causes of wait states
//! in large-scale parallel applications" (2010). A wait is explained by what its cause did more of
//! than the waiter since they last met, and by the cause's own waits, which pass the cost on.
//!
//! Samples are too sparse to compare one such interval. So all waits of one location in one call for
//! one cause are a pool, and pools are compared. `history` notes the intervals, `evidence` counts
//! their moments, `difference` tells real differences from noise, and `flow` passes the costs on.

mod difference;
mod evidence;
mod flow;
mod history;
mod pool;

pub use flow::{Cost, Delays};
pub(crate) use history::Histories;
pub use pool::{Delay, Nature, Pool};
