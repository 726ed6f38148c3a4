//! Regions, markers and counters for programs that Skewline measures.
//!
//! Outside `skewline run` every call does nothing, for the price of a load and a branch. Nothing
//! is linked: the first call looks for the runtime, so it should not be made in a signal handler.
//!
//! ```
//! use skewline_api::{Counter, Interval, Mode};
//!
//! let residual = Counter::new("residual", "", "solver", Mode::Absolute, Interval::Point);
//! for step in 1..=10 {
//!     let _step = skewline_api::region("step");
//!     residual.record(1.0 / f64::from(step));
//! }
//! skewline_api::mark("converged");
//! ```

#![no_std]
#![warn(missing_docs)]

mod counter;
mod table;

use core::marker::PhantomData;

pub use counter::{Counter, Interval, Mode, Value};

/// An open region, which ends when this is dropped. It belongs to its thread, so it should not be
/// held across an `await`.
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct Region<'a> {
    name: &'a str,
    same_thread: PhantomData<*const ()>,
}

/// Begins a region in the calling thread. Regions with the same name are the same.
#[inline]
pub fn region(name: &str) -> Region<'_> {
    table::pass(name, |table| table.begin);
    Region { name, same_thread: PhantomData }
}

impl Drop for Region<'_> {
    #[inline]
    fn drop(&mut self) {
        table::pass(self.name, |table| table.end);
    }
}

/// Records that the calling thread has reached a point.
#[inline]
pub fn mark(name: &str) {
    table::pass(name, |table| table.mark);
}

/// Names the calling thread in reports. The kernel's name for it stays.
pub fn name_thread(name: &str) {
    table::pass(name, |table| table.name_thread);
}

/// Stops recording calls, regions, markers, counter values and stacks, in all threads of the
/// process. MPI calls are still recorded. Pauses do not nest.
pub fn pause() {
    table::get().inspect(|table| (table.pause)(1));
}

/// Ends a [`pause`].
pub fn resume() {
    table::get().inspect(|table| (table.pause)(0));
}
