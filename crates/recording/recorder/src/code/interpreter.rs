//! An interpreter whose own frames lie beside the native stack, as CPython's do. Only a source that
//! knows it can read them. A walk asks that source for them as it passes the interpreter's code.

use core::ops::Range;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

use skewline_sys::memory::CheckedReader;
use skewline_sys::signal::Blocked;

/// A word's value, and its address.
pub type Link = [usize; 2];

/// The same few functions make up most of a deep stack, and each page that is new costs a system call.
pub type ObjectReader = CheckedReader<64>;

/// A native frame that a walk has just passed.
pub struct Native {
    pub address: usize,
    /// From its stack pointer to its caller's.
    pub extent: Range<usize>,
}

/// How far one walk has got through the interpreter's frames.
pub struct Chain<'a> {
    /// What [`Interpreter::context`] gives, or 0 in a signal handler.
    pub context: usize,
    /// These two are the source's own, and `None` until it has started.
    pub position: Option<[usize; 2]>,
    pub memory: Option<ObjectReader>,
    /// Frames are missing.
    pub is_broken: bool,
    /// Gets each word on which the frames depend. As long as the context and the earlier ones are as
    /// they were, a word must be safe to read.
    pub note: &'a mut dyn FnMut(Link),
}

pub struct Interpreter {
    pub code: Range<usize>,
    /// Its global variables, among which is the lock that its threads share.
    pub globals: Range<usize>,
    /// The calling thread's state in the interpreter, or 0. A signal handler of ours may not ask.
    pub context: extern "C" fn() -> usize,
    /// Fills `sites` with those of the frames that a native one runs, innermost first, or else with
    /// all that are left. Returns their number.
    pub walk: fn(&mut Chain, Option<Native>, sites: &mut [u32], &Blocked) -> usize,
}

/// A forked child inherits it.
static CURRENT: AtomicPtr<Interpreter> = AtomicPtr::new(core::ptr::null_mut());

impl Interpreter {
    /// It is known from the first walk through its code on, except while a library is being unloaded.
    #[inline(always)]
    pub fn current() -> Option<&'static Interpreter> {
        // SAFETY: the pointer is null or came from a static reference.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    pub fn set(current: Option<&'static Interpreter>) {
        CURRENT.store(
            current.map_or(core::ptr::null_mut(), |it| (&raw const *it).cast_mut()),
            Release,
        );
    }

    /// 0 unless the calling thread is one of an interpreter's.
    #[inline(always)]
    pub fn context() -> usize {
        Interpreter::current().map_or(0, |it| (it.context)())
    }
}
