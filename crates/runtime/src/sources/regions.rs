//! Regions that the program names itself, through PAPI's high-level interface.

use core::ffi::{CStr, c_char};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_recorder::{Description, Process, Recording, Source};

static IS_ON: AtomicBool = AtomicBool::new(false);

pub struct Regions;

impl Source for Regions {
    fn describe(&self) -> Description {
        Description {
            name: "regions",
            usage: "regions",
            summary: "The high-level regions of a program that uses Skewline's libpapi",
            is_default: true,
        }
    }

    fn start_process(
        &self,
        _process: &'static Process,
        _settings: &str,
    ) -> Result<(), &'static str> {
        IS_ON.store(true, Relaxed);
        Ok(())
    }
}

/// # Safety
/// `name` is null or a C string.
unsafe fn record(name: *const c_char, step: fn(&mut Recording, &[u8])) {
    if IS_ON.load(Relaxed)
        && !name.is_null()
        && let Some(mut recording) = Recording::for_event()
    {
        // SAFETY: see above.
        step(&mut recording, unsafe { CStr::from_ptr(name) }.to_bytes());
    }
}

/// Our `libpapi` looks this pair up by name.
#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_papi_enter(name: *const c_char) {
    // SAFETY: it passes the program's own string.
    unsafe { record(name, Recording::enter_named) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_papi_exit(name: *const c_char) {
    // SAFETY: as above.
    unsafe { record(name, Recording::exit_named) }
}
