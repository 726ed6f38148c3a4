//! CUPTI's clock, which is the wall clock.
//!
//! CUPTI would take ours instead. But that cannot be undone for a profiler that the program starts
//! later, and once a second clock is registered, CUPTI gives some kernels times on another.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use skewline_sys::clock;

use super::Session;

/// A smaller change is an error of reading.
const LEAST_JUMP_NS: u64 = 50_000_000;

/// CUPTI's clock less `CLOCK_MONOTONIC` at the last reading, or 0.
static OFFSET_NS: AtomicU64 = AtomicU64::new(0);

/// Our ticks and CUPTI's nanoseconds at one moment.
pub(super) fn now(session: &Session) -> (u64, u64) {
    let (cupti_ns, monotonic_ns) = clock::sync_point_of(read_ns);
    let offset_ns = cupti_ns.wrapping_sub(monotonic_ns);
    let last_ns = OFFSET_NS.swap(offset_ns, Relaxed);
    if last_ns != 0 && (offset_ns.wrapping_sub(last_ns) as i64).unsigned_abs() >= LEAST_JUMP_NS {
        let message =
            format_args!("the wall clock jumped, so the GPU's work just before has wrong times");
        session.report("lost-gpu-records", 1, message);
    }
    let (ticks, monotonic_ns) = clock::sync_point();
    (ticks, monotonic_ns.wrapping_add(offset_ns))
}

fn read_ns() -> u64 {
    let mut now_ns = 0;
    // SAFETY: the place is valid.
    let status =
        Session::current().map(|session| unsafe { (session.cupti.timestamp)(&mut now_ns) });
    match status.map(|status| status.ok()) {
        Some(Ok(())) => now_ns,
        _ => clock::read_ns(libc::CLOCK_REALTIME),
    }
}
