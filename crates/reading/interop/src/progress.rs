//! How far a long piece of work has come, for another thread to show.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The work is a number of equal parts, each of which is divided into this many steps.
const STEPS: u64 = 1 << 16;

#[derive(Default)]
pub struct Progress {
    parts: AtomicU64,
    steps: AtomicU64,
}

impl Progress {
    /// From 0 to 1; `None` while the size of the work is not known.
    pub fn share(&self) -> Option<f64> {
        let all = self.parts.load(Relaxed) * STEPS;
        (all > 0).then(|| (self.steps.load(Relaxed) as f64 / all as f64).min(1.0))
    }

    pub(crate) fn expect(&self, parts: usize) {
        self.parts.store(parts as u64, Relaxed);
    }

    /// The present part has come to `place`.
    pub(crate) fn reach(&self, place: u64, span: &Range<u64>) {
        let share = place.saturating_sub(span.start) as f64 / (span.end - span.start) as f64;
        let start = self.steps.load(Relaxed) / STEPS * STEPS;
        self.steps.store(start + ((share * STEPS as f64) as u64).min(STEPS - 1), Relaxed);
    }

    pub(crate) fn finish_part(&self) {
        self.steps.store((self.steps.load(Relaxed) / STEPS + 1) * STEPS, Relaxed);
    }
}
