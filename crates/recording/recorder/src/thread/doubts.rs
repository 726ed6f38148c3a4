//! The ways in which calls can end up on the wrong path. Each is a gap, once for each process.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_sys::signal::Blocked;

use super::Thread;

#[derive(Clone, Copy)]
pub(super) enum Doubt {
    LeftUnseen,
    Destructors,
    LateSwitches,
    DeepRegions,
}

/// Whether each has been reported. A forked child leaves that to its parent.
static IS_REPORTED: [AtomicBool; 4] = [const { AtomicBool::new(false) }; _];

impl Thread {
    #[cold]
    pub(super) fn report(&self, doubt: Doubt) {
        if IS_REPORTED[doubt as usize].swap(true, Relaxed) {
            return;
        }
        let message = match doubt {
            Doubt::LeftUnseen => {
                "calls were left by a jump or an exception that was not seen, so they seem to last \
                 longer and to make later calls; sampled times are right"
            }
            Doubt::Destructors => {
                "an exception left an inlined function in code from clang, so destructors may be \
                 under the wrong caller; their counts and times are right"
            }
            Doubt::LateSwitches => {
                "stacks were switched with no timed call nearby, so some time is under the calls of \
                 the wrong coroutine; sampled times are right"
            }
            Doubt::DeepRegions => {
                "a region is over 1,024 calls deep, so its samples are too high up in the tree; \
                 its totals are right"
            }
        };
        let blocked = Blocked::all();
        self.on_own_stack(&blocked, || {
            self.process.report_gap("misplaced-calls", 1, format_args!("{message}"), &blocked)
        });
    }
}
