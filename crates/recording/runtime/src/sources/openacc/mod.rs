//! The events of OpenACC's profiling interface.
//!
//! The OpenACC runtime loads the hook that `ACC_PROFLIB` names, which leads here. Each event is
//! read by `event`, written by `record`, and passed on to other tools by `sharing`.

mod event;
mod libgomp;
mod pending;
mod record;
mod sharing;

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_acc::abi::event::{ENTER_DATA, LAST, is_end, is_start};
use skewline_acc::abi::{Api, Arguments, Event, Info, Lookup, Register, request};
use skewline_recorder::{Availability, Description, Process, Source};
use skewline_sys::keeping_errno;
use skewline_sys::signal::Blocked;

use libgomp::Refusal;
use pending::Pending;

static IS_ON: AtomicBool = AtomicBool::new(false);
/// A libgomp has been refused, and no gap says so yet.
static OWES_GAP: AtomicBool = AtomicBool::new(false);

pub struct OpenAcc;

impl Source for OpenAcc {
    fn describe(&self) -> Description {
        Description {
            name: "openacc",
            usage: "openacc",
            summary: "OpenACC's constructs, transfers, launches and waits, as far as its runtime tells of them; needs no rebuild",
            is_default: true,
        }
    }

    fn availability(&self) -> Availability {
        match skewline_sys::arch::FINDS_LOCKED_WORDS {
            true => Availability::Full,
            false => Availability::Limited(
                "under GCC's runtime, OpenACC's constructs are only sampled on this processor",
            ),
        }
    }

    fn start_process(&self, _: &'static Process, _: &str) -> Result<(), &'static str> {
        libgomp::free_lock_in_child();
        record::forget_definitions();
        IS_ON.store(true, Relaxed);
        Ok(())
    }

    fn finish(&self, _: &Process, _: &Blocked) {
        report_untried_runtime();
    }
}

/// A program that uses libgomp for OpenMP alone lacks nothing. One that loads its directives later
/// is found at its end.
fn report_untried_runtime() {
    if OWES_GAP.load(Relaxed) && libgomp::has_directives() && OWES_GAP.swap(false, Relaxed) {
        report_gap(
            "this libgomp is not known to be safe with a tool, so OpenACC's constructs are only sampled",
        );
    }
}

/// The hook's `acc_register_library`. libgomp calls it in OpenMP programs too, so it records nothing.
#[unsafe(no_mangle)]
unsafe extern "C" fn skewline_openacc_attach(
    register: Register,
    _unregister: Register,
    lookup: Option<Lookup>,
) {
    crate::start::ensure_started();
    let Some(process) = Process::current().filter(|_| IS_ON.load(Relaxed)) else { return };
    match libgomp::admit_runtime(register as usize) {
        Ok(()) => {}
        Err(Refusal::LinkedIn) => {
            let message = format_args!(
                "the runtime of OpenMP and OpenACC is linked into the program, so their constructs are only sampled; link it dynamically"
            );
            return process.report_gap("unmeasured-openmp", 1, message, &Blocked::all());
        }
        Err(Refusal::Untried) => {
            OWES_GAP.store(true, Relaxed);
            return report_untried_runtime();
        }
    }
    keeping_errno(|| {
        // SAFETY: the callback takes any event.
        (1..LAST).for_each(|kind| unsafe { register(kind, Some(on_event), request::REFERENCE) });
        sharing::load_tools(process, lookup);
    });
}

/// Other tools run outside our regions.
unsafe extern "C" fn on_event(info: *mut Info, details: *mut Event, api: *mut Api) {
    libgomp::note_use();
    let arguments = Arguments { info, details, api };
    // SAFETY: the runtime keeps the arguments valid during this call.
    keeping_errno(|| unsafe {
        let Some(kind) = (!info.is_null()).then(|| (*info).event) else { return };
        if is_end(kind) {
            // There is no start if events were toggled off then.
            if let Some(mut pending) = pending::pop(kind - 1) {
                record::exit(kind - 1, pending.entered);
                pending.listeners.notify(kind, arguments);
            }
            return;
        }
        let mut listeners = sharing::Listeners::now();
        listeners.notify(kind, arguments);
        let entered = event::Report::read(kind, arguments).and_then(enter);
        if !is_start(kind) {
            record::exit(kind, entered);
        } else if !pending::push(Pending { kind, entered, listeners }) {
            record::exit(kind, entered);
            report_gap("OpenACC events are nested too deeply, so some have no duration");
        }
        libgomp::allow_nesting(kind, arguments);
    });
}

fn enter(report: event::Report) -> Option<record::Entered> {
    static HAS_MET_UNKNOWN_LAYOUT: AtomicBool = AtomicBool::new(false);
    if !report.has_known_layout && !HAS_MET_UNKNOWN_LAYOUT.swap(true, Relaxed) {
        report_gap(
            "the OpenACC runtime describes events in an unknown layout, so they have no queues",
        );
    }
    if !report.is_data_construct {
        record::enter(&report, None)
    } else if report.kind == ENTER_DATA {
        let start = record::enter(&report, None);
        pending::open_data(start);
        start
    } else {
        record::enter(&report, pending::close_data())
    }
}

fn report_gap(message: impl core::fmt::Display) {
    if let Some(process) = Process::current() {
        process.report_gap("unmeasured-openacc", 1, format_args!("{message}"), &Blocked::all());
    }
}
