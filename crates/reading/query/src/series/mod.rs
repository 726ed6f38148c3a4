//! Every counter over time: those of `-e counter`, the heap, the program's, and of plugins. This is a
//! pass of its own, since a value may be written long after the time that it belongs to.

mod rows;
mod track;

pub(crate) use rows::{SeriesRow, rows};
pub use track::Course;
pub(crate) use track::{Axis, Courses, Track};
