//! Wall time for the price of reading the cycle counter.
//!
//! A thread asks the kernel's raw clock, and then extends that answer by the cycle counter for about
//! 0.1 ms. It extends it a little too slowly, so the next answer is never a step back.

use std::sync::atomic::{
    AtomicU8, AtomicU64,
    Ordering::{Relaxed, SeqCst},
    compiler_fence,
};

use skewline_sys::{arch, clock};

/// How long one answer is extended.
const REACH_CYCLES: u64 = 1 << 18;
/// An answer that took longer was interrupted, and does not say at which cycle it held.
const TIGHT_CYCLES: u64 = 1 << 10;
/// The rate is measured over at least this long. Its error, at most `TIGHT_CYCLES` in this, is then
/// below the one part in `SLOWNESS` by which it is lowered.
const BASELINE_CYCLES: u64 = 1 << 23;
const SLOWNESS: u64 = 1 << 12;

/// Atomic only because a signal handler may read the time too.
struct Line {
    /// The cycle at which `start_ns` held; 0 while there is no line.
    start_cycles: AtomicU64,
    start_ns: AtomicU64,
    /// With 32 bits after the point; 0 until it has been measured.
    ns_per_cycle: AtomicU64,
    baseline_cycles: AtomicU64,
    baseline_ns: AtomicU64,
}

thread_local! {
    static LINE: Line = const { Line::new() };
}

impl Line {
    const fn new() -> Line {
        let [start_cycles, start_ns, ns_per_cycle, baseline_cycles, baseline_ns] =
            [const { AtomicU64::new(0) }; 5];
        Line { start_cycles, start_ns, ns_per_cycle, baseline_cycles, baseline_ns }
    }

    #[inline(always)]
    fn at(&self, cycles: u64) -> Option<u64> {
        let start_cycles = self.start_cycles.load(Relaxed);
        compiler_fence(SeqCst);
        let (start_ns, ns_per_cycle) =
            (self.start_ns.load(Relaxed), self.ns_per_cycle.load(Relaxed));
        compiler_fence(SeqCst);
        let elapsed = cycles.wrapping_sub(start_cycles);
        let holds = elapsed < REACH_CYCLES && self.start_cycles.load(Relaxed) == start_cycles;
        holds.then(|| start_ns + (elapsed.wrapping_mul(ns_per_cycle) >> 32))
    }

    /// The clock showed `ns` no later than at `cycles`.
    fn restart(&self, cycles: u64, ns: u64) {
        self.start_cycles.store(0, Relaxed);
        compiler_fence(SeqCst);
        let (from_cycles, from_ns) =
            (self.baseline_cycles.load(Relaxed), self.baseline_ns.load(Relaxed));
        let span = cycles.wrapping_sub(from_cycles);
        if span >= BASELINE_CYCLES {
            // Measuring again and again mends a rate that a suspend or a migration has spoilt.
            let rate = ((u128::from(ns.saturating_sub(from_ns)) << 32) / u128::from(span)) as u64;
            self.ns_per_cycle
                .store(if from_cycles == 0 { 0 } else { rate - rate / SLOWNESS }, Relaxed);
            self.baseline_cycles.store(cycles, Relaxed);
            self.baseline_ns.store(ns, Relaxed);
        }
        self.start_ns.store(ns, Relaxed);
        compiler_fence(SeqCst);
        if self.ns_per_cycle.load(Relaxed) != 0 {
            self.start_cycles.store(cycles, Relaxed);
        }
    }
}

/// Since 1970, as in PAPI, but without the steps by which the date is corrected.
#[inline(always)]
pub fn now_ns() -> u64 {
    LINE.with(|line| line.at(arch::cycles())).unwrap_or_else(ask_kernel)
}

#[cold]
fn ask_kernel() -> u64 {
    static BOOT_NS: AtomicU64 = AtomicU64::new(0);
    static TRUSTS_CYCLES: AtomicU8 = AtomicU8::new(0);
    if BOOT_NS.load(SeqCst) == 0 {
        TRUSTS_CYCLES.store(clock::cycles_are_reliable().into(), SeqCst);
        let boot_ns = read_ns(libc::CLOCK_REALTIME).wrapping_sub(since_boot_ns());
        let _ = BOOT_NS.compare_exchange(0, boot_ns, SeqCst, SeqCst);
    }
    let before = arch::cycles();
    let ns = since_boot_ns().wrapping_add(BOOT_NS.load(Relaxed));
    let after = arch::cycles();
    if after.wrapping_sub(before) < TIGHT_CYCLES && TRUSTS_CYCLES.load(Relaxed) != 0 {
        LINE.with(|line| line.restart(after, ns));
    }
    ns
}

fn since_boot_ns() -> u64 {
    read_ns(libc::CLOCK_MONOTONIC_RAW)
}

fn read_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_just_behind_the_clock_and_within_its_reach() {
        let clock_ns = |cycles: u64| 7_000_000 + cycles * 2 / 5;
        let (line, first) = (Line::new(), 1 << 40);
        line.restart(first, clock_ns(first - TIGHT_CYCLES));
        assert_eq!(line.at(first + 1), None, "the rate is not known yet");
        let start = first + BASELINE_CYCLES;
        line.restart(start, clock_ns(start));
        let last = start + REACH_CYCLES - 1;
        assert!((1..30).contains(&(clock_ns(last) - line.at(last).unwrap())));
        assert_eq!([line.at(last + 1), line.at(start - 1)], [None, None]);
    }
}
