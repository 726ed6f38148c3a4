//! The clock that events are stamped with, and the kernel's clocks beside it.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64};

use crate::file::File;
use crate::{arch, syscall};

static USES_CYCLES: AtomicBool = AtomicBool::new(false);
/// The same, until [`guard`] is called.
static IS_QUICK: AtomicBool = AtomicBool::new(false);
static IS_GUARDED: AtomicBool = AtomicBool::new(false);
/// The cycles and the nanoseconds at that call.
static GUARD_START: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
/// The bits of a float, and until how long after that call it may be used.
static CYCLES_PER_NS: AtomicU64 = AtomicU64::new(0);
static RATE_HOLDS_NS: AtomicU64 = AtomicU64::new(0);

/// The arguments of `prctl` by which a guarded clock is read, short of an address.
pub const GUARD_CALLS: [[usize; 2]; 3] = [
    [libc::PR_GET_TSC as usize, 0],
    [libc::PR_SET_TSC as usize, libc::PR_TSC_ENABLE as usize],
    [libc::PR_SET_TSC as usize, libc::PR_TSC_SIGSEGV as usize],
];

/// Whether the kernel trusts the cycle counter: it strikes an unstable one from this list.
pub fn cycles_are_reliable() -> bool {
    let mut buffer = [0; 256];
    let path = c"/sys/devices/system/clocksource/clocksource0/available_clocksource";
    let sources = File::read_start(path, &mut buffer).unwrap_or_default();
    sources.split(u8::is_ascii_whitespace).any(|name| name == arch::CYCLE_CLOCKSOURCE)
}

/// Makes [`ticks`] count cycles instead of nanoseconds. Call it before the first event.
pub fn use_cycles() {
    USES_CYCLES.store(true, Relaxed);
    IS_QUICK.store(!is_guarded(), Relaxed);
}

/// Call this before a thread is forbidden to read the cycle counter, which the vDSO reads too.
pub fn guard() {
    if !IS_GUARDED.swap(true, Relaxed)
        && let Some((cycles, now_ns)) = forbidden_sync_point()
    {
        GUARD_START[0].store(cycles, Relaxed);
        GUARD_START[1].store(now_ns, Relaxed);
    }
    IS_QUICK.store(false, Release);
}

pub fn is_guarded() -> bool {
    IS_GUARDED.load(Relaxed)
}

/// Whether [`ticks`] is just [`arch::cycles`].
#[inline(always)]
pub fn is_quick() -> bool {
    IS_QUICK.load(Relaxed)
}

#[inline(always)]
pub fn uses_cycles() -> bool {
    USES_CYCLES.load(Relaxed)
}

#[inline(always)]
pub fn ticks() -> u64 {
    if is_quick() { arch::cycles() } else { slow_ticks() }
}

#[cold]
fn slow_ticks() -> u64 {
    if uses_cycles() { guarded_cycles() } else { vdso_monotonic_ns() }
}

/// A process cannot change to another clock, so the count is worked out from the kernel's. The rate
/// is taken anew as time goes on.
fn guarded_cycles() -> u64 {
    const LONGEST_NS: u64 = 100_000_000;
    let [start_cycles, start_ns] = GUARD_START.each_ref().map(|part| part.load(Relaxed));
    let elapsed_ns = read_ns(libc::CLOCK_MONOTONIC).saturating_sub(start_ns);
    if elapsed_ns >= RATE_HOLDS_NS.load(Acquire)
        && let Some((cycles, now_ns)) = forbidden_sync_point()
    {
        let known_ns = now_ns.saturating_sub(start_ns).max(1);
        let rate = cycles.saturating_sub(start_cycles) as f64 / known_ns as f64;
        CYCLES_PER_NS.store(rate.to_bits(), Relaxed);
        RATE_HOLDS_NS.store(known_ns + known_ns.min(LONGEST_NS), Release);
    }
    start_cycles + (elapsed_ns as f64 * f64::from_bits(CYCLES_PER_NS.load(Relaxed))) as u64
}

/// Lifts the thread's ban for a moment, if it has one.
fn forbidden_sync_point() -> Option<(u64, u64)> {
    let ([[get, _], allow, _], mut state) = (GUARD_CALLS, libc::PR_TSC_ENABLE);
    // SAFETY: the first call writes one number, and the last undoes the second.
    unsafe {
        syscall!(libc::SYS_prctl, get, &raw mut state).ok()?;
        syscall!(libc::SYS_prctl, allow[0], allow[1]).ok()?;
        let point = sync_point_of(arch::cycles);
        let _ = syscall!(libc::SYS_prctl, allow[0], state);
        Some(point)
    }
}

#[cold]
pub fn vdso_monotonic_ns() -> u64 {
    if is_guarded() {
        return read_ns(libc::CLOCK_MONOTONIC);
    }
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

/// Sleeps for less than a second, or until a signal comes.
pub fn nap(ns: u64) {
    let time = libc::timespec { tv_sec: 0, tv_nsec: ns as _ };
    // SAFETY: the kernel only reads `time`.
    let _ = unsafe { crate::syscall!(libc::SYS_nanosleep, &raw const time, 0) };
}

/// False if `is_done` has not given true in time.
pub fn wait_until(patience_ms: u32, mut is_done: impl FnMut() -> bool) -> bool {
    (0..patience_ms).any(|_| {
        is_done() || {
            nap(1_000_000);
            false
        }
    })
}
