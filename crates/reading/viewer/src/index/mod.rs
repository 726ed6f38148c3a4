//! What the run adds up to over stretches of time.

mod cell;
mod diagnosis;
mod layer;
mod parts;
pub mod saved;
mod store;

pub use cell::{Cell, Item, Sum, Sums};
pub use diagnosis::{Diagnosis, Efficiency, Factor, Finding, Place};
pub use layer::{Collector, Cover, Layer};
pub use parts::{Exchanges, Index, NOBODY, Row, RowKind, count, kind_and_target, message_key};
pub use store::Store;
