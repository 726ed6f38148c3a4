//! The two clocks that send a thread the sampling signal.

use core::ptr::NonNull;

use skewline_sys::clock::CpuClock;
use skewline_sys::perf::open_task_clock;
use skewline_sys::{Result, memory, seccomp, syscall};

use crate::interrupts::{self, COOKIE, SIGNAL};

/// A POSIX timer on the calling thread's CPU clock: its id plus one, or 0 for none.
#[derive(Clone, Copy)]
pub(super) struct Timer(usize);

impl Timer {
    pub(super) fn create(tid: u32) -> Result<Timer> {
        seccomp::check(libc::SYS_timer_settime, &[])?;
        let mut id = 0i32;
        // SAFETY: the event is plain data, and both pointers are valid.
        unsafe {
            let mut event: libc::sigevent = core::mem::zeroed();
            event.sigev_value.sival_ptr = COOKIE as *mut _;
            event.sigev_signo = SIGNAL;
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_notify_thread_id = tid as i32;
            syscall!(libc::SYS_timer_create, CpuClock::Exact.of(0), &raw const event, &raw mut id)?;
        }
        Ok(Timer(id as usize + 1))
    }

    pub(super) fn exists(self) -> bool {
        self.0 != 0
    }

    /// Zeros stop it. Returns the same two times as they were.
    pub(super) fn arm(self, first_ns: u64, interval_ns: u64) -> [u64; 2] {
        const SECOND_NS: u64 = 1_000_000_000;
        let times = [interval_ns, first_ns].map(|ns| [ns / SECOND_NS, ns % SECOND_NS]);
        let mut before = [[0u64; 2]; 2];
        // SAFETY: the arrays have the layout of an `itimerspec`.
        let _ = unsafe {
            syscall!(libc::SYS_timer_settime, self.0 - 1, 0, times.as_ptr(), before.as_mut_ptr())
        };
        [before[1], before[0]].map(|[seconds, ns]| seconds * SECOND_NS + ns)
    }

    pub(super) fn delete(self) {
        if self.exists() {
            // SAFETY: the timer is ours.
            let _ = unsafe { syscall!(libc::SYS_timer_delete, self.0 - 1) };
        }
    }
}

/// A perf event on the calling thread's time in user mode. A mapping keeps it alive instead of a
/// descriptor, which the program could close and which would count against its limit.
#[derive(Clone, Copy)]
pub(super) struct PerfClock(Option<NonNull<u8>>);

impl PerfClock {
    pub(super) const NONE: PerfClock = PerfClock(None);
    /// The kernel rounds this up to the one page that it needs.
    const MAPPED_BYTES: usize = 4096;

    pub(super) fn is_permitted() -> bool {
        open_task_clock(0).is_ok()
    }

    pub(super) fn open(period_ns: u64) -> Result<PerfClock> {
        let event = open_task_clock(period_ns)?;
        interrupts::route_to_thread(&event)?;
        memory::share(&event, 0, PerfClock::MAPPED_BYTES).map(|page| PerfClock(Some(page)))
    }

    pub(super) fn is_open(self) -> bool {
        self.0.is_some()
    }

    pub(super) fn close(self) {
        if let Some(page) = self.0 {
            // SAFETY: the page is ours, and nothing reads it.
            unsafe { memory::unmap(page, PerfClock::MAPPED_BYTES) };
        }
    }
}
