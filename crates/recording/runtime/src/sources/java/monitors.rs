//! Threads that block at `synchronized`, or call `Object.wait`.
//!
//! The JVM reports a contention only once spinning has failed, and never reports a release. So the
//! waiter looks up the holder itself. JVMTI would stop all threads for that.

use core::ffi::CStr;

use skewline_format::threads::UNSEEN_WAKER;
use skewline_format::threads::wait_kind::{CONDITION, MONITOR};
use skewline_recorder::{Awaited, PerThread, Recording};

use super::agent::Agent;
use super::hotspot::Jvm;
use super::jvmti::{Handle, Jni, Jvmti};
use super::threads;

// SAFETY: zero is false.
pub(super) static IS_WAITING: PerThread<bool> = unsafe { PerThread::new() };

pub(super) unsafe extern "C" fn on_contention(_: Jvmti, jni: Jni, thread: Handle, object: usize) {
    let Some(layout) = Agent::get().and_then(|agent| agent.layout.as_ref()) else { return };
    // SAFETY: the JVM's own arguments.
    let Some(own) = (unsafe { threads::address_of(jni, thread) }) else { return };
    let mut jvm = Jvm::new(layout);
    let monitor = jvm.wanted_monitor(own);
    let owner = monitor.and_then(|monitor| jvm.owner(monitor, object));
    let holder = owner.and_then(|owner| threads::find(|thread| jvm.is_owner(thread, owner)));
    let holder = holder.map_or(0, |(holder, _)| holder.tid);
    begin(c"monitor enter", Awaited { kind: MONITOR, object: monitor.unwrap_or(own), holder });
}

/// Nothing reports a `notify`, so the object is one that no other thread has.
pub(super) unsafe extern "C" fn on_wait(_: Jvmti, jni: Jni, thread: Handle) {
    // SAFETY: the JVM's own arguments.
    if let Some(own) = Agent::get().and_then(|_| unsafe { threads::address_of(jni, thread) })
        && let Some((_, false)) = threads::find(|thread| thread.address == own)
    {
        // Its address itself stands for `park`.
        begin(c"monitor wait", Awaited { kind: CONDITION, object: own + 1, holder: UNSEEN_WAKER });
    }
}

#[inline(never)]
fn begin(name: &'static CStr, awaited: Awaited) -> Option<()> {
    let (mut recording, anchor) = (Recording::for_event()?, 0u8);
    let is_waiting = IS_WAITING.of(recording.thread)?;
    // An `Object.wait` that throws at once reports no end.
    if is_waiting.replace(false) {
        recording.exit_wait();
    }
    // SAFETY: the anchor lies in this frame.
    let region = unsafe { recording.call_region(name, &raw const anchor as usize) }?;
    recording.enter_wait(region, usize::MAX, awaited);
    is_waiting.set(true);
    Some(())
}

pub(super) extern "C" fn on_resume(_: Jvmti) {
    if let Some(mut recording) = Recording::if_free()
        && IS_WAITING.of(recording.thread).is_some_and(|is_waiting| is_waiting.replace(false))
    {
        recording.exit_wait();
    }
}
