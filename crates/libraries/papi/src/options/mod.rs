//! Options of the library and of sets.

pub mod defaults;
mod get;
mod set;

use crate::abi::*;
use crate::sets::{Settings, table};
use crate::status::{Result, number, status};
use crate::{library, shared::Shared};

/// `PAPI_itimer_option_t`. Nothing here uses an interval timer, but a program may set it and read it back.
static TIMER: Shared<[i32; 4]> = Shared::new([libc::ITIMER_PROF, libc::SIGPROF, 1_000_000, 0]);

pub fn configure(handle: i32, edit: impl FnOnce(&mut Settings)) -> Result<()> {
    table::change(handle, |set| set.configure(edit))
}

pub fn settings(handle: i32) -> Result<Settings> {
    table::with(handle, |set| Ok(set.settings()))
}

pub fn set_domain(handle: i32, domain: i32) -> Result<()> {
    let domain = defaults::checked_domain(domain)?;
    configure(handle, |settings| settings.domain = domain)
}

fn attach(handle: i32, thread: libc::c_ulong) -> Result<()> {
    let thread = u32::try_from(thread).map_err(|_| EINVAL)?;
    configure(handle, |settings| settings.thread = Some(thread))
}

fn detach(handle: i32) -> Result<()> {
    let Settings { thread, cpu, .. } = settings(handle)?;
    thread.or(cpu).ok_or(EINVAL)?;
    configure(handle, |settings| (settings.thread, settings.cpu) = (None, None))
}

fn multiplex(handle: i32) -> Result<()> {
    crate::status::require(!settings(handle)?.multiplex, EINVAL)?;
    configure(handle, |settings| settings.multiplex = true)
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_attach(handle: i32, thread: libc::c_ulong) -> i32 {
    status(|| attach(handle, thread))
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_detach(handle: i32) -> i32 {
    status(|| detach(handle))
}

/// The kernel does the multiplexing, and needs no preparation.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_multiplex_init() -> i32 {
    status(library::require_initialized)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_multiplex(handle: i32) -> i32 {
    status(|| multiplex(handle))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_multiplex(handle: i32) -> i32 {
    number(|| Ok(settings(handle)?.multiplex.into()))
}
