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
    const DECLINED: usize = 2;
    const ATTACHED: usize = 3;

    pub const fn new(attach: &'static CStr) -> Wrappers {
        Wrappers { attach, state: AtomicUsize::new(Self::UNTRIED) }
    }

    /// Whether the library has taken the hooks. A forked child, which may not ask the loader, gets
    /// its parent's answer.
    ///
    /// # Safety
    /// The library's function takes these hooks.
    pub unsafe fn attach<Hooks>(&self, hooks: &'static Hooks) -> Result<bool, &'static str> {
        if self.state.load(Relaxed) == Self::UNTRIED {
            // SAFETY: see above.
            let attach: Option<extern "C" fn(&'static Hooks) -> bool> =
                unsafe { core::mem::transmute(lookup_global(self.attach)) };
            let state = match attach.map(|attach| attach(hooks)) {
                None => Self::MISSING,
                Some(false) => Self::DECLINED,
                Some(true) => Self::ATTACHED,
            };
            self.state.store(state, Relaxed);
        }
        match self.state.load(Relaxed) {
            Self::MISSING => Err("its library is not in the program's LD_PRELOAD"),
            state => Ok(state == Self::ATTACHED),
        }
    }
}
