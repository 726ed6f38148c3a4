//! Keeping libgomp from aborting. Once a tool has registered, it does so at a directive that is reached
//! from inside a compute construct, although such a program otherwise runs on the host.

use core::mem::{offset_of, transmute};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_acc::abi::{Arguments, DEVICE_HOST, Info, event, valid};
use skewline_sys::symbol::{Bindings, is_beside, is_in_program, lookup_beside};

const THREAD_STATE: &core::ffi::CStr = c"GOMP_PLUGIN_goacc_thread";

/// An address in each copy of libgomp, such as Python's wheels bring; then zeros.
static LIBRARIES: [AtomicUsize; 16] = [const { AtomicUsize::new(0) }; _];

/// False if the runtime at `address` may be a libgomp that cannot be kept from aborting.
pub fn admit_runtime(address: usize) -> bool {
    if !is_beside(address, THREAD_STATE) {
        return !is_in_program(address);
    }
    let claim = |place: &AtomicUsize| {
        place
            .compare_exchange(0, address, Relaxed, Relaxed)
            .err()
            .is_none_or(|other| other == address)
    };
    LIBRARIES.iter().any(claim)
}

/// What libgomp asserts on is a pair of pointers to the outer event, which only a device's plugin
/// has a use for. They are found by their values, so another layout is left alone.
///
/// # Safety
/// The arguments are those of a callback for `kind`.
pub unsafe fn allow_nesting(kind: i32, Arguments { info, api, .. }: Arguments) {
    /// The state has had at least this many words since the interface came with GCC 9.
    const WORDS: usize = 8;
    static FUNCTIONS: Bindings = Bindings::NONE;
    // SAFETY: the function takes nothing and returns null or the calling thread's own state.
    unsafe {
        let device = valid::<_, i32>(info, offset_of!(Info, device_type)).map(|field| *field);
        if kind != event::COMPUTE || device != Some(DEVICE_HOST) {
            return;
        }
        for library in
            LIBRARIES.iter().map(|place| place.load(Relaxed)).take_while(|&library| library != 0)
        {
            let function: Option<unsafe extern "C" fn() -> *mut [usize; WORDS]> =
                transmute(FUNCTIONS.remembered(library, || lookup_beside(library, THREAD_STATE)));
            if let Some(words) = function.and_then(|function| function().as_mut())
                && let Some(place) =
                    words.windows(2).position(|pair| pair == [info as usize, api as usize])
            {
                words[place..][..2].fill(0);
            }
        }
    }
}
