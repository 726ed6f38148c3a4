//! The host's calls of the runtime and the driver. Only the outermost is a region.

use core::cell::Cell;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use skewline_cupti::tracing::{self, CallData};
use skewline_format::gpu::call_flags;
use skewline_format::record::Record;
use skewline_recorder::{PerThread, Recording, Thread};

use super::names::{Effect, Function};
use super::{Session, buffers, counters, flush, handover};

#[derive(Clone, Copy)]
pub(super) struct State {
    /// The outermost call that the thread is in.
    pub open: Option<&'static Function>,
    pub correlation: u32,
    /// Whether that call is a region.
    pub has_region: bool,
    /// We are calling CUPTI, whose own calls are not the program's.
    pub is_in_cupti: bool,
    /// The context in which a launch is being counted, or 0.
    pub counting: tracing::Context,
}

// SAFETY: zeros are a thread that is in no call.
pub(super) static STATE: PerThread<State> = unsafe { PerThread::new() };
/// How many streams are being captured into graphs.
static CAPTURES: AtomicU32 = AtomicU32::new(0);

pub(super) fn record(session: &'static Session, function: &'static Function, data: &CallData) {
    let Some(state) = Thread::current().and_then(|thread| STATE.of(thread)) else { return };
    let State { open, is_in_cupti, counting, .. } = state.get();
    if is_in_cupti {
        return;
    }
    // At the runtime's entry there may be no context yet.
    let is_countable = !function.is_runtime && function.flags & call_flags::LAUNCHES != 0;
    if data.site == 0 {
        begin(session, state, function, data);
        if is_countable
            && session.counters.is_some()
            && state.get().open.is_some()
            && counting == 0
            && CAPTURES.load(Relaxed) == 0
        {
            count(state, || if counters::start(session, data.context) { data.context } else { 0 });
        }
        return;
    }
    if is_countable && counting != 0 {
        count(state, || {
            // SAFETY: this launch's entry has started the counters.
            unsafe { counters::stop(session, counting, data) };
            0
        });
    }
    // The call in which the driver started has an exit and no entry.
    if open.is_some_and(|open| core::ptr::eq(open, function)) {
        // SAFETY: at the exit this is the function's result, which is a 32-bit code.
        let has_failed = unsafe { data.result.as_ref() }.is_some_and(|&code| code != 0);
        exit(state, has_failed);
        if function.effect == Effect::AllocatesManaged && !has_failed {
            report_managed_memory(session);
        }
    }
}

fn report_managed_memory(session: &Session) {
    if first_time!() {
        let message = format_args!(
            "the page migrations of managed memory are not among the copies; their time is in the kernels and the host's code"
        );
        session.report("unmeasured-cuda", 1, message);
    }
}

/// `step` gives the context that is being counted afterwards.
fn count(state: &Cell<State>, step: impl FnOnce() -> tracing::Context) {
    let before = state.replace(State { is_in_cupti: true, ..state.get() });
    state.set(State { counting: step(), ..before });
}

fn begin(session: &Session, state: &Cell<State>, function: &'static Function, data: &CallData) {
    if let Some(open) = state.get().open {
        let is_inner = !function.is_runtime || data.correlation == state.get().correlation;
        if is_inner && !core::ptr::eq(open, function) {
            return note_alias(state.get(), data.correlation);
        }
        // The program has jumped out of the open call.
        exit(state, false);
    }
    if !handover::open_call() {
        return;
    }
    enter(session, state, function, data.correlation);
    if function.effect == Effect::Resets {
        flush::now(session, tracing::flush::FINISHED);
    }
}

/// The GPU's records carry the id of the runtime's call or that of the driver's.
fn note_alias(state: State, correlation: u32) {
    if correlation != state.correlation
        && let Some(mut recording) = Recording::for_event()
    {
        recording.note(|| Record::GpuCall { correlation, flags: call_flags::ALIAS });
    }
}

#[inline(never)]
fn enter(session: &Session, state: &Cell<State>, function: &'static Function, correlation: u32) {
    let mut has_region = false;
    if let Some(mut recording) = Recording::for_event() {
        const QUEUES_WORK: u32 = call_flags::LAUNCHES | call_flags::QUEUES;
        let is_owed = CAPTURES.load(Relaxed) == 0 && buffers::expects_records(session);
        let mut flags = if is_owed { function.flags } else { function.flags & !QUEUES_WORK };
        if recording.is_in_wrapped_call() {
            flags = flags & QUEUES_WORK | call_flags::HIDDEN;
        } else {
            has_region = enter_region(&mut recording, function.name());
        }
        recording.note(|| Record::GpuCall { correlation, flags });
    }
    state.set(State { open: Some(function), correlation, has_region, ..state.get() });
}

/// The region outlives the callback's frame, so no jump is taken to leave it.
#[inline(always)]
pub(super) fn enter_region(recording: &mut Recording, name: &'static core::ffi::CStr) -> bool {
    let anchor = 0u8;
    // SAFETY: the anchor lies in this frame.
    let region = unsafe { recording.call_region(name, &raw const anchor as usize) };
    region.inspect(|&region| recording.enter_call(region, usize::MAX)).is_some()
}

fn exit(state: &Cell<State>, has_failed: bool) {
    let State { open, correlation, has_region, .. } = state.get();
    state.set(State { open: None, has_region: false, ..state.get() });
    handover::close_call();
    match open.map(|function| function.effect) {
        Some(Effect::BeginsCapture) if !has_failed => _ = CAPTURES.fetch_add(1, Relaxed),
        // A capture that has gone wrong ends with an error.
        Some(Effect::EndsCapture) => {
            _ = CAPTURES.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1))
        }
        _ => {}
    }
    let Some(mut recording) = Recording::for_event() else { return };
    if has_failed {
        recording.note(|| Record::GpuCallFailed { correlation });
    }
    if has_region {
        recording.exit_wait();
    }
}
