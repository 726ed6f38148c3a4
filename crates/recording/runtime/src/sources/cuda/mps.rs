//! NVIDIA's Multi-Process Service, under which parts of CUPTI are unsafe.

use core::ffi::CStr;

use skewline_cupti::Library;
use skewline_cupti::driver::{self, Functions, attribute};
use skewline_sys::file;
use skewline_sys::text::Path;

/// The first of each with which traced cooperative launches are safe.
const HOPPER: i32 = 9;
const DRIVER_580: i32 = 13_000;

/// A process that may be a client of the service. Only the driver knows, once it has started.
#[derive(Clone, Copy)]
pub(super) struct Mps(Functions);

impl Mps {
    /// `None` if there is no service to reach.
    pub fn suspected() -> Option<Mps> {
        // SAFETY: libc never frees the strings of the environment.
        let directory = unsafe {
            let named = libc::getenv(c"CUDA_MPS_PIPE_DIRECTORY".as_ptr());
            if named.is_null() { c"/tmp/nvidia-mps" } else { CStr::from_ptr(named) }
        };
        let mut control = Path::of(directory.to_bytes());
        control.push(b"/control");
        file::status(control.as_c_str()).ok()?;
        Functions::bind(&Library::open(driver::LIBRARY)?).ok().map(Mps)
    }

    pub fn is_in_use(self) -> bool {
        self.generations().next().is_some()
    }

    /// Whether tracing kernels can make a cooperative launch hang.
    pub fn may_hang(self) -> bool {
        let mut version = 0;
        // SAFETY: the place is valid.
        let _ = unsafe { (self.0.version)(&mut version) };
        version < DRIVER_580 && self.generations().any(|major| major < HOPPER)
    }

    /// The major compute capability of each device that may be shared through the service.
    fn generations(self) -> impl Iterator<Item = i32> {
        let mut count = 0;
        // SAFETY: the place is valid.
        let _ = unsafe { (self.0.count)(&mut count) };
        let ask = move |number, attribute| {
            let (mut device, mut value) = (0, 0);
            // SAFETY: the places are valid, and the driver checks the rest.
            unsafe {
                (self.0.get)(&mut device, number).ok().ok()?;
                (self.0.attribute)(&mut value, attribute, device).ok().ok()?;
            }
            Some(value)
        };
        (0..count)
            .filter(move |&number| ask(number, attribute::IS_UNDER_MPS) != Some(0))
            .map(move |number| ask(number, attribute::MAJOR).unwrap_or(0))
    }
}
