//! A library that is loaded with `RTLD_DEEPBIND` finds libc's empty hooks before ours.

use core::ffi::{CStr, c_int};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_recorder::Process;
use skewline_sys::arch::Caller;
use skewline_sys::signal::Blocked;
use skewline_sys::symbol::{Next, lookup_next};
use skewline_sys::text::Lossy;
use skewline_sys::weak;

const HOOK: &CStr = c"__cyg_profile_func_enter";

static OPEN: Next = Next::new("dlopen\0");
/// libc's hook, once this process has loaded such a library.
static EMPTY_HOOK: AtomicUsize = AtomicUsize::new(0);

// This is a jump, so the real `dlopen` sees the same caller and searches the same directories.
skewline_sys::export_observed!(dlopen => before_open);

extern "C" fn before_open(_: Caller, _: usize, _path: usize, flags: c_int) -> usize {
    crate::deferral::cut_short();
    if flags & libc::RTLD_DEEPBIND != 0 && super::IS_ON.load(Relaxed) {
        EMPTY_HOOK.store(lookup_next(HOOK).unwrap_or(0), Relaxed);
    }
    OPEN.address()
}

/// In a forked child, a thread that is gone may hold the loader's lock.
pub(super) fn start_process() {
    EMPTY_HOOK.store(0, Relaxed);
}

/// Call this before any library goes.
pub(super) fn report_bypassed_hooks(process: &Process) {
    let hook = EMPTY_HOOK.load(Relaxed);
    if hook != 0 {
        weak::each_importer(HOOK, hook, |path| {
            let message = format_args!(
                "{} was loaded with RTLD_DEEPBIND, so its instrumented calls are only sampled",
                Lossy(path.to_bytes())
            );
            process.report_gap("lost-events", 1, message, &Blocked::all());
        });
    }
}
