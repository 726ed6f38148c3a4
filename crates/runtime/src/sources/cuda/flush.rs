//! Asking CUPTI for its records. Nothing here waits for the GPU, where a kernel may never end.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use skewline_cupti::tracing::flush::{FINISHED, FORCED};
use skewline_format::gpu::FLUSH_REGION;
use skewline_recorder::{Recording, Thread};
use skewline_sys::signal::{self, Blocked};
use skewline_sys::{keeping_errno, syscall};

use super::Session;
use super::calls::{STATE, State, enter_region};
use crate::real;

/// About this much of the GPU's work is lost if the process is killed.
const PERIOD_MS: i64 = 500;
/// How long an exit waits for a periodic flush.
const PATIENCE_MS: i64 = 5000;
const SIGSETXID: i32 = 33;

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static IS_PERIODIC_BUSY: AtomicBool = AtomicBool::new(false);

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
    if session.has_failed.load(Relaxed) {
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
        if stop_periodic() && state.is_none_or(|state| is_outside(state.get())) {
            keeping_errno(|| now(session, FORCED));
        }
    }
    // SAFETY: this library is never unloaded.
    unsafe { libc::atexit(last_flush) };
}

/// CUPTI's own periodic flush delivers only buffers that are full.
pub(super) fn start_periodic(session: &'static Session) {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    extern "C" fn stop() {
        if Session::current().is_some() {
            stop_periodic();
        }
    }
    if HAS_STARTED.swap(true, Relaxed) {
        return;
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
        sleep_ms(PERIOD_MS);
        IS_PERIODIC_BUSY.store(true, SeqCst);
        let is_exiting = IS_EXITING.load(SeqCst);
        if !is_exiting {
            now(session, FINISHED);
        }
        IS_PERIODIC_BUSY.store(false, SeqCst);
        if is_exiting {
            return 0;
        }
    }
}

/// False if a flush is stuck.
fn stop_periodic() -> bool {
    IS_EXITING.store(true, SeqCst);
    (0..PATIENCE_MS).take_while(|_| IS_PERIODIC_BUSY.load(SeqCst)).for_each(|_| sleep_ms(1));
    !IS_PERIODIC_BUSY.load(SeqCst)
}

pub(super) fn sleep_ms(milliseconds: i64) {
    let time = libc::timespec { tv_sec: 0, tv_nsec: milliseconds * 1_000_000 };
    // SAFETY: `time` is valid.
    let _ = unsafe { syscall!(libc::SYS_nanosleep, &raw const time, 0) };
}
