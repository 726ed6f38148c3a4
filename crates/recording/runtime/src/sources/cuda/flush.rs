//! Asking CUPTI for its records. Nothing here waits for the GPU, where a kernel may never end.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32};

use skewline_cupti::tracing::flush::{FINISHED, FORCED};
use skewline_format::gpu::FLUSH_REGION;
use skewline_recorder::{Recording, Thread};
use skewline_sys::signal::{self, Blocked};
use skewline_sys::{keeping_errno, syscall};

use super::Session;
use super::calls::{STATE, State, enter_region};
use crate::real;

/// About this much of the GPU's work is lost if the process is killed.
const PERIOD_MS: u32 = 500;
/// How long another thread waits for a flush of the thread `skewline-cuda`.
const PATIENCE_MS: u32 = 5000;
/// The same for a thread that may be in a signal handler, and hold a lock that the flush needs.
const SUDDEN_PATIENCE_MS: u32 = 1000;
const SIGSETXID: i32 = 33;

static HAS_THREAD: AtomicBool = AtomicBool::new(false);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);
static IS_THREAD_BUSY: AtomicBool = AtomicBool::new(false);
/// How many forced flushes the thread has been asked for, and up to which it has made them.
static REQUESTED: AtomicU32 = AtomicU32::new(0);
static SERVED: AtomicU32 = AtomicU32::new(0);

/// Runs `body` in the region of flushes, unless the thread is in it or in another library's call.
pub(super) fn in_region(body: impl FnOnce()) {
    let Some(state) = Thread::current().and_then(|thread| STATE.of(thread)) else { return body() };
    let before = state.get();
    let is_entered = !before.is_in_cupti
        && Recording::if_free().is_some_and(|mut recording| {
            (before.has_region || !recording.is_in_wrapped_call())
                && enter_region(&mut recording, FLUSH_REGION)
        });
    state.set(State { is_in_cupti: true, ..before });
    body();
    state.set(before);
    if let Some(mut recording) = Recording::if_free().filter(|_| is_entered) {
        recording.exit_wait();
    }
}

pub(super) fn now(session: &Session, flag: u32) {
    if session.has_ended.load(Relaxed) {
        return;
    }
    in_region(|| {
        // SAFETY: the buffers' callbacks are registered. An error shows as launches without kernels.
        let _ = unsafe { (session.cupti.flush)(flag) };
        super::buffers::count_dropped(session);
    });
}

/// A handler that is registered as the driver starts runs before CUDA and CUPTI take themselves down.
pub(super) fn at_exit() {
    extern "C" fn last_flush() {
        let Some(session) = Session::current() else { return };
        // A signal handler that calls `exit` may have interrupted CUPTI with a lock in its hand.
        let state = Thread::registered().and_then(|thread| STATE.of(thread));
        let is_outside = |state: State| state.open.is_none() && !state.is_in_cupti;
        if stop_thread() && state.is_none_or(|state| is_outside(state.get())) {
            keeping_errno(|| now(session, FORCED));
        }
    }
    // SAFETY: this library is never unloaded.
    unsafe { libc::atexit(last_flush) };
}

/// For `_exit` and `exec`, which run no handlers. They may be called where CUPTI may not, so the
/// flush is left to our thread.
pub(super) fn before_sudden_end() {
    if Session::current().is_some() && HAS_THREAD.load(SeqCst) && !IS_STOPPED.load(SeqCst) {
        let request = REQUESTED.fetch_add(1, SeqCst) + 1;
        let wake = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the word is static.
        let _ = unsafe { syscall!(libc::SYS_futex, REQUESTED.as_ptr(), wake, 1) };
        skewline_sys::clock::wait_until(SUDDEN_PATIENCE_MS, || SERVED.load(SeqCst) >= request);
    }
}

/// CUPTI's own periodic flush delivers only buffers that are full. Call this once.
pub(super) fn start_thread(session: &'static Session) {
    extern "C" fn stop() {
        if Session::current().is_some() {
            stop_thread();
        }
    }
    // The thread inherits the mask, and so takes none of the program's signals.
    let (blocked, mut handle) = (Blocked::all(), 0);
    // SAFETY: the start function takes the session, which is never freed. This handler runs
    // before those that the driver has registered since it started.
    let error = unsafe {
        libc::atexit(stop);
        let (start, argument) = (periodic as *const () as usize, &raw const *session as usize);
        real::pthread_create(&mut handle, core::ptr::null(), start, argument)
    };
    drop(blocked);
    HAS_THREAD.store(error == 0, SeqCst);
    if error != 0 {
        session.process.config.note(format_args!("cannot flush periodically: errno {error}"));
    }
}

extern "C" fn periodic(session: &'static Session) -> usize {
    // Without glibc's own signal, a `setuid` would wait for this thread for ever.
    signal::change_mask(libc::SIG_UNBLOCK, signal::bit(SIGSETXID));
    // SAFETY: the name is terminated.
    let _ = unsafe { syscall!(libc::SYS_prctl, libc::PR_SET_NAME, c"skewline-cuda".as_ptr()) };
    loop {
        let (served, period) = (SERVED.load(SeqCst), timespec(PERIOD_MS));
        let wait = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the word is static, and `period` is valid.
        let _ = unsafe {
            syscall!(libc::SYS_futex, REQUESTED.as_ptr(), wait, served, &raw const period)
        };
        IS_THREAD_BUSY.store(true, SeqCst);
        let (is_stopped, requested) = (IS_STOPPED.load(SeqCst), REQUESTED.load(SeqCst));
        if !is_stopped {
            now(session, if requested == served { FINISHED } else { FORCED });
        }
        SERVED.store(requested, SeqCst);
        IS_THREAD_BUSY.store(false, SeqCst);
        if is_stopped {
            return 0;
        }
    }
}

/// False if a flush is stuck.
pub(super) fn stop_thread() -> bool {
    IS_STOPPED.store(true, SeqCst);
    skewline_sys::clock::wait_until(PATIENCE_MS, || !IS_THREAD_BUSY.load(SeqCst))
}

/// Less than a second.
fn timespec(milliseconds: u32) -> libc::timespec {
    libc::timespec { tv_sec: 0, tv_nsec: i64::from(milliseconds) * 1_000_000 }
}
