//! The wrappers of the `memory` source. They pass each call on to the next allocator, whichever
//! that is, and tell the runtime once it has attached its hooks.
//!
//! Every exported function stands in for one of the same name and has that one's contract. All
//! arguments are words, and a function ignores those beyond its own.

#![no_std]

// `cargo test` and clippy build with unwinding, which needs the standard library.
#[cfg(not(panic = "abort"))]
extern crate std;

mod c;
mod cpp;
mod hooks;

use core::ffi::CStr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr};

use hooks::{Allocation, Block, Hooks};
use skewline_sys::arch;
use skewline_sys::symbol::{self, Next};

skewline_sys::load_with_any_libc!(dlopen, dlsym, dlclose);

static HOOKS: AtomicPtr<Hooks> = AtomicPtr::new(core::ptr::null_mut());
static HAS_LOOKED_UP: AtomicBool = AtomicBool::new(false);

/// False if the program's calls pass the wrappers by.
#[unsafe(no_mangle)]
extern "C" fn skewline_memory_attach(hooks: &'static Hooks) -> bool {
    look_up();
    let is_first = !symbol::is_overridden(c"malloc");
    if is_first {
        HOOKS.store((&raw const *hooks).cast_mut(), Release);
    }
    is_first
}

#[inline(always)]
fn hooks() -> Option<&'static Hooks> {
    // SAFETY: the hooks are a static of the runtime.
    unsafe { HOOKS.load(Acquire).as_ref() }
}

#[inline(always)]
fn look_up() {
    #[cold]
    fn once() {
        c::FUNCTIONS.iter().chain(cpp::FUNCTIONS).for_each(|function| function.prepare());
        cpp::note_allocator();
        HAS_LOOKED_UP.store(true, Release);
    }
    if !HAS_LOOKED_UP.load(Acquire) {
        once();
    }
}

/// The loader and a sanitizer that is starting call these four, so finding them calls nothing but
/// `dlsym`. There is no second thread yet, since making one allocates.
#[cold]
fn find(function: &Next) -> usize {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    let basic = [&c::next::malloc, &c::next::calloc, &c::next::realloc, &c::next::free];
    if !basic.into_iter().any(|other| core::ptr::eq(function, other)) {
        look_up();
    } else if !HAS_BEGUN.swap(true, Relaxed) {
        basic.into_iter().for_each(|function| _ = function.address());
    }
    function.known_address()
}

/// `None` if there is no such function, or if `dlsym` itself is the caller, as it is before glibc
/// 2.34. It copes with getting no memory.
///
/// # Safety
/// The arguments are valid for the function.
#[inline(always)]
unsafe fn forward(function: &Next, arguments: [usize; 3]) -> Option<usize> {
    let address = match function.known_address() {
        0 => find(function),
        address => address,
    };
    // SAFETY: see above.
    unsafe { call(address, arguments) }
}

/// # Safety
/// `address` is 0, or a function for which the arguments are valid.
#[inline(always)]
unsafe fn call(address: usize, [first, second, third]: [usize; 3]) -> Option<usize> {
    type Function = Option<unsafe extern "C" fn(usize, usize, usize) -> usize>;
    // SAFETY: see above.
    unsafe { Some(core::mem::transmute::<usize, Function>(address)?(first, second, third)) }
}

/// Reports the block that `allocate` returns, unless that got it from another wrapper. The thread's
/// slot tells: unlike a flag, it needs no clearing when an exception passes.
#[inline(always)]
fn allocation(function: &'static CStr, bytes: usize, allocate: impl FnOnce() -> usize) -> usize {
    let Some(hooks) = hooks() else { return allocate() };
    arch::set_thread_slot(0);
    let address = allocate();
    if address != 0 && address != arch::thread_slot() {
        (hooks.allocated)(&Allocation { function, address, bytes });
        arch::set_thread_slot(address);
    }
    address
}

#[inline(always)]
fn freeing(address: usize) -> Block {
    hooks().filter(|_| address != 0).map(|hooks| (hooks.freeing)(address)).unwrap_or_default()
}

#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: `abort` may be called anywhere.
    unsafe { libc::abort() }
}
