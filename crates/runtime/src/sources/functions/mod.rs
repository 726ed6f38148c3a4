//! Every call of a function that was compiled with `-finstrument-functions`.

mod catch;
mod filter;
mod jumps;
mod landing;

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_recorder::{Call, Description, Process, Recording, Source};
use skewline_sys::arch::{self, Caller};
use skewline_sys::signal::Blocked;

use crate::start::ensure_started;

static IS_ON: AtomicBool = AtomicBool::new(false);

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
        _process: &'static Process,
        _settings: &str,
    ) -> Result<(), &'static str> {
        IS_ON.store(true, Relaxed);
        Ok(())
    }
}

skewline_sys::export_enter_hook!(__cyg_profile_func_enter => enter, enter_slowly);

extern "C" fn enter(function: usize, call_site: usize, entry: Caller) {
    if let Some(mut recording) = Recording::quickly()
        && let Some(region) = recording.thread.process.code.known_function(function)
        && recording.enter_quickly(Call { function, entry, region, jump_mark: 0 })
    {
        return;
    }
    enter_slowly(function, call_site, entry);
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_exit(function: usize, _call_site: usize) {
    if arch::has_shortcut(function) {
        return;
    }
    if let Some(mut recording) = Recording::quickly()
        && recording.exit_quickly(function)
    {
        return;
    }
    exit_slowly(function);
}

#[cold]
#[inline(never)]
extern "C" fn enter_slowly(function: usize, _call_site: usize, entry: Caller) {
    if let Some((mut recording, region)) = prepare(function) {
        recording.enter_function(Call { function, entry, region, jump_mark: 0 });
    }
}

#[cold]
#[inline(never)]
extern "C" fn exit_slowly(function: usize) {
    if let Some((mut recording, region)) = prepare(function) {
        recording.exit_function(function, region);
    }
}

/// The right to record and the function's region.
fn prepare(function: usize) -> Option<(Recording, u32)> {
    ensure_started();
    if !IS_ON.load(Relaxed) {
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
