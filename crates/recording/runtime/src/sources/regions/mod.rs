//! What the program says about itself: through Skewline's annotations, NVTX, Kokkos, or PAPI's
//! high-level interface.

mod api;
pub mod kokkos;
mod nvtx;
mod ranges;

use core::ffi::{CStr, c_char};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_recorder::{Description, Process, Recording, Source};
use skewline_sys::signal::Blocked;

use crate::start::ensure_started;

static IS_ON: AtomicBool = AtomicBool::new(false);

pub struct Regions;

impl Source for Regions {
    fn describe(&self) -> Description {
        Description {
            name: "regions",
            usage: "regions",
            summary: "The program's own regions, markers and counters: annotations, NVTX, Kokkos and PAPI's regions",
            is_default: true,
        }
    }

    fn start_process(
        &self,
        _process: &'static Process,
        _settings: &str,
    ) -> Result<(), &'static str> {
        ranges::start_process();
        IS_ON.store(true, Relaxed);
        Ok(())
    }

    fn finish(&self, process: &Process, blocked: &Blocked) {
        ranges::report_unended(process, blocked);
        nvtx::report_other_tool(process, blocked);
    }
}

/// The process, if its annotations are recorded.
fn process() -> Option<&'static Process> {
    ensure_started();
    IS_ON.load(Relaxed).then(Process::current)?
}

fn record(step: impl FnOnce(&mut Recording)) {
    if let Some(mut recording) = process().and_then(|_| Recording::for_event()) {
        step(&mut recording);
    }
}

/// Passes on what was to be added to the table of names, and reports if that was full.
fn kept<T>(added: Option<T>) -> Option<T> {
    if let (None, Some(process)) = (&added, process())
        && first_time!()
    {
        let message = format_args!("annotations were dropped: there was no room for their names");
        process.report_gap("lost-events", 1, message, &Blocked::all());
    }
    added
}

/// # Safety
/// `text` is null or a C string, which outlives the result.
unsafe fn bytes_of<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: see above.
    if text.is_null() { b"" } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// Our `libpapi` looks this pair up by name.
#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_papi_enter(name: *const c_char) {
    // SAFETY: it passes the program's own string.
    record(|recording| recording.enter_named(unsafe { bytes_of(name) }));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_papi_exit(name: *const c_char) {
    // SAFETY: as above.
    record(|recording| recording.exit_named(unsafe { bytes_of(name) }));
}
