//! The timer that tells when a process whose recording was deferred has work to sample.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use skewline_sys::clock;

use super::clocks::Timer;
use crate::interrupts;

/// A process that ends sooner has hardly run any code of its own.
pub(super) const FIRST_NS: u64 = 500_000;

/// The CPU time that the first thread has used without clocks, while [`Alarm::hand_over`] runs.
static HEAD_START_NS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
pub struct Alarm(Timer);

impl Alarm {
    /// For the only thread of a process.
    pub fn create(tid: u32) -> Option<Alarm> {
        interrupts::install().ok().filter(|()| !interrupts::has_their_handler())?;
        Timer::create(tid).ok().map(Alarm)
    }

    /// It goes on ringing, since a signal may be taken by `sigwait` in the handler's place.
    pub fn set(self) {
        interrupts::lend_spare_stack();
        self.0.arm(FIRST_NS, FIRST_NS);
        interrupts::open_mask();
    }

    /// Gives way to the clocks that `start` sets up. They count from `start_cpu_ns`.
    pub fn hand_over(self, start_cpu_ns: u64, start: impl FnOnce()) {
        self.0.delete();
        let used_ns = clock::read_ns(libc::CLOCK_PROCESS_CPUTIME_ID).saturating_sub(start_cpu_ns);
        HEAD_START_NS.store(used_ns.max(1), Relaxed);
        start();
        HEAD_START_NS.store(0, Relaxed);
    }
}

/// `None` unless an alarm is handing over. The thread then has its signal stack and mask already.
pub(super) fn head_start_ns() -> Option<u64> {
    Some(HEAD_START_NS.load(Relaxed)).filter(|&ns| ns != 0)
}
