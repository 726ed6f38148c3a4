//! The clock that events are stamped with, and the kernel's clocks beside it.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::file::File;
use crate::{arch, syscall};

static USES_CYCLES: AtomicBool = AtomicBool::new(false);

/// Whether the kernel trusts the cycle counter: it strikes an unstable one from this list.
pub fn cycles_are_reliable() -> bool {
    let mut buffer = [0; 256];
    let path = c"/sys/devices/system/clocksource/clocksource0/available_clocksource";
    let sources = File::read_start(path, &mut buffer).unwrap_or_default();
    sources.split(u8::is_ascii_whitespace).any(|name| Some(name) == arch::CYCLE_CLOCKSOURCE)
}

/// Makes [`ticks`] count cycles instead of nanoseconds. Call it before the first event.
pub fn use_cycles() {
    USES_CYCLES.store(true, Relaxed);
}

#[inline(always)]
pub fn uses_cycles() -> bool {
    USES_CYCLES.load(Relaxed)
}

#[inline(always)]
pub fn ticks() -> u64 {
    if uses_cycles() { arch::cycles() } else { vdso_monotonic_ns() }
}

#[cold]
pub fn vdso_monotonic_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place, and this clock cannot fail.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    nanoseconds(time)
}

/// Reads one of the kernel's clocks; 0 if there is no such clock.
pub fn read_ns(clock: libc::clockid_t) -> u64 {
    ask_ns(libc::SYS_clock_gettime, clock)
}

pub fn resolution_ns(clock: libc::clockid_t) -> u64 {
    ask_ns(libc::SYS_clock_getres, clock)
}

fn ask_ns(call: libc::c_long, clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place.
    let _ = unsafe { syscall!(call, clock, &raw mut time) };
    nanoseconds(time)
}

fn nanoseconds(time: libc::timespec) -> u64 {
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// [`ticks`] and `CLOCK_MONOTONIC` at one moment.
pub fn sync_point() -> (u64, u64) {
    sync_point_of(ticks)
}

pub fn sync_point_of(ticks: fn() -> u64) -> (u64, u64) {
    /// A pair that took longer than this was interrupted.
    const TIGHT_TICKS: u64 = 10_000;
    let mut best = (u64::MAX, 0, 0);
    for _ in 0..4 {
        let (before, monotonic_ns) = (ticks(), read_ns(libc::CLOCK_MONOTONIC));
        let width = ticks().saturating_sub(before);
        best = best.min((width, before + width / 2, monotonic_ns));
        if width < TIGHT_TICKS {
            break;
        }
    }
    (best.1, best.2)
}

/// The ways in which the kernel counts a thread's CPU time.
#[derive(Clone, Copy)]
pub enum CpuClock {
    /// User and kernel time, in whole scheduler ticks.
    Ticked = 0,
    /// User time, in whole scheduler ticks.
    TickedUser = 1,
    /// User and kernel time, exactly.
    Exact = 2,
}

impl CpuClock {
    /// This clock of a thread in the calling process; 0 is the calling thread.
    pub fn of(self, tid: u32) -> libc::clockid_t {
        const PER_THREAD: i32 = 4;
        (!(tid as i32) << 3) | PER_THREAD | self as i32
    }
}
