//! Python's global lock, which is made of two conditions and their mutexes.
//!
//! A thread waits for the first condition, a few milliseconds at a time, until the lock is free. It
//! signals the second once it has the lock, and the first as it lets go. That is recorded as one lock.

use core::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use skewline_format::threads::wait_kind::GIL;
use skewline_recorder::code::Interpreter;
use skewline_recorder::{Awaited, Release, Thread};
use skewline_sys::arch::ReturnAddress;

use super::{begin_wait, record_release};

/// The first condition, once somebody has waited for it.
static CONDITION: AtomicUsize = AtomicUsize::new(0);
/// The kernel's id of the last thread to signal either. While the lock is taken, that is its holder.
static HOLDER: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
pub(super) fn has_part_at(object: usize) -> bool {
    Interpreter::current().is_some_and(|it| it.globals.contains(&object))
}

#[inline(never)]
pub(super) fn before_wait(object: usize, from: ReturnAddress) {
    CONDITION.store(object, Relaxed);
    if Thread::registered().is_some_and(|it| it.waiting_for(object).is_none()) {
        let (awaited, anchor) = (Awaited { kind: GIL, object, holder: HOLDER.load(Relaxed) }, 0u8);
        // SAFETY: the anchor lies in this frame. The interpreter makes no jump before the wait ends.
        let _ = unsafe { begin_wait((c"GIL wait", from), &raw const anchor as usize, awaited) };
    }
}

#[inline(never)]
pub(super) fn before_signal(object: usize, from: ReturnAddress) {
    let (thread, condition) = (Thread::registered(), CONDITION.load(Relaxed));
    HOLDER.store(thread.map_or(0, Thread::tid), Relaxed);
    if object == condition {
        record_release(Release::if_due(object), c"GIL release", from);
    } else if let Some(waiting) = thread.and_then(|it| it.waiting_for(condition)) {
        waiting.end();
    }
}
