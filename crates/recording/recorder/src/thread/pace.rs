//! Timing only some polls, where they come too fast to read the clock for each.
//!
//! Two polls in a row are then timed, and a batch of others only counted. The batch's length is known.
//! Samples tell how much of it was inside the polls, and the timed gaps how much of the rest was work.

use core::cell::Cell;

/// One poll in about 16 µs may be timed, and so many at once.
const TIMED_TICKS: u64 = 40_000;
const BURST: u64 = 256;
/// Polls that take longer than this with their gap, about 2 µs, are all timed.
const SLOW_TICKS: u64 = 5000;
const MOST_UNTIMED: u64 = 4096;
/// After so many regular batches, one that took longer is no sign of polls in bursts.
const CALM_BATCHES: u32 = 4;
/// After so many idle gaps, one that is longer is the machine's doing.
const IDLE_STREAK: u32 = 48;
/// About 40 ns.
const TIGHT_TICKS: u64 = 100;
/// Interrupts may take this part of a loop's time, and about 100 µs at once.
const NOISE_PARTS: u64 = 12;
const MOST_NOISE_TICKS: u64 = 1 << 18;
/// So many samples are remembered.
const MOST_SAMPLES: u32 = 256;

/// What a wrapper looks at before a poll, and a sample's handler at any time.
#[derive(Default)]
pub(super) struct Untimed {
    /// The next poll need not be timed while this is the time of the thread's last event.
    pub event_ticks: Cell<u64>,
    /// What the source says of the untimed call that the thread is in; the first word is 0 outside.
    pub inside: [Cell<usize>; 2],
    /// Whether the last sample was inside an untimed poll. `None` once that has been used.
    sample: Cell<Option<bool>>,
    /// Without samples, long work between two polls could pass unseen.
    is_sampled: Cell<bool>,
}

impl Untimed {
    /// It ends the batch.
    pub fn note_sample(&self, is_in_counted_call: bool) {
        self.is_sampled.set(true);
        if self.event_ticks.replace(0) != 0 {
            self.sample.set(Some(self.inside[0].get() != 0 && !is_in_counted_call));
        }
    }

    pub fn is_sampled(&self) -> bool {
        self.is_sampled.get()
    }
}

#[derive(Default)]
pub(super) struct Pace {
    /// What the timed polls have taken beyond their allowance.
    debt_ticks: u64,
    /// Of a timed poll with an idle gap, and of a poll in the last regular batch.
    timed_ticks: u64,
    period_ticks: u64,
    /// The shortest gap is the wrapper's own time. These are the running means of the rest.
    least_gap_ticks: u64,
    idle_ticks: f32,
    gap_ticks: f32,
    /// In a row.
    idle_gaps: u32,
    /// In polls, and in all of the batches.
    samples: [u32; 2],
    calm_batches: u32,
    /// So much more time may yet be put down to interrupts.
    noise_ticks: u64,
}

/// How the time of a batch is divided.
pub(super) struct Batch {
    /// The polls' usual time.
    pub regular_ticks: u64,
    pub inside_ticks: u64,
    pub spin_ticks: u64,
    /// What it took beyond the polls' usual time, if that was not inside them.
    pub rest_ticks: u64,
    pub is_spinning: bool,
}

impl Pace {
    /// A poll was timed, and ended `elapsed_ticks` after the last.
    pub fn pay(&mut self, elapsed_ticks: u64) {
        self.debt_ticks = (self.debt_ticks.saturating_sub(elapsed_ticks) + TIMED_TICKS)
            .min((BURST + 4) * TIMED_TICKS);
    }

    /// If not, all polls are timed.
    pub fn is_in_debt(&self, untimed: &Untimed) -> bool {
        self.debt_ticks >= BURST * TIMED_TICKS && untimed.is_sampled.get()
    }

    /// Takes a poll that was timed with its gap. Returns how many need not be.
    pub fn plan(
        &mut self,
        [gap_ticks, inside_ticks]: [u64; 2],
        is_idle: bool,
        untimed: &Untimed,
    ) -> u64 {
        let idle_gaps = self.idle_gaps;
        self.idle_gaps = if is_idle { idle_gaps.saturating_add(1) } else { 0 };
        let (gap_ticks, is_idle) = (gap_ticks.min(SLOW_TICKS), is_idle || idle_gaps >= IDLE_STREAK);
        self.least_gap_ticks = if self.least_gap_ticks == 0 {
            gap_ticks
        } else {
            gap_ticks.min(self.least_gap_ticks + 1)
        };
        let own_ticks = (gap_ticks - self.least_gap_ticks + 8) as f32;
        self.gap_ticks += (own_ticks - self.gap_ticks) / 32.0;
        self.idle_ticks += (if is_idle { own_ticks } else { 0.0 } - self.idle_ticks) / 32.0;
        let ticks = (gap_ticks + inside_ticks).min(2 * SLOW_TICKS);
        self.timed_ticks = (7 * self.timed_ticks + ticks) / 8;
        if !self.is_in_debt(untimed) || ticks.max(self.timed_ticks) >= SLOW_TICKS {
            return 0;
        }
        untimed.sample.set(None);
        let period_ticks =
            if self.period_ticks == 0 { self.timed_ticks } else { self.period_ticks };
        // An odd length keeps the timed polls from keeping step with a loop.
        (2 * TIMED_TICKS / period_ticks.max(1)).min(MOST_UNTIMED) + ticks % 7
    }

    /// `polls` have taken `ticks`, with the last that `has_found` something, if any.
    pub fn divide(&mut self, polls: u64, ticks: u64, has_found: bool, untimed: &Untimed) -> Batch {
        // A timed poll is slower than the others.
        let [usual_ticks, most_ticks] = [2, 3].map(|halves| match self.period_ticks * halves / 2 {
            0 => (polls + 1) * self.timed_ticks,
            period_ticks => (polls + 1) * period_ticks.min(self.timed_ticks),
        });
        // The polls may have slowed down a little. If something else took much longer, nothing says so.
        let is_irregular = ticks > most_ticks + most_ticks / 4;
        let regular_ticks = if is_irregular { usual_ticks } else { ticks.min(most_ticks) };
        let (mut rest_ticks, is_calm) = (ticks - regular_ticks, self.calm_batches >= CALM_BATCHES);
        let sample = untimed.sample.take();
        if let Some(is_inside) = sample {
            let older = u32::from(self.samples[1] >= MOST_SAMPLES);
            self.samples =
                [(self.samples[0] >> older) + u32::from(is_inside), (self.samples[1] >> older) + 1];
        }
        if is_irregular {
            // Polls in bursts, with work between those, are timed.
            (self.debt_ticks, self.calm_batches) = (if is_calm { self.debt_ticks } else { 0 }, 0);
            self.period_ticks += self.period_ticks / 8;
        } else {
            (self.period_ticks, self.calm_batches) =
                (regular_ticks / (polls + 1), self.calm_batches.saturating_add(1));
        }
        // Until samples say otherwise, a loop that does no work is mostly inside its polls.
        let idle = self.idle_ticks / self.gap_ticks.max(1.0);
        let inside = (self.samples[0] as f32 + 0.4 + 3.0 * idle) / (self.samples[1] as f32 + 4.0);
        let inside_ticks = (regular_ticks as f32 * inside) as u64;
        // The timed gaps are cold, and seem longer than those of so tight a loop can be.
        let idle = if regular_ticks.saturating_sub(inside_ticks) < polls * TIGHT_TICKS {
            1.0
        } else {
            idle
        };
        let spin_ticks = (regular_ticks.saturating_sub(inside_ticks) as f32 * idle) as u64;
        let long_ticks = if sample == Some(true) { core::mem::take(&mut rest_ticks) } else { 0 };
        self.noise_ticks = (self.noise_ticks + regular_ticks / NOISE_PARTS).min(MOST_NOISE_TICKS);
        let is_noise = idle > 0.5 && rest_ticks <= self.noise_ticks;
        let noise_ticks = if is_noise && !has_found { core::mem::take(&mut rest_ticks) } else { 0 };
        // Only a loop that has lately done nothing else is taken to have spent the rest in its last poll.
        let is_spinning = idle > 0.5 && is_calm && self.noise_ticks >= MOST_NOISE_TICKS / 16;
        self.noise_ticks = if is_noise || has_found { self.noise_ticks - noise_ticks } else { 0 };
        Batch {
            regular_ticks,
            inside_ticks: inside_ticks + long_ticks,
            spin_ticks: spin_ticks + noise_ticks,
            rest_ticks,
            is_spinning,
        }
    }
}

#[test]
fn work_in_a_batch_does_not_lengthen_its_polls() {
    let divide = |ticks| {
        let mut pace = Pace { timed_ticks: 200, period_ticks: 50, ..Pace::default() };
        let batch = pace.divide(999, ticks, false, &Untimed::default());
        [batch.regular_ticks, batch.rest_ticks]
    };
    assert_eq!(divide(60_000), [60_000, 0]);
    assert_eq!(divide(250_000), [50_000, 200_000]);
}
