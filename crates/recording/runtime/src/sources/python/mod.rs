//! Programs on CPython.
//!
//! The interpreter is known by its symbols when a walk first passes through it, and `layout` says where
//! its version keeps what. From then on, `frames` adds the thread's Python frames to every walk. It only
//! reads memory, so it works in a signal handler and whether or not the thread has the GIL.

mod frames;
mod layout;
mod lines;
mod objects;
mod threads;

use core::ops::Range;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

use skewline_recorder::code::{Interner, Interpreter};
use skewline_recorder::{Description, Process, Source, Thread};
use skewline_sys::memory;
use skewline_sys::signal::Blocked;
use skewline_sys::symbol::Exports;

use layout::Layout;

/// The interpreter of this process.
struct Cpython {
    process: &'static Process,
    layout: Layout,
    sites: Interner,
}

static CPYTHON: AtomicPtr<Cpython> = AtomicPtr::new(core::ptr::null_mut());

impl Cpython {
    /// In a forked child that has not started to record, this is its parent's.
    fn latest() -> Option<&'static Cpython> {
        // SAFETY: the pointer is null or was leaked.
        unsafe { CPYTHON.load(Acquire).as_ref() }
    }

    fn current() -> Option<&'static Cpython> {
        Cpython::latest()
            .filter(|it| Process::running().is_some_and(|own| core::ptr::eq(it.process, own)))
    }

    fn publish(process: &'static Process, layout: Layout) -> Option<()> {
        let cpython =
            memory::leak(Cpython { process, layout, sites: Interner::new().ok()? }).ok()?;
        CPYTHON.store(cpython, Release);
        Some(())
    }
}

pub struct Python;

impl Source for Python {
    fn describe(&self) -> Description {
        Description {
            name: "python",
            usage: "python",
            summary: "Python frames, thread names, and waits for the GIL and for pipes; needs no import",
            is_default: true,
        }
    }

    fn start_process(&self, process: &'static Process, _: &str) -> Result<(), &'static str> {
        threads::reserve()?;
        let inherited =
            Cpython::latest().map(|parents| Cpython::publish(process, parents.layout.clone()));
        inherited.unwrap_or(Some(())).ok_or("there was no memory")
    }

    fn on_module(
        &self,
        process: &Process,
        code: Range<usize>,
        exports: &Exports,
        blocked: &Blocked,
    ) {
        let known = Interpreter::current();
        if exports.find(c"Py_IsInitialized").is_none() || known.is_some_and(|it| it.code == code) {
            return;
        }
        let adopt = |layout: Layout| {
            let (globals, context) = (layout.runtime.clone(), layout.thread_state);
            Cpython::publish(Process::running()?, layout)?;
            let interpreter =
                memory::leak(Interpreter { code, globals, context, walk: frames::walk });
            Interpreter::set(Some(interpreter.ok()?));
            Some(())
        };
        let problem = match Layout::of(exports) {
            _ if known.is_some() => {
                "a process has a second interpreter, whose frames are native only"
            }
            Some(layout) if adopt(layout.clone()).is_some() => return,
            Some(_) => "there was no memory for Python's frames, so only native ones are shown",
            None => {
                "Python's frames are not shown, since the interpreter is no ordinary build of CPython 3.9 to 3.15"
            }
        };
        process.report_gap("unmeasured-python", 1, format_args!("{problem}"), blocked);
    }

    fn on_create(&self, _creator: &Thread, child: &Thread, _is_by_program: bool) {
        Cpython::current().and_then(|cpython| threads::note_name(cpython, child));
    }

    fn on_entry(&self, thread: &'static Thread) {
        threads::give_name(thread);
    }
}
