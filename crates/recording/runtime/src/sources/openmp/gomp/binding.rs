//! Which runtime a call is meant for. A process may have several, each for its own callers.

use core::ffi::CStr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_sys::symbol::{self, Bindings};

use crate::sources::openmp::State;

#[derive(Clone, Copy)]
pub struct Function(pub &'static CStr, pub &'static Bindings);

macro_rules! function {
    ($name:ident) => {{
        static BINDINGS: skewline_sys::symbol::Bindings = skewline_sys::symbol::Bindings::NONE;
        let name = const { crate::real::c_name(concat!(stringify!($name), "\0")) };
        crate::sources::openmp::gomp::binding::Function(name, &BINDINGS)
    }};
}
pub(super) use function;

/// A call that is about to be made.
#[derive(Clone, Copy)]
pub struct Bound {
    pub real: usize,
    /// An address in the code that makes it.
    pub from: usize,
    /// `None` unless the source is on.
    pub state: Option<&'static State>,
}

impl Bound {
    #[inline(always)]
    pub fn new(function: Function, from: usize) -> Bound {
        let call = Bound { real: 0, from, state: State::current() };
        Bound { real: call.beside(function), ..call }
    }

    /// The address of another function of the same runtime.
    #[inline(always)]
    pub fn beside(self, Function(name, bindings): Function) -> usize {
        // After a tail call, the return address is not in the code that made it.
        let caller = match self.state {
            Some(state) if symbol::is_ours(self.from) => state.running.get(),
            _ => self.from,
        };
        bindings.address_for(name, caller)
    }

    /// # Safety
    /// The function takes this argument, or none.
    #[inline(always)]
    pub unsafe fn make(self, first: usize) -> usize {
        // SAFETY: see above.
        unsafe {
            core::mem::transmute::<usize, unsafe extern "C" fn(usize) -> usize>(self.real)(first)
        }
    }

    /// Whether the thread works for a region that these wrappers have opened.
    #[inline(always)]
    pub fn is_in_team(self) -> bool {
        self.state.is_some_and(|state| state.running.get() != 0)
    }

    /// `None` unless it falls to these wrappers to record it.
    #[inline(always)]
    pub fn recorded(self) -> Option<&'static State> {
        self.state.filter(|_| self.is_in_team() || !has_ompt(self.real))
    }
}

/// Whether a function belongs to a runtime that reports through OMPT.
pub fn has_ompt(function: usize) -> bool {
    /// Addresses times two, plus the answer.
    static KNOWN: [AtomicUsize; 13] = [const { AtomicUsize::new(0) }; _];
    let place = &KNOWN[function % KNOWN.len()];
    let mut known = place.load(Relaxed);
    if known / 2 != function {
        known = function * 2 + usize::from(symbol::is_beside(function, c"ompt_start_tool"));
        place.store(known, Relaxed);
    }
    known % 2 == 1
}
