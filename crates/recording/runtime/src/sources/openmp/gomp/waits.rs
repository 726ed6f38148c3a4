//! The calls that may block. All of them take one argument or none.

use core::ffi::CStr;

use skewline_format::threads::wait_kind::{BARRIER, LOCK};
use skewline_recorder::{Awaited, Construct, Release, Thread};
use skewline_sys::clock;

use super::binding::{Bound, Function};
use crate::sources::openmp::constructs::{self, BARRIER_NAME, recording};
use crate::sources::openmp::exclusion::{self, Names};

/// These stand for locks that lie inside the runtime.
pub const UNNAMED: usize = 1;
pub const ALL_ATOMICS: usize = 2;

pub fn order() -> usize {
    Thread::registered().map_or(0, |thread| (thread.team_region() as usize) << 8)
}

#[inline(always)]
pub fn waiting(name: Option<&'static CStr>, from: usize, call: impl FnOnce() -> usize) -> usize {
    let entered = name.and_then(|name| constructs::enter_wait(name, from));
    let result = call();
    entered.inspect(|()| constructs::exit_wait());
    result
}

#[inline(always)]
pub unsafe fn wait(call: Bound, name: &'static CStr, first: usize) -> usize {
    // SAFETY: the program's own call.
    let make = || unsafe { call.make(first) };
    if call.is_in_team() { waiting(Some(name), call.from, make) } else { make() }
}

#[inline(always)]
pub unsafe fn end_loop(call: Bound, name: Option<&'static CStr>, first: usize) -> usize {
    if call.is_in_team() {
        constructs::exit_loop();
    }
    // SAFETY: the program's own call.
    unsafe { name.map_or_else(|| call.make(first), |name| wait(call, name, first)) }
}

/// The thread that is to run a `single` with `copyprivate` gets null. The others have waited for it.
pub unsafe fn await_copy(call: Bound, first: usize) -> usize {
    // SAFETY: the program's own call.
    let (start_ticks, data) = (clock::ticks(), unsafe { call.make(first) });
    if let Some(mut recording) = (data != 0 && call.is_in_team()).then(recording).flatten()
        && let Some(region) = constructs::called(&mut recording, BARRIER_NAME, Construct::NONE)
    {
        recording.record_past_wait(
            region,
            start_ticks,
            Awaited { kind: BARRIER, object: 0, holder: 0 },
        );
    }
    data
}

#[inline(always)]
pub unsafe fn exclude(call: Bound, (names, object): (Names, usize), first: usize) -> usize {
    let state = call.recorded();
    state.and_then(|state| exclusion::acquiring(state, names, object));
    // SAFETY: the program's own call.
    let result = unsafe { call.make(first) };
    state.and_then(|state| exclusion::acquired(state, names, object));
    result
}

#[inline(always)]
pub unsafe fn admit(call: Bound, (names, object): (Names, usize), first: usize) -> usize {
    let release = call.recorded().and_then(|_| exclusion::releasing(object));
    // SAFETY: the program's own call.
    let result = unsafe { call.make(first) };
    exclusion::record(release, names);
    result
}

#[inline(always)]
pub unsafe fn set_lock(call: Bound, (names, test): (Names, Function), lock: usize) -> usize {
    // SAFETY: the program's own call, and the test takes the same lock.
    unsafe {
        if call.recorded().is_none() {
            return call.make(lock);
        }
        if (Bound { real: call.beside(test), ..call }).make(lock) as u32 == 0 {
            let awaited = Awaited { kind: LOCK, object: lock, holder: 0 };
            let wait = recording()
                .and_then(|mut recording| exclusion::begin_wait(&mut recording, names, awaited));
            call.make(lock);
            wait.into_iter().for_each(|wait| wait.end());
        }
    }
    0
}

#[inline(always)]
pub unsafe fn unset_lock(call: Bound, names: Names, lock: usize) -> usize {
    // SAFETY: the program's own call.
    unsafe {
        if !Release::may_be_due(lock) || call.recorded().is_none() {
            return call.make(lock);
        }
        let (release, result) = (Release::if_due(lock), call.make(lock));
        exclusion::record(release, names);
        result
    }
}

#[inline(always)]
pub unsafe fn test_lock(call: Bound, lock: usize) -> usize {
    call.state.inspect(|state| state.is_testing.set(true));
    // SAFETY: the program's own call.
    let result = unsafe { call.make(lock) };
    call.state.inspect(|state| state.is_testing.set(false));
    result
}
