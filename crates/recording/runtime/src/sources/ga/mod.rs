//! Global Arrays: exact operations and bytes by call path and array, with sampled latency.
//!
//! The public functions for C and Fortran are wrapped, not the layer below them, which the library
//! also calls for itself. `library` finds them, `arguments` says what a call moves, `arrays`
//! remembers what a handle means, and `intercept` counts.

mod arguments;
mod arrays;
mod intercept;
mod library;

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use skewline_format::aggregate::ga;
use skewline_recorder::{Description, Process, Source, Thread};
use skewline_sys::signal::Blocked;

/// 0 while the source is off.
static PERIOD: AtomicU32 = AtomicU32::new(0);

pub struct GlobalArrays;

impl Source for GlobalArrays {
    fn describe(&self) -> Description {
        Description {
            name: "ga",
            usage: "ga[@293]",
            summary: "Global Arrays' operations and bytes by call path and array, and the latency of one in 293; \
                a static GA needs `skewline config --libs ga`",
            is_default: true,
        }
    }

    fn claim(&self, settings: &str) -> Result<(), &'static str> {
        ga::period(settings)
            .map(drop)
            .ok_or("the period must be a whole number from 1 to 1000000, as in ga@293")
    }

    fn start_process(&self, _: &'static Process, settings: &str) -> Result<(), &'static str> {
        intercept::STATE.reserve()?;
        PERIOD.store(ga::period(settings).unwrap_or(0), Relaxed);
        Ok(())
    }

    fn stop_thread(&self, thread: &Thread, _: &Blocked) {
        intercept::stop_thread(thread);
    }
}
