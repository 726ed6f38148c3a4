//! `PR_SET_TSC`, after which reading the cycle counter raises SIGSEGV in a thread, and in the threads
//! and forked children that it makes. It needs no care across `exec`: glibc's loader reads the
//! counter itself, so no dynamic program starts then.

use core::ffi::c_long;

use skewline_recorder::{Process, Recording};
use skewline_sys::clock;
use skewline_sys::seccomp::Filters;

pub(super) fn can_guard(filters: &Filters) -> bool {
    clock::GUARD_CALLS.iter().all(|words| filters.allow(libc::SYS_prctl, words))
}

pub(super) fn forbid(call: impl FnOnce() -> c_long) -> c_long {
    crate::deferral::cut_short();
    if Filters::known().is_some_and(|filters| !can_guard(filters)) {
        Process::current().inspect(|process| super::seccomp::stop(process, "prctl"));
    }
    clock::guard();
    if let Some(mut recording) = Recording::if_free() {
        recording.choose_path();
    }
    call()
}
