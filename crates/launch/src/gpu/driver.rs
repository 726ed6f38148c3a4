//! NVIDIA's driver, with errors that a person can read.

use std::ffi::CStr;

use anyhow::{Context as _, Result, anyhow};
use skewline_cupti::driver::attribute::{MAJOR, MINOR};
use skewline_cupti::driver::{Functions, LIBRARY};
use skewline_cupti::tracing::Context;
use skewline_cupti::{Library, Status};

#[derive(Clone, Copy)]
pub struct Driver(Functions);

fn checked(status: Status) -> Result<()> {
    const NO_DEVICE: Status = Status(100);
    status.ok().map_err(|status| match status {
        NO_DEVICE => anyhow!("there is no NVIDIA GPU"),
        Status(code) => anyhow!("the NVIDIA driver gives error {code}"),
    })
}

impl Driver {
    /// With the number of devices.
    pub fn start() -> Result<(Driver, u32)> {
        let library = Library::open(LIBRARY).context("there is no NVIDIA driver")?;
        let driver =
            Functions::bind(&library).map_err(|name| anyhow!("the driver lacks {name}"))?;
        let mut count = 0;
        // SAFETY: the flags must be 0, and the place is valid.
        unsafe {
            checked((driver.init)(0))?;
            checked((driver.count)(&mut count))?;
        }
        Ok((Driver(driver), count as u32))
    }

    fn handle(&self, number: u32) -> Result<i32> {
        let mut handle = 0;
        // SAFETY: the place is valid.
        checked(unsafe { (self.0.get)(&mut handle, number as i32) }).map(|()| handle)
    }

    /// The name and the compute capability.
    pub fn describe(&self, number: u32) -> Result<(String, String)> {
        let (handle, mut name, mut major, mut minor) = (self.handle(number)?, [0; 256], 0, 0);
        // SAFETY: the places are valid, and as large as is said.
        unsafe {
            checked((self.0.name)(name.as_mut_ptr(), name.len() as i32 - 1, handle))?;
            checked((self.0.attribute)(&mut major, MAJOR, handle))?;
            checked((self.0.attribute)(&mut minor, MINOR, handle))?;
        }
        let name = CStr::from_bytes_until_nul(&name)?.to_string_lossy().into_owned();
        Ok((name, format!("{major}.{minor}")))
    }

    /// It is the calling thread's, and lasts as long as the process.
    pub fn context(&self, number: u32) -> Result<Context> {
        let mut context = 0;
        // SAFETY: the place is valid, and the context is the driver's own.
        unsafe {
            checked((self.0.retain)(&mut context, self.handle(number)?))?;
            checked((self.0.set_current)(context))?;
        }
        Ok(context)
    }
}
