//! Writes a run in other tools' formats, and turns their traces into runs.
//!
//! The profiles, `pprof` and `folded`, come from the tree of call paths. The timelines stream the
//! events of one thread after another.

#![deny(unsafe_code)]

pub mod folded;
pub mod otf2;
pub mod parquet;
pub mod perfetto;
pub mod pprof;
mod progress;
mod protobuf;
mod source;

pub use progress::Progress;
pub use source::Source;
