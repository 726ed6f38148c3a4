//! How much CPU time each sample stands for.
//!
//! Giving a sample all the time since the last one would charge a long system call to whatever
//! runs after it. Instead, time that the user-mode clock skipped is owed to the kernel, and goes
//! to the next tick that finds the thread there. Time that no sample can vouch for, as when the
//! signal was blocked, gets no weight: the report shows it as not sampled.
//!
//! An interrupt of its own is most of a sample's cost, and ticks come anyway. So up to half the
//! samples in user mode may be taken at ticks, with weight that the others have left for them.

use skewline_recorder::Sample;
use skewline_sys::clock::{self, CpuClock};

/// The longest scheduler tick that a kernel has.
const MAX_TICK_NS: u64 = 10_000_000;
const MAX_OWED_NS: u64 = 4 * MAX_TICK_NS;

/// A thread's CPU time as the scheduler's ticks have counted it.
#[derive(Clone, Copy, Default)]
pub(super) struct Ticked {
    user_ns: u64,
    kernel_ns: u64,
}

impl Ticked {
    pub(super) fn read() -> Ticked {
        let user_ns = clock::read_ns(CpuClock::TickedUser.of(0));
        Ticked {
            user_ns,
            kernel_ns: clock::read_ns(CpuClock::Ticked.of(0)).saturating_sub(user_ns),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Weigher {
    period_ns: u64,
    /// That of the user-mode clock, which is longer.
    perf_period_ns: u64,
    /// Every so many of the timer's signals in user mode is a sample.
    stride: u32,
    signals: u32,
    /// What the user-mode clock's samples have left for the next of those.
    spare_ns: u64,
    /// The CPU clock when it was last recorded.
    recorded_ns: u64,
    /// CPU time up to here has been given to a sample, is owed, or is written off.
    settled_ns: u64,
    owed_ns: u64,
    ticked: Ticked,
}

impl Weigher {
    pub(super) fn new(period_ns: u64, now_ns: u64, ticked: Ticked) -> Weigher {
        Weigher {
            period_ns,
            perf_period_ns: period_ns,
            stride: 1,
            signals: 0,
            spare_ns: 0,
            recorded_ns: now_ns,
            settled_ns: now_ns,
            owed_ns: 0,
            ticked,
        }
    }

    /// Divides the samples between the timer, whose signals are `step_ns` apart, and the user-mode
    /// clock. Returns the period of that.
    pub(super) fn share_with_timer(&mut self, step_ns: u64) -> u64 {
        let stride = (2 * self.period_ns).div_ceil(step_ns);
        self.stride = stride as u32;
        let even_ns = self.period_ns + self.period_ns.pow(2) / (stride * step_ns - self.period_ns);
        // A loop that keeps step with one of the clocks must not keep step with the other.
        self.perf_period_ns = even_ns + even_ns / 37;
        self.perf_period_ns
    }

    /// The CPU time since the last call, which the caller records.
    pub(super) fn advance(&mut self, now_ns: u64) -> u64 {
        now_ns.saturating_sub(core::mem::replace(&mut self.recorded_ns, now_ns))
    }

    fn sample(&mut self, now_ns: u64, weight_ns: u64, in_kernel: bool) -> Sample {
        Sample::Cpu { weight_ns, advance_ns: self.advance(now_ns), in_kernel }
    }

    pub(super) fn on_perf(&mut self, now_ns: u64) -> Sample {
        let open_ns = now_ns.saturating_sub(core::mem::replace(&mut self.settled_ns, now_ns));
        let period_ns = self.perf_period_ns;
        let user_ns = if 2 * open_ns < 3 * period_ns { open_ns } else { period_ns };
        // A longer stay in the kernel would have met a tick, which would have settled it.
        if open_ns - user_ns <= 2 * MAX_TICK_NS.max(period_ns) {
            self.owed_ns = (self.owed_ns + open_ns - user_ns).min(MAX_OWED_NS.max(4 * period_ns));
        }
        // A thread that the ticks keep missing gets all its weight here.
        let room_ns = (2 * self.period_ns).saturating_sub(self.spare_ns);
        let left_ns = (user_ns - user_ns * self.period_ns / period_ns).min(room_ns);
        self.spare_ns += left_ns;
        self.sample(now_ns, user_ns - left_ns, false)
    }

    pub(super) fn on_timer(
        &mut self,
        now_ns: u64,
        ticked: Ticked,
        is_after_syscall: bool,
        has_perf: bool,
    ) -> Option<Sample> {
        let before = core::mem::replace(&mut self.ticked, ticked);
        let kernel_ns = ticked.kernel_ns.saturating_sub(before.kernel_ns);
        // At a low rate several ticks lie between two signals, and only the last one counts.
        let in_kernel = kernel_ns > 0
            && (is_after_syscall || kernel_ns >= ticked.user_ns.saturating_sub(before.user_ns));
        let open_ns = now_ns.saturating_sub(self.settled_ns);
        if !has_perf {
            self.settled_ns = now_ns;
            let most_ns = self.period_ns
                + 2 * MAX_TICK_NS
                + if in_kernel { kernel_ns + kernel_ns / 8 } else { 0 };
            return Some(self.sample(now_ns, open_ns.min(most_ns), in_kernel));
        }
        if !in_kernel {
            self.signals = (self.signals + 1) % self.stride;
            let weight_ns = if self.signals == 0 { core::mem::take(&mut self.spare_ns) } else { 0 };
            return (weight_ns > 0).then(|| self.sample(now_ns, weight_ns, false));
        }
        // The period that has begun may yet end in a user-mode sample.
        let skipped_ns = open_ns - open_ns % self.perf_period_ns;
        self.settled_ns += skipped_ns;
        let weight_ns = core::mem::take(&mut self.owed_ns)
            + skipped_ns.min(kernel_ns + kernel_ns / 8 + MAX_OWED_NS + self.perf_period_ns);
        (weight_ns > 0).then(|| self.sample(now_ns, weight_ns, true))
    }
}
