//! Opens a run, and gives each view of it as a typed table.
//!
//! A [`Profile`] is what the passes over a run add up to. Each is a streaming pass over parts of a
//! thread and then a merge, so memory follows the number of call paths and never that of events.
//! [`views`] turns a profile into rows, from which every format is written.

#![forbid(unsafe_code)]

mod aggregates;
pub mod annotate;
mod blind_spots;
pub mod bounds;
mod calls;
mod counters;
pub mod diff;
mod efficiency;
mod flat;
pub mod gpu;
pub mod lines;
mod naming;
mod open;
pub mod outlook;
mod pools;
mod prediction;
mod profile;
pub mod scaling;
mod series;
pub mod source;
pub mod summary;
pub mod table;
pub mod views;
pub mod what_if;
pub mod within;

pub use aggregates::{Heap, Metric, heap_levels, latency_period};
pub use counters::{CounterTotal, counter_totals};
pub use flat::{FlatRow, flat};
pub use open::{newest_run, open, open_with};
pub use profile::{Passes, Profile};
pub use series::Course;
pub use skewline_causality as causality;
pub use within::narrowed;
