//! Keeping ever fewer samples once the timeline has ended, so that they fit in a run of any length.
//!
//! Whenever the samples have used up a fixed number of bytes, their rate halves. One that is kept
//! stands for those that were left out before it.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Sample;

/// Sixteen halvings then take a sixth of what the timeline did.
const PARTS: u64 = 96;
const LEAST_BYTES: u64 = 16 << 10;
/// About the default rate.
const FIRST_PERIOD_NS: u64 = 2_000_000;
const LIFE_PARTS: u64 = 16;
const MOST_HALVINGS: u64 = 24;

/// A process's.
#[derive(Default)]
pub(super) struct Thinning {
    /// Between two halvings; 0 while the timeline lasts.
    step_bytes: AtomicU64,
    spent_bytes: AtomicU64,
}

impl Thinning {
    pub fn begin(&self, timeline_bytes: u64) {
        self.step_bytes.store((timeline_bytes / PARTS).max(LEAST_BYTES), Relaxed);
    }

    pub fn spend(&self, bytes: usize) {
        if self.step_bytes.load(Relaxed) != 0 {
            self.spent_bytes.fetch_add(bytes as u64, Relaxed);
        }
    }

    pub fn halvings(&self) -> u64 {
        self.spent_bytes
            .load(Relaxed)
            .checked_div(self.step_bytes.load(Relaxed))
            .unwrap_or(0)
            .min(MOST_HALVINGS)
    }
}

/// What a thread has left out since its last record.
#[derive(Default)]
pub(super) struct Skipped {
    weight_ns: u64,
    /// Of all its samples so far.
    life_ns: u64,
    pub advance_ns: u64,
    /// Time without a core, and the span that it lies in.
    pub runnable_ns: [u64; 2],
}

impl Skipped {
    /// The sample to record, if any. A heavier one is kept more often, so no place is favoured.
    pub fn thin(&mut self, sample: Sample, halvings: u64, ticks: u64) -> Option<Sample> {
        match sample {
            _ if halvings == 0 => Some(sample),
            Sample::Cpu { weight_ns, advance_ns, in_kernel } => {
                (self.weight_ns, self.advance_ns) =
                    (self.weight_ns + weight_ns, self.advance_ns + advance_ns);
                self.life_ns += weight_ns;
                // What is left out at a thread's end is lost, and so must be little of its life.
                (self.weight_ns >= (FIRST_PERIOD_NS << halvings).min(self.life_ns / LIFE_PARTS))
                    .then(|| Sample::Cpu {
                        weight_ns: core::mem::take(&mut self.weight_ns),
                        advance_ns: core::mem::take(&mut self.advance_ns),
                        in_kernel,
                    })
            }
            Sample::Counter { counter, change } => {
                let lot = ticks.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - halvings);
                (lot == 0).then_some(Sample::Counter { counter, change: change << halvings })
            }
        }
    }

    /// The same for time without a core.
    pub fn thin_runnable(&mut self, [ns, span_ns]: [u64; 2], halvings: u64) -> Option<[u64; 2]> {
        self.runnable_ns = [self.runnable_ns[0] + ns, self.runnable_ns[1] + span_ns];
        (halvings == 0 || self.runnable_ns[1] >= FIRST_PERIOD_NS << halvings)
            .then(|| core::mem::take(&mut self.runnable_ns))
    }
}
