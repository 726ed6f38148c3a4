//! Pausing a thread or the whole process.
//!
//! A call that begins in a pause is kept on the stack without an event, so that its exit still
//! finds it. Wrapped calls are recorded regardless: one missing message would mismatch all later
//! ones.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use skewline_format::record::Record;
use skewline_sys::clock;
use skewline_sys::signal::Blocked;

use super::Thread;
use crate::Process;

/// [`PROCESS`] if that is paused, plus [`THREAD`] for each thread that is, plus [`TIMELINE_ENDED`].
static PAUSES: AtomicU32 = AtomicU32::new(0);
const PROCESS: u32 = 1;
const THREAD: u32 = 2;
/// No pause, but it too takes every enter off the quick path.
const TIMELINE_ENDED: u32 = 1 << 31;

pub(super) fn set_timeline_ended(has_ended: bool) {
    match has_ended {
        true => PAUSES.fetch_or(TIMELINE_ENDED, Relaxed),
        false => PAUSES.fetch_and(!TIMELINE_ENDED, Relaxed),
    };
}

/// For a forked child, which has none of its parent's threads.
pub(super) fn forget_threads() {
    PAUSES.fetch_and(PROCESS | TIMELINE_ENDED, Relaxed);
}

#[inline(always)]
pub(super) fn is_any_paused() -> bool {
    PAUSES.load(Relaxed) != 0
}

impl Process {
    pub fn is_paused(&self) -> bool {
        PAUSES.load(Relaxed) & PROCESS != 0
    }

    pub fn set_paused(&self, is_paused: bool) {
        let before = match is_paused {
            true => PAUSES.fetch_or(PROCESS, Relaxed),
            false => PAUSES.fetch_and(!PROCESS, Relaxed),
        };
        if (before & PROCESS != 0) != is_paused {
            self.note_pause(0, is_paused);
            if is_paused {
                self.close_shortcuts();
            }
        }
    }

    fn note_pause(&self, thread: u32, is_paused: bool) {
        let record = Record::Pause { thread, is_paused: is_paused.into(), ticks: clock::ticks() };
        self.define(&record, &Blocked::all());
    }
}

impl Thread {
    /// By itself, or with its process.
    #[inline]
    pub fn is_paused(&self) -> bool {
        self.is_paused.get() || self.process.is_paused()
    }

    /// For the calling thread only.
    pub fn set_paused(&self, is_paused: bool) {
        if self.is_paused.replace(is_paused) != is_paused {
            PAUSES.fetch_add(if is_paused { THREAD } else { THREAD.wrapping_neg() }, Relaxed);
            self.process.note_pause(self.id(), is_paused);
            self.shortcuts.close();
        }
    }
}
