//! Who has CUPTI. It serves one client, and the program comes first.

use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU8, AtomicU32};

use skewline_cupti::tracing::flush::FORCED;
use skewline_sys::keeping_errno;

use super::{Session, buffers, counters, flush};

const FREE: u8 = 0;
const ATTACHING: u8 = 1;
const OURS: u8 = 2;
const LEAVING: u8 = 3;
const PROGRAMS: u8 = 4;

/// How long the program's profiler waits for another thread to attach or to leave. That thread may
/// need the loader's lock, which this one may hold.
const PATIENCE_MS: u32 = 10_000;
/// How long it waits for the calls of other threads to return. They may wait for this one.
const CALL_PATIENCE_MS: u32 = 1000;

static OWNER: AtomicU8 = AtomicU8::new(FREE);
static OPEN_CALLS: AtomicU32 = AtomicU32::new(0);

/// Runs `attach` and gives its result, unless the program has asked for CUPTI already.
pub(super) fn attaching<T>(attach: impl FnOnce() -> T) -> Option<T> {
    OWNER.compare_exchange(FREE, ATTACHING, SeqCst, SeqCst).ok()?;
    let result = attach();
    OWNER.store(OURS, SeqCst);
    Some(result)
}

/// False once we are leaving, since the exit of a call that began then would not be seen.
pub(super) fn open_call() -> bool {
    OPEN_CALLS.fetch_add(1, SeqCst);
    let is_ours = OWNER.load(SeqCst) < LEAVING;
    if !is_ours {
        close_call();
    }
    is_ours
}

pub(super) fn close_call() {
    OPEN_CALLS.fetch_sub(1, SeqCst);
}

/// Leaves CUPTI to the program for the rest of the process's life.
pub(super) fn give_way() {
    keeping_errno(|| {
        skewline_sys::clock::wait_until(PATIENCE_MS, || {
            if OWNER.compare_exchange(OURS, LEAVING, SeqCst, SeqCst).is_ok() {
                Session::current().inspect(|session| leave(session));
                OWNER.store(PROGRAMS, SeqCst);
            }
            matches!(OWNER.compare_exchange(FREE, PROGRAMS, SeqCst, SeqCst), Ok(_) | Err(PROGRAMS))
        })
    });
}

/// Afterwards CUPTI has none of our buffers, which the program would take for its own and free.
fn leave(session: &Session) {
    if session.has_ended.load(SeqCst) {
        return;
    }
    let message = format_args!(
        "CUDA was traced only until the program started a profiler of its own; turn that off to see the rest"
    );
    session.report("unmeasured-cuda", 1, message);
    flush::stop_thread();
    buffers::stop_activities(session);
    skewline_sys::clock::wait_until(CALL_PATIENCE_MS, || OPEN_CALLS.load(SeqCst) == 0);
    let message = format_args!(
        "CUDA calls were still open when the program's profiler started, and seem to last until their threads end"
    );
    session.report("unmeasured-cuda", OPEN_CALLS.load(SeqCst).into(), message);
    counters::stop_all(session);
    flush::now(session, FORCED);
    session.has_ended.store(true, SeqCst);
    // SAFETY: the subscription is ours.
    let _ = unsafe { (session.cupti.unsubscribe)(session.subscriber) };
}
