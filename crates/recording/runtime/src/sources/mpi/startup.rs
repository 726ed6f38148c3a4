//! Calls are recorded from `MPI_Init` to `MPI_Finalize`, and while a session is open.

use core::ffi::c_int;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use skewline_format::mpi::pattern;
use skewline_format::record::Record;
use skewline_recorder::Process;
use skewline_sys::lock::Lock;
use skewline_sys::signal::Blocked;
use skewline_sys::text::{Lossy, Text};
use skewline_sys::{clock, memory};

use super::abi::{Abi, Handle};
use super::call::{Call, Operation};
use super::function::{Kind, Role};
use super::world::{self, WORLD_MODEL};
use super::{collectives, communicators, completion, library};
use crate::follow::Environment;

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
        Kind::Init | Kind::OpenSession => &DETECTED,
        Kind::Newcomer | Kind::Control => return None,
        _ => &RUNNING,
    };
    // SAFETY: a published interface is never freed.
    unsafe { abi.load(Acquire).as_ref() }
}

pub fn report(process: &Process, message: impl core::fmt::Display) {
    process.report_gap("unmeasured-mpi", 1, format_args!("{message}"), &Blocked::all());
}

/// Empty if it is not set.
pub fn variable(name: &str) -> Text<256> {
    Text::of(Environment::own().get(name).unwrap_or_default())
}

pub fn detect() {
    crate::start::ensure_started();
    let Some(process) = Process::current().filter(|_| IS_EXPECTANT.swap(false, Relaxed)) else {
        return;
    };
    if super::gloo::has_world() {
        let message =
            "MPI calls were not recorded, since PyTorch's collectives had begun before `MPI_Init`";
        return report(process, format_args!("{message}"));
    }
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

/// Whether the loader has loaded anything since this was last asked.
pub fn has_new_modules() -> bool {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    skewline_sys::modules::find_map(|first| Some(first.dlpi_adds))
        .is_some_and(|loads| LOADS.swap(loads, Relaxed) != loads)
}

/// Starts to record, and the first time defines the world. False if that is not possible.
fn start(call: &Call, session: Handle) -> bool {
    static DEFINING: Lock<()> = Lock::new(());
    let Some(place @ [rank, ranks]) = world::join(session, call.abi.world) else {
        let message =
            "MPI calls may be missing: over 64 sessions were open, or one had no mpi://WORLD";
        if first_time!() {
            report(call.thread.process, message);
        }
        return false;
    };
    let blocked = Blocked::all();
    let _defining = DEFINING.lock(&blocked);
    if communicators::world().is_none() {
        communicators::define_world(call, place);
        let job = variable("PMIX_NAMESPACE");
        call.thread
            .process
            .define(&Record::MpiWorld { rank, ranks, job: job.as_bytes() }, &blocked);
    }
    RUNNING.store(DETECTED.load(Relaxed), Release);
    true
}

#[cold]
pub fn init(call: &Call) -> c_int {
    let start_ticks = clock::ticks();
    let result = call.forward();
    if result == 0 && start(call, WORLD_MODEL) {
        communicators::name_world(call);
        communicators::meet_parent(call, start_ticks);
        let mut level = 0;
        // SAFETY: MPI is running.
        unsafe { library::Query_thread(&mut level) };
        // A thread may then cancel what another is already waiting for. Below 3 it is never so.
        if level >= 3 {
            completion::read_statuses();
        }
    }
    call.end(result == 0);
    result
}

#[cold]
pub fn finalize(call: &Call) -> c_int {
    if let Some(world) = communicators::world() {
        collectives::note(call, world.id, pattern::LOOSE, Operation { request: 0, flags: 0 });
    }
    let goes_on = world::leave(WORLD_MODEL);
    // The program's callbacks may still communicate in there.
    let result = call.forward();
    if !goes_on {
        RUNNING.store(null_mut(), Release);
    }
    call.end(result == 0);
    result
}

#[cold]
pub fn open_session(call: &Call) -> c_int {
    let result = call.forward();
    if let Some(session) = call.pointed_handle(Role::session).filter(|_| result == 0) {
        // A session may give any level of support for threads.
        completion::read_statuses();
        start(call, session);
    }
    call.end(result == 0);
    result
}

#[cold]
pub fn close_session(call: &Call) -> c_int {
    if call.pointed_handle(Role::session).is_some_and(|session| !world::leave(session)) {
        RUNNING.store(null_mut(), Release);
    }
    let result = call.forward();
    call.end(result == 0);
    result
}
