//! OpenMP's parallel regions, loops, tasks and waits.
//!
//! LLVM's runtime tells of them through `ompt`. GCC's has no such interface, so `gomp` wraps the
//! functions that the compiler calls. Both record through `constructs` and `exclusion`.

mod constructs;
mod exclusion;
mod gomp;
mod ompt;

use core::cell::Cell;

use skewline_recorder::{Description, PerThread, Process, Source, Thread};
use skewline_sys::signal::Blocked;

pub struct State {
    /// The function of the region or task that `gomp` is running in this thread, or 0.
    running: Cell<usize>,
    /// The function of the region that LLVM's runtime is about to announce, or 0.
    announced: Cell<usize>,
    /// If the program will call that function itself, the highest address of its frame; else 0.
    serial_boundary: Cell<usize>,
    /// Where the region that the thread has just opened was called from, in OMPT's terms.
    opened_from: Cell<usize>,
    /// LLVM reports the test of a lock as if it would block.
    is_testing: Cell<bool>,
    attempt: Cell<exclusion::Attempt>,
}

// SAFETY: the state is all numbers, and zeros stand for nothing under way.
static STATE: PerThread<[usize; size_of::<State>() / size_of::<usize>()]> =
    unsafe { PerThread::new() };

impl State {
    /// `None` unless the source is on.
    #[inline]
    fn of(thread: &Thread) -> Option<&State> {
        // SAFETY: see above; the words are this source's, and lie in a cell.
        STATE.of(thread).map(|words| unsafe { &*words.as_ptr().cast() })
    }

    /// The calling thread's, which is registered on first use.
    #[inline]
    fn current() -> Option<&'static State> {
        State::of(Thread::registered_quickly().or_else(Thread::current)?)
    }
}

pub struct OpenMp;

impl Source for OpenMp {
    fn describe(&self) -> Description {
        Description {
            name: "openmp",
            usage: "openmp",
            summary: "Parallel regions, loops, tasks, barriers and locks under GCC's and LLVM's runtimes; needs no rebuild",
            is_default: true,
        }
    }

    fn start_process(&self, _: &'static Process, _: &str) -> Result<(), &'static str> {
        STATE.reserve()
    }

    fn finish(&self, _: &Process, _: &Blocked) {
        ompt::report_silence();
    }
}
