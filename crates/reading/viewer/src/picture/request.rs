//! What the page asks for.

use std::ops::Range;

use skewline_model::Activity;

/// The page asks for a quick answer first, and for a fine one if that was coarse and the view rests.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    Quick,
    Fine,
}

pub struct Request {
    pub window_ns: Range<u64>,
    pub pixels: usize,
    pub effort: Effort,
    /// In lower case; empty if nothing is sought.
    pub find: String,
    /// The row at each position.
    pub order: Vec<usize>,
}

/// The page colours by this.
pub fn family(activity: Activity) -> &'static str {
    match activity {
        Activity::Compute => "compute",
        Activity::Kernel => "kernel",
        Activity::Mpi => "mpi",
        Activity::Synchronisation => "sync",
        Activity::Other => "other",
    }
}
