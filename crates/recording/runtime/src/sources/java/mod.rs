//! Programs on the HotSpot JVM.
//!
//! `attach` has each JVM that the process creates load us as its agent. JVMTI then tells `agent`
//! of threads, pauses, monitors and calls. Stacks do not come from JVMTI, which gives them only at
//! safepoints: `hotspot` reads them from the JVM's memory, wherever a walk meets generated code.

mod agent;
mod attach;
mod hotspot;
mod jvmti;
mod methods;
mod monitors;
mod parks;
mod sites;
mod threads;

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_recorder::{Availability, Description, Process, Source};
use skewline_sys::signal::Blocked;

pub use attach::answer_to;

static IS_ON: AtomicBool = AtomicBool::new(false);
static TRACES_METHODS: AtomicBool = AtomicBool::new(false);

pub struct Java;

impl Source for Java {
    fn describe(&self) -> Description {
        Description {
            name: "java",
            usage: "java[:methods]",
            summary: "Java frames, thread names, GC pauses and monitor waits; on request, every call",
            is_default: true,
        }
    }

    fn availability(&self) -> Availability {
        hotspot::LIMIT.map_or(Availability::Full, Availability::Limited)
    }

    fn claim(&self, settings: &str) -> Result<(), &'static str> {
        match settings {
            "" | ":methods" => Ok(()),
            _ => Err("the only setting is java:methods"),
        }
    }

    fn start_process(
        &self,
        _process: &'static Process,
        settings: &str,
    ) -> Result<(), &'static str> {
        monitors::IS_WAITING.reserve()?;
        IS_ON.store(true, Relaxed);
        TRACES_METHODS.fetch_or(settings == ":methods", Relaxed);
        Ok(())
    }
}

/// The process, if this source is to measure it.
fn measured() -> Option<&'static Process> {
    Process::current().filter(|_| IS_ON.load(Relaxed))
}

fn report_unmeasured(process: &Process, message: &str) {
    process.report_gap("unmeasured-java", 1, format_args!("{message}"), &Blocked::all());
}
