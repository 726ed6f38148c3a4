//! Letting other threads complete what they were recording when the process was stopped.

use core::cell::Cell;

use skewline_sys::signal::Blocked;

use super::Threads;

const NAP_NS: i64 = 5_000_000;
const MAX_NAPS: u32 = 200;

impl Threads {
    /// Returns a nap after the last has left its own stack, on which a sample is taken.
    pub(crate) fn wait_for_others(&self) {
        for _ in 0..MAX_NAPS {
            let (count, is_any_at_work) = (Cell::new(0), Cell::new(false));
            self.each(
                |thread| {
                    count.set(count.get() + 1);
                    // SAFETY: a byte is read whole, and the nap covers a stale answer.
                    let is_at_work = unsafe { thread.is_on_own_stack.as_ptr().read_volatile() };
                    is_any_at_work.set(is_any_at_work.get() || is_at_work);
                },
                &Blocked::all(),
            );
            if count.get() > 1 {
                skewline_sys::clock::nap(NAP_NS as u64);
            }
            if !is_any_at_work.get() {
                return;
            }
        }
    }
}
