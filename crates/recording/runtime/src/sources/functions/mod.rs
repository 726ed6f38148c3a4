//! Every call of a function that was compiled with `-finstrument-functions`.

mod catch;
mod contexts;
mod deep_binding;
mod filter;
mod jumps;
mod unwinder;

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_recorder::{Call, Description, Origin, Process, Recording, Source, Thread};
use skewline_sys::arch::{self, Caller};
use skewline_sys::signal::Blocked;
use skewline_unwind::Cursor;

use crate::start::{ensure_started, has_started};

static IS_ON: AtomicBool = AtomicBool::new(false);
static HAS_MISSED_CALLS: AtomicBool = AtomicBool::new(false);

pub struct Functions;

impl Source for Functions {
    fn describe(&self) -> Description {
        Description {
            name: "functions",
            usage: "functions",
            summary: "Calls and times of functions compiled with -finstrument-functions",
            is_default: true,
        }
    }

    fn start_process(
        &self,
        process: &'static Process,
        _settings: &str,
    ) -> Result<(), &'static str> {
        deep_binding::start_process();
        // A forked child may not ask the loader.
        if !IS_ON.swap(true, Relaxed) {
            contexts::prepare();
            unwinder::prepare();
        }
        if HAS_MISSED_CALLS.swap(false, Relaxed) {
            let message = "calls were made before libc had started, and were not recorded";
            process.report_gap("lost-events", 1, format_args!("{message}"), &Blocked::all());
        }
        Ok(())
    }

    fn finish(&self, process: &Process, _: &Blocked) {
        deep_binding::report_bypassed_hooks(process);
    }

    fn before_unload(&self, process: &Process) {
        deep_binding::report_bypassed_hooks(process);
    }

    fn on_interrupt(&self, _: &Thread, _: Origin, context: &libc::ucontext_t, _: &Blocked) -> bool {
        if let Some(mut recording) = Recording::if_free() {
            // SAFETY: the kernel gave this context to the handler that is still running.
            recording.follow_sample(&unsafe { Cursor::from_context(context) });
        }
        false
    }
}

skewline_sys::export_enter_hook!(__cyg_profile_func_enter => enter, enter_slowly);

extern "C" fn enter(function: usize, call_site: usize, entry: Caller) {
    if let Some(mut recording) = Recording::quickly()
        && let Some(region) = recording.thread.process.code.known_function(function)
        && recording
            .enter_function_quickly(Call { call_site, ..Call::new(function, entry, region) })
    {
        return;
    }
    enter_slowly(function, call_site, entry);
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_exit(function: usize, call_site: usize) {
    if arch::has_shortcut(function) {
        return;
    }
    let stack_pointer = arch::stack_pointer();
    if let Some(mut recording) = Recording::quickly()
        && recording.exit_function_quickly(function, stack_pointer)
    {
        return;
    }
    exit_slowly(function, call_site, stack_pointer);
}

#[cold]
#[inline(never)]
extern "C" fn enter_slowly(function: usize, call_site: usize, entry: Caller) {
    if let Some((mut recording, region)) = prepare(function) {
        recording.enter_function(Call { call_site, ..Call::new(function, entry, region) });
    }
}

#[cold]
#[inline(never)]
extern "C" fn exit_slowly(function: usize, call_site: usize, stack_pointer: usize) {
    if let Some((mut recording, region)) = prepare(function) {
        let place = Caller { stack_pointer, return_address: 0 };
        recording.exit_function(Call { call_site, ..Call::new(function, place, region) });
    }
}

/// The right to record and the function's region.
fn prepare(function: usize) -> Option<(Recording, u32)> {
    ensure_started();
    if !IS_ON.load(Relaxed) {
        if !has_started() {
            HAS_MISSED_CALLS.store(true, Relaxed);
        }
        return None;
    }
    let mut recording = Recording::for_event()?;
    let (thread, process) = (recording.thread, recording.thread.process);
    let region = process.code.known_function(function).or_else(|| {
        let blocked = Blocked::all();
        let is_excluded =
            |module: &_, address| filter::excludes(process, module, address, &blocked);
        thread.on_own_stack(&blocked, || {
            process.code.function(process, function, is_excluded, &blocked)
        })
    });
    if region.is_none() {
        recording.stop();
    }
    Some((recording, region?))
}
