//! From `MPI_Init` to `MPI_Finalize`, between which calls are recorded.

use core::ffi::{c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use skewline_format::mpi::pattern;
use skewline_format::record::Record;
use skewline_recorder::Process;
use skewline_sys::memory;
use skewline_sys::signal::Blocked;
use skewline_sys::text::{Lossy, Text};

use super::abi::Abi;
use super::call::{Call, Operation};
use super::function::Kind;
use super::{collectives, communicators, completion, library};
use crate::follow::{Environment, environ};

/// The source is on, and the process has not yet tried to start MPI.
static IS_EXPECTANT: AtomicBool = AtomicBool::new(false);
/// The interface, from the start of `MPI_Init` and from its end.
static DETECTED: AtomicPtr<Abi> = AtomicPtr::new(null_mut());
static RUNNING: AtomicPtr<Abi> = AtomicPtr::new(null_mut());

/// A child that is forked from a rank is no rank.
pub fn enable() {
    RUNNING.store(null_mut(), Release);
    IS_EXPECTANT.store(DETECTED.swap(null_mut(), Relaxed).is_null(), Relaxed);
}

/// `None` if a call of this kind is not recorded now.
#[inline(always)]
pub fn abi_for(kind: Kind) -> Option<&'static Abi> {
    let abi = match kind {
        Kind::Init => &DETECTED,
        Kind::Newcomer => return None,
        _ => &RUNNING,
    };
    // SAFETY: a published interface is never freed.
    unsafe { abi.load(Acquire).as_ref() }
}

fn report(process: &Process, message: core::fmt::Arguments) {
    process.report_gap("unmeasured-mpi", 1, message, &Blocked::all());
}

pub fn detect() {
    crate::start::ensure_started();
    let Some(process) = Process::current().filter(|_| IS_EXPECTANT.swap(false, Relaxed)) else {
        return;
    };
    match Abi::detect().map(memory::leak) {
        Ok(Ok(abi)) => DETECTED.store(abi, Release),
        Ok(Err(_)) => {
            report(process, format_args!("MPI calls were not recorded: there was no memory"))
        }
        Err(version) => {
            let name = if version.as_bytes().is_empty() {
                b"it gives no name"
            } else {
                version.as_bytes()
            };
            let known = "Skewline knows Open MPI, MPICH with its derivatives, and the standard ABI";
            report(
                process,
                format_args!(
                    "MPI calls were not recorded: the MPI library is unknown ({}); {known}",
                    Lossy(name)
                ),
            );
        }
    }
}

pub fn note_session() {
    if let Some(process) = Process::current().filter(|_| IS_EXPECTANT.load(Relaxed)) {
        report(
            process,
            format_args!("MPI calls in a session were not recorded: that starts with MPI_Init"),
        );
    }
}

/// Whether the loader has loaded anything since this was last asked.
pub fn has_new_modules() -> bool {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    unsafe extern "C" fn compare(
        first: *mut libc::dl_phdr_info,
        _: usize,
        _: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid entry.
        let loads = unsafe { (*first).dlpi_adds };
        if LOADS.swap(loads, Relaxed) == loads { 1 } else { 2 }
    }
    // SAFETY: the callback uses no argument.
    unsafe { libc::dl_iterate_phdr(Some(compare), null_mut()) == 2 }
}

#[cold]
pub fn init(call: &Call) -> c_int {
    let result = call.forward();
    if result == 0
        && let Some(world) = communicators::define_world(call)
    {
        // SAFETY: the program's environment, which is only read.
        let environment = unsafe { Environment::new(environ()) };
        let job = Text::<256>::of(environment.get("PMIX_NAMESPACE").unwrap_or_default());
        let record =
            Record::MpiWorld { rank: world.rank, ranks: world.members, job: job.as_bytes() };
        call.thread.process.define(&record, &Blocked::all());
        let mut level = 0;
        // SAFETY: MPI is running.
        unsafe { library::Query_thread(&mut level) };
        // A thread may then cancel what another is already waiting for. Below 3 it is never so.
        if level >= 3 {
            completion::read_statuses();
        }
        RUNNING.store(DETECTED.load(Relaxed), Release);
    }
    call.end(result == 0);
    result
}

#[cold]
pub fn finalize(call: &Call) -> c_int {
    if let Some(world) = communicators::communicator(call, call.abi.world) {
        collectives::note(call, world.id, pattern::LOOSE, Operation { request: 0, flags: 0 });
    }
    RUNNING.store(null_mut(), Release);
    let result = call.forward();
    call.end(result == 0);
    result
}
