//! How much the whole process holds, and its peak.
//!
//! The peak only rises, so its value names the moment at which it was reached. An aggregate that is
//! about to change, and has not seen that value, keeps what it held until then. That gives each
//! path's share of the peak at a fixed cost for each call.

use core::cell::Cell;
use core::sync::atomic::{AtomicI64, Ordering::Relaxed};

use skewline_format::aggregate::memory::{
    ALLOCATED_BYTES, FREED_BYTES, HIGH_BYTES, NET_AT_PEAK_BYTES, SEEN_PEAK_BYTES, VALUES,
};

/// A thread keeps smaller changes to itself, since all threads would wait for one shared sum. So
/// the peak may be missed by this much for each other thread.
const DRIFT_BYTES: u64 = 16 << 10;

#[repr(align(128))]
struct Apart(AtomicI64);

pub struct Level {
    held_bytes: Apart,
    peak_bytes: Apart,
}

impl Level {
    /// Whether a change of this size will reach the shared sum.
    #[inline(always)]
    pub fn is_shared(drift: &Cell<i64>, change_bytes: i64) -> bool {
        (drift.get() + change_bytes).unsigned_abs() >= DRIFT_BYTES
    }

    pub fn peak_bytes(&self) -> u64 {
        self.peak_bytes.0.load(Relaxed) as u64
    }

    pub fn share(&self, drift: &Cell<i64>) {
        self.held_bytes.0.fetch_add(drift.take(), Relaxed);
    }

    /// Call this before the aggregate's allocated or freed bytes change by `change_bytes`.
    #[inline(always)]
    pub fn change(&self, aggregate: &mut [i64; VALUES], drift: &Cell<i64>, change_bytes: i64) {
        let peak_bytes = self.peak_bytes.0.load(Relaxed);
        if aggregate[SEEN_PEAK_BYTES] != peak_bytes {
            aggregate[SEEN_PEAK_BYTES] = peak_bytes;
            aggregate[NET_AT_PEAK_BYTES] =
                aggregate[ALLOCATED_BYTES].wrapping_sub(aggregate[FREED_BYTES]);
        }
        drift.set(drift.get() + change_bytes);
        if Level::is_shared(drift, 0) {
            self.share(drift);
        }
        if change_bytes > 0 {
            let held_bytes = self.held_bytes.0.load(Relaxed) + drift.get();
            aggregate[HIGH_BYTES] = aggregate[HIGH_BYTES].max(held_bytes);
            if held_bytes > peak_bytes {
                self.peak_bytes.0.fetch_max(held_bytes, Relaxed);
            }
        }
    }
}
