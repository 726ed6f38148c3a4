//! The libraries of wrappers that are preloaded only for a source that is asked for.

use core::ffi::CStr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_sys::symbol::lookup_global;

/// One such library, known by the function through which it gets the runtime's hooks.
pub struct Wrappers {
    attach: &'static CStr,
    state: AtomicUsize,
}

impl Wrappers {
    const UNTRIED: usize = 0;
    const MISSING: usize = 1;
    const PASSED_BY: usize = 2;
    const ATTACHED: usize = 3;

    pub const fn new(attach: &'static CStr) -> Wrappers {
        Wrappers { attach, state: AtomicUsize::new(Self::UNTRIED) }
    }

    /// `call` gets that function's address, and says whether the program's calls reach the
    /// wrappers. A forked child, which may not ask the loader, gets its parent's answer.
    pub fn attach(
        &self,
        call: impl FnOnce(usize) -> bool,
        if_passed_by: &'static str,
    ) -> Result<(), &'static str> {
        if self.state.load(Relaxed) == Self::UNTRIED {
            let state = match lookup_global(self.attach) {
                0 => Self::MISSING,
                address if call(address) => Self::ATTACHED,
                _ => Self::PASSED_BY,
            };
            self.state.store(state, Relaxed);
        }
        match self.state.load(Relaxed) {
            Self::ATTACHED => Ok(()),
            Self::PASSED_BY => Err(if_passed_by),
            _ => Err("its library is not in the program's LD_PRELOAD"),
        }
    }
}
