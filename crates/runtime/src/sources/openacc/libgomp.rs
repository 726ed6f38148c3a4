//! Keeping libgomp from aborting. Once a tool has registered, it does so at a directive that is reached
//! from inside a compute construct, although such a program otherwise runs on the host.

use core::mem::{offset_of, transmute};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_acc::abi::{Arguments, DEVICE_HOST, Info, event, valid};
use skewline_sys::symbol::{Scoped, is_beside};

const THREAD_STATE: &str = "GOMP_PLUGIN_goacc_thread\0";

/// An address in libgomp, or 0.
static LIBRARY: AtomicUsize = AtomicUsize::new(0);

pub fn note_runtime(address: usize) {
    if is_beside(address, crate::real::c_name(THREAD_STATE)) {
        LIBRARY.store(address, Relaxed);
    }
}

/// What libgomp asserts on is a pair of pointers to the outer event, which only a device's plugin
/// has a use for. They are found by their values, so another layout is left alone.
///
/// # Safety
/// The arguments are those of a callback for `kind`.
pub unsafe fn allow_nesting(kind: i32, Arguments { info, api, .. }: Arguments) {
    /// The state has had at least this many words since the interface came with GCC 9.
    const WORDS: usize = 8;
    static FUNCTION: Scoped = Scoped::new(THREAD_STATE);
    let library = LIBRARY.load(Relaxed);
    // SAFETY: the function takes nothing and returns null or the calling thread's own state.
    unsafe {
        let device = valid::<_, i32>(info, offset_of!(Info, device_type)).map(|field| *field);
        if kind != event::COMPUTE || library == 0 || device != Some(DEVICE_HOST) {
            return;
        }
        let function: Option<unsafe extern "C" fn() -> *mut [usize; WORDS]> =
            transmute(FUNCTION.address_for(library));
        if let Some(words) = function.and_then(|function| function().as_mut())
            && let Some(place) =
                words.windows(2).position(|pair| pair == [info as usize, api as usize])
        {
            words[place..][..2].fill(0);
        }
    }
}
