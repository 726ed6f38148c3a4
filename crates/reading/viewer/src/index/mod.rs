//! What the run adds up to over stretches of time.

mod cell;
mod layer;
mod parts;
pub mod saved;
mod store;

pub use cell::{Cell, Item, Sum, Sums};
pub use layer::{Collector, Cover, Layer};
pub use parts::{Exchanges, Finding, Findings, Index, NOBODY, Place, Row, RowKind, count};
pub use store::Store;
