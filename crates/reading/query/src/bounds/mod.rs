//! What follows from bounding a run's cost: calls and messages that were only counted, a timeline
//! that ends early, the overhead that is left, and the functions to filter next time.

mod counted;
mod filterable;
mod outgrown;
mod overhead;
mod timeline_end;

pub use counted::Counted;
pub use filterable::filterable;
pub use overhead::Overhead;
pub(crate) use timeline_end::{causality, is_typical, report_timeline_end, traced};
pub use timeline_end::{lacks_later_samples, timeline_end_ns};
