//! Code that has no unwind information.

use std::arch::naked_asm;
use std::cell::RefCell;
use std::hint::black_box;

use skewline_unwind::{Cursor, Rule, Step};

use crate::support::fixture::Callback;
use crate::support::process::{Process, Walk, checked_walk};
use crate::support::signal::raise;
use crate::support::synthetic::{FUNCTION, Reads, STACK, cursor};
use crate::support::trace::{Stop, single_step};

#[unsafe(naked)]
extern "C" fn with_frame_pointer(_: Callback) {
    naked_asm!("push rbp", "mov rbp, rsp", "push 1", "push 2", "call rdi", "leave", "ret")
}

#[unsafe(naked)]
extern "C" fn without_frame_pointer(_: Callback) {
    naked_asm!("push rbp", "xor ebp, ebp", "call rdi", "pop rbp", "ret")
}

#[unsafe(naked)]
extern "C" fn signal_return() {
    // The first byte keeps the previous function's tables from covering the return address - 1.
    naked_asm!("nop", "mov eax, 15", "syscall")
}

thread_local!(static WALK: RefCell<Option<Walk>> = const { RefCell::new(None) });

extern "C" fn record() {
    let walk = Process::now().walk(Cursor::here());
    WALK.set(Some(walk));
}

#[test]
fn a_frame_pointer_gives_a_marked_guess_at_every_instruction() {
    extern "C" fn nothing() {}
    let process = Process::now();
    let stops = single_step(&|| with_frame_pointer(black_box(nothing)));
    for Stop { walk, expected } in &stops {
        assert_eq!((&walk.path, walk.last), (expected, Step::End));
        assert_eq!(walk.guessed, expected.iter().any(|&a| process.rule(a).is_unknown()));
    }
    assert!(stops.iter().filter(|stop| stop.walk.guessed).count() >= 8);
}

#[test]
fn no_frame_pointer_is_lost() {
    without_frame_pointer(record);
    let walk = WALK.take().unwrap();
    assert_eq!((walk.path.len(), walk.last, walk.guessed), (2, Step::Lost, false));
}

#[test]
fn a_private_signal_return_stub_is_no_guess() {
    const SA_RESTORER: usize = 0x0400_0000;
    // The kernel's structure: handler, flags, restorer, mask.
    let action =
        [record as *const () as usize, SA_RESTORER, signal_return as *const () as usize + 1, 0];
    // SAFETY: no other test uses this signal, and the stub does return from a signal.
    let result = unsafe { libc::syscall(libc::SYS_rt_sigaction, libc::SIGUSR2, &action, 0, 8) };
    assert_eq!(result, 0);
    raise(libc::SIGUSR2);
    let walk = WALK.take().unwrap();
    assert_eq!((walk.last, walk.guessed), (Step::End, false));
    assert!(walk.path.ends_with(&checked_walk().path[2..]));
}

#[test]
fn a_guess_needs_a_call_before_the_return_address() {
    const RETURN: usize = 0x5000;
    let cases: [(&[u8], Step); 12] = [
        (&[0xe8, 0x00, 0x01, 0, 0], Step::Caller), // call +0x100
        (&[0xff, 0xd0], Step::Caller),             // call *%rax
        (&[0xff, 0x10], Step::Caller),             // call *(%rax)
        (&[0xff, 0x14, 0x24], Step::Caller),       // call *(%rsp)
        (&[0xff, 0x54, 0x24, 8], Step::Caller),    // call *8(%rsp)
        (&[0xff, 0x15, 1, 2, 3, 4], Step::Caller), // call *n(%rip)
        (&[0xff, 0x14, 0xc5, 1, 2, 3, 4], Step::Caller), // call *n(,%rax,8)
        (&[0xff, 0x94, 0x24, 1, 2, 3, 4], Step::Caller), // call *n(%rsp)
        (&[0xe8, 0x00, 0x02, 0, 0], Step::Lost),   // a call to nowhere
        (&[0xff, 0xe0], Step::Lost),               // jmp *%rax
        (&[0xff, 0xd0, 0x90], Step::Lost),         // a call that ends too early
        (&[], Step::Lost),
    ];
    for (code, expected) in cases {
        let mut before = [0x90; 8];
        before[8 - code.len()..].copy_from_slice(code);
        let mut memory = Reads(|address| match address {
            STACK => Some(RETURN),
            _ if address == RETURN - 8 => Some(usize::from_le_bytes(before)),
            _ => (address == RETURN + 0x100).then_some(0),
        });
        let mut cursor = cursor(FUNCTION, STACK, 0);
        assert_eq!(cursor.step(Rule::UNKNOWN, || None, &mut memory), expected, "{code:x?}");
        assert_eq!(cursor.guessed(), expected == Step::Caller);
    }
}
