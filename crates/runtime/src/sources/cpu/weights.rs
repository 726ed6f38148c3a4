//! How much CPU time each sample stands for.
//!
//! Giving a sample all the time since the last one would charge a long system call to whatever
//! runs after it. Instead, time that the user-mode clock skipped is owed to the kernel, and goes
//! to the next tick that finds the thread there. Time that no sample can vouch for, as when the
//! signal was blocked, gets no weight: the report shows it as not sampled.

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
pub(super) struct Ledger {
    period_ns: u64,
    /// The CPU clock when it was last recorded.
    recorded_ns: u64,
    /// CPU time up to here has been given to a sample, is owed, or is written off.
    settled_ns: u64,
    owed_ns: u64,
    ticked: Ticked,
}

impl Ledger {
    pub(super) fn new(period_ns: u64, now_ns: u64, ticked: Ticked) -> Ledger {
        Ledger { period_ns, recorded_ns: now_ns, settled_ns: now_ns, owed_ns: 0, ticked }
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
        let weight_ns = if 2 * open_ns < 3 * self.period_ns { open_ns } else { self.period_ns };
        // A longer stay in the kernel would have met a tick, which would have settled it.
        if open_ns - weight_ns <= 2 * MAX_TICK_NS.max(self.period_ns) {
            self.owed_ns =
                (self.owed_ns + open_ns - weight_ns).min(MAX_OWED_NS.max(4 * self.period_ns));
        }
        self.sample(now_ns, weight_ns, false)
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
            return None;
        }
        // The period that has begun may yet end in a user-mode sample.
        let skipped_ns = open_ns - open_ns % self.period_ns;
        self.settled_ns += skipped_ns;
        let weight_ns = core::mem::take(&mut self.owed_ns)
            + skipped_ns.min(kernel_ns + kernel_ns / 8 + MAX_OWED_NS + self.period_ns);
        (weight_ns > 0).then(|| self.sample(now_ns, weight_ns, true))
    }
}
