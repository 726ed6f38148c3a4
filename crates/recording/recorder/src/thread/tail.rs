//! Keeping a thread's latest events once its timeline has ended.
//!
//! Two windows take turns, and neither is ever appended to the log. So the last moments before a
//! kill or a hang are in the live file, however long the run has been.

use skewline_format::chunk::Stream;
use skewline_sys::signal::Blocked;

use super::Recording;
use super::recording::write_opening;
use crate::output::Sizes;

/// A window of the tail has this part of the thread's last one, which has grown with its data.
const PARTS: usize = 8;
const LEAST_BYTES: usize = 1 << 10;

impl Recording {
    /// Without room for a tail, recording has failed.
    pub(super) fn begin_tail(&mut self, ticks: u64) {
        let (thread, blocked) = (self.thread, Blocked::all());
        thread.on_own_stack(&blocked, || {
            if !self.events().is_sealed {
                let bytes =
                    (self.events().window.mapped_bytes() / PARTS).next_multiple_of(LEAST_BYTES);
                let add = || {
                    thread
                        .process
                        .output
                        .add_window(Stream::TAIL, Sizes::fixed(bytes), &blocked)
                        .inspect_err(|&errno| thread.process.output.fail(errno))
                        .ok()
                };
                let window = &mut self.events().window;
                window.capacity_bytes = window.used_bytes();
                if let Some((first, second)) = add().and_then(|first| Some((first, add()?))) {
                    (*window, self.totals().older) = (first, Some(second));
                }
            }
            if let Some(older) = &mut self.totals().older {
                older.recycle(thread.id(), 1, ticks);
                self.events().window.recycle(thread.id(), 0, ticks);
                self.open_tail();
            }
        });
    }

    /// Gives up the older half of the tail. False if there is none.
    #[cold]
    #[inline(never)]
    pub(super) fn turn_tail(&mut self) -> bool {
        let (thread, blocked) = (self.thread, Blocked::all());
        let Some(mut next) = self.totals().older.take() else { return false };
        let full = &mut self.events().window;
        next.recycle(thread.id(), full.sequence().saturating_add(1), full.last_ticks);
        self.totals().older = Some(core::mem::replace(full, next));
        thread.on_own_stack(&blocked, || self.open_tail());
        true
    }

    /// Instrumented functions are only counted by now.
    fn open_tail(&mut self) {
        self.forget_polls();
        write_opening(self.events(), |call| !call.is_function());
    }
}
