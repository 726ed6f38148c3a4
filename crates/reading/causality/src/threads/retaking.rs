//! A thread whose condition has been signalled, and that still needs its mutex.

use std::ops::Range;

/// A thread, by its index, at a time.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub thread: usize,
    /// The call that it made then, or 0.
    pub region: u32,
    pub time_ns: u64,
}

/// The time for which one thread has kept the mutex since the signal.
pub(super) struct Hold {
    pub span_ns: Range<u64>,
    pub held_ns: u64,
    /// Its last unlock.
    pub unlock: Moment,
}

pub(super) struct Retaking {
    pub mutex: u64,
    /// If so, the signal was meant for another thread.
    pub has_timed_out: bool,
    /// The earliest time from which the next thread to unlock can have kept this one waiting.
    since_ns: u64,
    holds: Vec<Hold>,
}

impl Retaking {
    pub fn new(mutex: u64) -> Retaking {
        Retaking { mutex, has_timed_out: false, since_ns: u64::MAX, holds: Vec::new() }
    }

    pub fn signal(&mut self, now_ns: u64) {
        self.since_ns = now_ns;
        self.holds.clear();
    }

    /// Another thread has just taken the mutex. If it was free before, this one only lacked a core.
    pub fn lock(&mut self, now_ns: u64) {
        self.since_ns = self.since_ns.max(now_ns);
    }

    pub fn unlock(&mut self, unlock: Moment) {
        let Some(mut held_ns) = unlock.time_ns.checked_sub(self.since_ns) else { return };
        let mut start_ns = std::mem::replace(&mut self.since_ns, unlock.time_ns);
        if let Some(index) = self.holds.iter().position(|it| it.unlock.thread == unlock.thread) {
            let earlier = self.holds.remove(index);
            (start_ns, held_ns) = (earlier.span_ns.start, held_ns.saturating_add(earlier.held_ns));
        }
        self.holds.push(Hold { span_ns: start_ns..unlock.time_ns, held_ns, unlock });
    }

    pub fn into_holds(self) -> Vec<Hold> {
        if self.has_timed_out { Vec::new() } else { self.holds }
    }
}
