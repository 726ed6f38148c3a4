//! Getting a turn just before the program's `main`.

use core::ffi::c_int;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use skewline_recorder::Thread;
use skewline_sys::symbol::Next;

use super::host::Host;
use super::in_plugin;

type Main = unsafe extern "C" fn(usize, usize, usize, usize) -> c_int;
type StartMain = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize) -> c_int;

static IS_WANTED: AtomicBool = AtomicBool::new(false);
static MAIN: AtomicUsize = AtomicUsize::new(0);

pub fn intercept() {
    IS_WANTED.store(true, Relaxed);
}

/// Both functions here end in a jump, so that stacks look as they would without them.
#[unsafe(no_mangle)]
unsafe extern "C" fn __libc_start_main(
    main: usize,
    count: usize,
    arguments: usize,
    init: usize,
    fini: usize,
    loader_fini: usize,
    stack_end: usize,
) -> c_int {
    static NEXT: Next = Next::new("__libc_start_main\0");
    MAIN.store(main, Relaxed);
    let main = if IS_WANTED.load(Relaxed) { before_main as Main as usize } else { main };
    // SAFETY: the program's own call, with a function of the same type.
    unsafe {
        let start = core::mem::transmute::<usize, StartMain>(NEXT.address());
        start(main, count, arguments, init, fini, loader_fini, stack_end)
    }
}

unsafe extern "C" fn before_main(
    count: usize,
    words: usize,
    environment: usize,
    more: usize,
) -> c_int {
    #[inline(never)]
    fn start_plugins() {
        Thread::current().inspect(|&thread| in_plugin(thread, || Host::start(thread)));
    }
    start_plugins();
    // SAFETY: this is the call that libc would have made.
    unsafe {
        core::mem::transmute::<usize, Main>(MAIN.load(Relaxed))(count, words, environment, more)
    }
}
