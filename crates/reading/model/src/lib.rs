//! The one model of a run that every analysis, picture and export reads.
//!
//! A [`Location`] is where things happen. A [`Cursor`] reads its events, and a [`Tree`] holds the
//! calling contexts that those and its [`samples`] are in. A [`Timeline`] combines the two into
//! what it was doing at each moment.

#![forbid(unsafe_code)]

pub mod calls;
mod charges;
mod contexts;
pub mod counts;
mod cursor;
pub mod gpu;
mod location;
mod number;
mod records;
mod region_set;
pub mod samples;
mod selection;
pub mod stacks;
mod timeline;
mod totals;
mod tree;
pub mod values;
mod within;

pub use charges::{Activity, Charge, Charges};
pub use contexts::{Contexts, Spent};
pub use cursor::{Cursor, Stack, Step};
pub use location::{Location, LocationId, Stream};
pub use number::Number;
pub use records::{Records, chunks};
pub use region_set::RegionSet;
pub use selection::{
    ALL_TIME, Selection, Window, Within, accumulate, accumulate_each, common, overlap, prorated,
};
pub use stacks::Line;
pub use timeline::{Grid, Meanwhile, Timeline, Timelines};
pub use totals::{Part, Readings, ThreadTotals};
pub use tree::{Measures, NodeId, Path, Tree};
