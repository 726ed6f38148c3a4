//! The wrappers of the `io` source. They pass each call on, and tell the runtime once it has
//! attached its hooks.
//!
//! Every exported function stands in for one of the same name and has that one's contract. All
//! arguments and results are words, which are passed on as they are.

#![no_std]

// `cargo test` and clippy build with unwinding, which needs the standard library.
#[cfg(not(panic = "abort"))]
extern crate std;

#[macro_use]
mod wrap;
mod bypasses;
mod descriptors;
mod hooks;
mod posix;
mod stdio;

use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

use hooks::Hooks;

skewline_sys::load_with_any_libc!(dlopen, dlsym, dlclose);

static HOOKS: AtomicPtr<Hooks> = AtomicPtr::new(core::ptr::null_mut());

/// The functions are looked up now. Later, that would not be safe in a signal handler, and would
/// free the message of a `dlerror` that is about to be printed.
#[unsafe(no_mangle)]
extern "C" fn skewline_io_attach(hooks: &'static Hooks) -> bool {
    let all = [bypasses::FUNCTIONS, descriptors::FUNCTIONS, posix::FUNCTIONS, stdio::FUNCTIONS];
    all.into_iter().flatten().for_each(|function| function.prepare());
    HOOKS.store((&raw const *hooks).cast_mut(), Release);
    true
}

#[inline(always)]
fn hooks() -> Option<&'static Hooks> {
    // SAFETY: the hooks are a static of the runtime.
    unsafe { HOOKS.load(Acquire).as_ref() }
}

#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: `abort` may be called anywhere.
    unsafe { libc::abort() }
}
