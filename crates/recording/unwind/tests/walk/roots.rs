//! Each kind of stack ends in `Step::End`. The other tests cover threads, as they run on one.

use std::sync::OnceLock;

use skewline_unwind::{Cursor, Step};

use crate::support::process::{Process, Walk};

static FROM_LOADER: OnceLock<Walk> = OnceLock::new();
static FROM_START: OnceLock<Walk> = OnceLock::new();
static FROM_CONTEXT: OnceLock<Walk> = OnceLock::new();

#[inline(never)]
fn record(into: &OnceLock<Walk>) {
    into.set(Process::now().walk(Cursor::here())).unwrap();
}

fn assert_complete(walk: &OnceLock<Walk>) {
    let walk = walk.get().unwrap();
    assert!(walk.last == Step::End && !walk.guessed && walk.path.len() > 1, "{walk:x?}");
}

#[test]
fn the_loader_running_constructors() {
    extern "C" fn constructor() {
        record(&FROM_LOADER);
    }
    #[used]
    #[unsafe(link_section = ".preinit_array")]
    static CONSTRUCTOR: extern "C" fn() = constructor;
    assert_complete(&FROM_LOADER);
}

#[test]
fn the_main_thread() {
    extern "C" fn constructor() {
        record(&FROM_START);
    }
    #[used]
    #[unsafe(link_section = ".init_array")]
    static CONSTRUCTOR: extern "C" fn() = constructor;
    assert_complete(&FROM_START);
}

#[test]
fn a_stack_from_makecontext() {
    extern "C" fn entry() {
        record(&FROM_CONTEXT);
    }
    let mut stack = vec![0xa5u8; 256 << 10];
    // SAFETY: the contexts and the stack stay in place until `entry` has returned to `home`.
    unsafe {
        let [mut home, mut away]: [libc::ucontext_t; 2] = std::mem::zeroed();
        assert_eq!(libc::getcontext(&mut away), 0);
        away.uc_stack.ss_sp = stack.as_mut_ptr().cast();
        away.uc_stack.ss_size = stack.len();
        away.uc_link = &raw mut home;
        libc::makecontext(&mut away, entry, 0);
        assert_eq!(libc::swapcontext(&raw mut home, &away), 0);
    }
    assert_complete(&FROM_CONTEXT);
}
