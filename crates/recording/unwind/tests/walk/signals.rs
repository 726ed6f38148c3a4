//! Walks in and through signal handlers.

use std::cell::Cell;
use std::hint::black_box;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libc::{SIGPROF, SIGUSR1, siginfo_t, ucontext_t};
use skewline_unwind::{Cursor, Step};

use crate::support::fixture::Fixture;
use crate::support::process::{Process, checked_walk, libgcc_path};
use crate::support::signal::{handling, raise};

const STACK_BYTES: usize = 256 << 10;

/// Walks from inside `depth` nested handlers, and from the context of the innermost.
#[inline(never)]
fn check_nested(depth: usize, stack: Option<&mut [u8]>) {
    let entered = Cell::new(0);
    let handler = |_: &siginfo_t, context: *mut ucontext_t| {
        entered.set(entered.get() + 1);
        if entered.get() < depth {
            return raise(SIGUSR1);
        }
        let whole = checked_walk();
        assert_eq!(whole.full_steps, depth);
        // SAFETY: the context is the kernel's.
        let interrupted = Process::now().walk(unsafe { Cursor::from_context(context) });
        assert!(interrupted.last == Step::End && whole.path.ends_with(&interrupted.path));
    };
    handling(SIGUSR1, stack, &handler, || raise(SIGUSR1));
    assert_eq!(entered.get(), depth);
}

#[test]
fn on_the_same_stack() {
    check_nested(1, None);
    check_nested(40, None);
}

#[test]
fn on_an_alternate_stack_above() {
    check_nested(3, Some(&mut [0; STACK_BYTES]));
}

#[test]
fn on_an_alternate_stack_below() {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_32BIT;
    // SAFETY: the mapping is new, and never removed.
    let stack = unsafe {
        let start =
            libc::mmap(null_mut(), STACK_BYTES, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        std::slice::from_raw_parts_mut(start.cast(), STACK_BYTES)
    };
    check_nested(3, Some(stack));
}

#[test]
fn a_walk_through_a_signal_frame_needs_little_stack() {
    const PAINT: u8 = 0xa5;
    let process = Process::now();
    let mut stack = vec![PAINT; STACK_BYTES];
    let top = Cell::new(0);
    let handler = |_: &siginfo_t, _| {
        let cursor = Cursor::here();
        top.set(cursor.stack_pointer());
        assert_eq!(process.walk(cursor).last, Step::End);
    };
    handling(SIGUSR1, Some(&mut stack), &handler, || raise(SIGUSR1));
    let lowest = stack.iter().find(|&&byte| byte != PAINT).unwrap();
    let used_bytes = top.get() - std::ptr::from_ref(lowest) as usize;
    println!("{used_bytes} bytes of stack");
    assert!(used_bytes < 16 << 10);
}

/// Reaches the clock-reading loop of the vDSO, which never finishes if it is single-stepped.
#[test]
fn timer_interrupts_agree_with_libgcc() {
    extern "C" fn read_clock() {
        black_box(std::time::Instant::now());
    }
    let fixture = Fixture::load("clang -O2");
    let process = Process::now();
    let samples = AtomicUsize::new(0);
    let handler = |_: &siginfo_t, context: *mut ucontext_t| {
        // SAFETY: the context is the kernel's.
        let walk = process.walk(unsafe { Cursor::from_context(context) });
        assert!(walk.last == Step::End && libgcc_path().ends_with(&walk.path), "{walk:x?}");
        samples.fetch_add(1, Relaxed);
    };
    // SAFETY: the structures are plain data, and the timer is deleted after its last use.
    handling(SIGPROF, None, &handler, || unsafe {
        let mut event: libc::sigevent = std::mem::zeroed();
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_signo = SIGPROF;
        event.sigev_notify_thread_id = libc::gettid();
        let mut timer = null_mut();
        assert_eq!(libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer), 0);
        // One shot at a time, so that handlers never nest.
        let mut once: libc::itimerspec = std::mem::zeroed();
        once.it_value.tv_nsec = 50_000;
        for taken in 0..1000 {
            assert_eq!(libc::timer_settime(timer, 0, &once, null_mut()), 0);
            while samples.load(Relaxed) == taken {
                (fixture.chain)(read_clock);
            }
        }
        libc::timer_delete(timer);
    });
}
