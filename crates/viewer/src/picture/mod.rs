//! The answers to the page. The size of each follows the screen, not the run.

mod columns;
mod locate;
mod matrix;
mod outline;
mod paint;
mod profile;
mod timeline;

use std::ops::Range;

use skewline_analysis::summary::Activity;

pub use locate::locate;
pub use matrix::matrix;
pub use outline::outline;
pub use profile::profile;
pub use timeline::timeline;

/// The page asks for a quick answer first, and for a fine one if that was coarse and the view rests.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    Quick,
    Fine,
}

pub struct View {
    pub window_ns: Range<u64>,
    pub pixels: usize,
    pub effort: Effort,
    /// In lower case; empty if nothing is sought.
    pub find: String,
}

/// The page colours by this.
fn family(activity: Activity) -> &'static str {
    match activity {
        Activity::Compute => "compute",
        Activity::Kernel => "kernel",
        Activity::Mpi => "mpi",
        Activity::Synchronisation => "sync",
        Activity::Other => "other",
    }
}
