//! Reading a thread's counters at each of its events.
//!
//! What the counters count while the runtime does its slower work is left out, so that a
//! function's page faults are its own.

use core::cell::Cell;
use core::sync::atomic::{Ordering::SeqCst, compiler_fence};

use skewline_format::counter::MAX_PARTS;
use skewline_format::record::Record;

use super::{Recording, Thread};

/// By counter, from id 1.
pub type Counts = [i64; MAX_PARTS];
/// Reads the calling thread's counters, anywhere, a signal handler included. `None` if they are lost.
pub type Read = fn(&Thread) -> Option<Counts>;

#[derive(Default)]
pub(super) struct Meter {
    read: Cell<Option<Read>>,
    recorded: Cell<Counts>,
    /// The runtime's own share.
    own: Cell<Counts>,
}

fn difference(first: Counts, second: Counts) -> Counts {
    core::array::from_fn(|index| first[index].wrapping_sub(second[index]))
}

impl Meter {
    pub(super) fn is_on(&self) -> bool {
        self.read.get().is_some()
    }

    pub(super) fn reset(&self) {
        self.read.set(None);
        self.recorded.take();
        self.own.take();
    }
}

impl Thread {
    /// Runs `body`, during which no handler can, and leaves out what the counters count meanwhile.
    #[inline]
    pub(super) fn unmetered<T>(&self, body: impl FnOnce() -> T) -> T {
        let Some(read) = self.meter.read.get() else { return body() };
        let (before, result) = (read(self), body());
        if let Some((before, after)) = before.zip(read(self)) {
            self.meter.own.set(difference(self.meter.own.get(), difference(before, after)));
        }
        result
    }

    /// What the counters have counted for the runtime itself. Another thread may ask as the
    /// process ends.
    pub fn own_counts(&self) -> Counts {
        // SAFETY: any bits are valid counts.
        unsafe { self.meter.own.as_ptr().read_volatile() }
    }
}

impl Recording {
    /// From now on, every enter and exit is preceded by what `read` has counted since the last.
    /// Call this before the counters start.
    pub fn start_meter(&mut self, read: Read) {
        let events = self.events();
        events.quick_bytes = 0;
        let used_bytes = events.window.used_bytes() as usize;
        events.window.payload()[used_bytes..].fill(0);
        self.thread.meter.read.set(Some(read));
    }

    #[inline]
    pub(super) fn read_meter(&mut self, ticks: u64) {
        // What has been counted there so far is the runtime's own.
        if let Some(read) = self.thread.meter.read.get()
            && !self.thread.is_on_own_stack.get()
        {
            self.record_counts(read, ticks);
        }
    }

    #[inline(never)]
    fn record_counts(&mut self, read: Read, ticks: u64) {
        let thread = self.thread;
        let counts = loop {
            let own = thread.own_counts();
            compiler_fence(SeqCst);
            let Some(all) = read(thread) else { return };
            compiler_fence(SeqCst);
            // Otherwise a sample came between.
            if thread.own_counts() == own {
                break difference(all, own);
            }
        };
        let changes = difference(counts, thread.meter.recorded.replace(counts));
        for (counter, change) in (1..).zip(changes).filter(|&(_, change)| change != 0) {
            let record = Record::Count { counter, change };
            if !self.events().window.push(&record, ticks) && self.start_chunk() {
                self.events().window.push(&record, ticks);
            }
        }
    }
}
