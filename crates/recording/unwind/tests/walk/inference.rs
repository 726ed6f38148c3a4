//! Rules that are worked out from the instructions.

use std::arch::naked_asm;
use std::hint::black_box;

use skewline_unwind::{Rule, Step};

use crate::support::fixture::{Callback, Fixture};
use crate::support::process::{INFERS, Process};
use crate::support::synthetic::{FUNCTION, Reads, STACK, cursor};
use crate::support::trace::{Stop, single_step};

extern "C" fn nothing() {}

/// It keeps the old stack pointer in a register, and uses rbp for data.
#[unsafe(naked)]
extern "C" fn realigns(_: Callback) {
    naked_asm!(
        "push rbx; push rbp; mov rbx, rsp; sub rsp, 8192; and rsp, -4096; mov ebp, 3",
        "2: vzeroupper; dec rbp; jnz 2b",
        "call rdi; nop dword ptr [rax]; mov rsp, rbx; pop rbp; pop rbx; ret",
    )
}

/// It lowers the stack first, saves registers with `mov`, and keeps the old pointer in its frame.
#[unsafe(naked)]
extern "C" fn moves(_: Callback) {
    naked_asm!(
        "sub rsp, 56; mov [rsp + 8], rbp; mov [rsp + 16], r12; mov rax, rsp",
        "sub rsp, 256; and rsp, -64; mov [rsp + 32], rax; xor ebp, ebp; mov r12, rdi",
        "2: cmp ebp, 2; jge 3f; inc ebp; call r12; jmp 2b",
        "3: mov rsp, [rsp + 32]; mov rbp, [rsp + 8]; mov r12, [rsp + 16]; add rsp, 56; ret",
    )
}

/// The way that is tried first ends in a call that never returns, with another function behind it.
#[unsafe(naked)]
extern "C" fn may_fail(_: Callback) {
    naked_asm!(
        "push rdi; test rdi, rdi; jz 2f; call rdi; pop rdi; jmp {moves}",
        "2: call rdi",
        "xor eax, eax; ret",
        moves = sym moves,
    )
}

fn assert_exact(body: &dyn Fn(), what: &str) {
    INFERS.set(true);
    let (stops, process) = (single_step(body), Process::now());
    for (index, Stop { walk, expected }) in stops.iter().enumerate() {
        assert_eq!(walk.path, *expected, "{what}, instruction {index}");
        assert_eq!((walk.last, walk.guessed), (Step::End, false), "{what}, instruction {index}");
    }
    assert!(stops.iter().filter(|stop| process.rule(stop.expected[0]).is_unknown()).count() >= 8);
}

#[test]
fn handwritten_code_is_exact_at_every_instruction() {
    for (index, function) in [realigns, moves, may_fail].into_iter().enumerate() {
        assert_exact(&|| function(black_box(nothing)), &format!("function {index}"));
    }
}

/// Within the few instructions in which gcc realigns a frame of variable size, the outer frames are lost.
#[test]
fn compiled_code_is_never_wrong_and_nearly_always_whole() {
    let builds = [
        "gcc -O0 -fno-asynchronous-unwind-tables",
        "gcc -O2 -fno-asynchronous-unwind-tables -fstack-protector-all -fcf-protection",
        "clang -O0 -fno-asynchronous-unwind-tables",
        "clang -O2 -fno-asynchronous-unwind-tables",
    ];
    for fixture in builds.map(Fixture::load) {
        INFERS.set(true);
        let (stops, build) = (single_step(&|| (fixture.chain)(nothing)), fixture.build);
        for (index, Stop { walk, expected }) in
            stops.iter().enumerate().filter(|it| !it.1.walk.guessed)
        {
            let is_right = expected.starts_with(&walk.path)
                && (walk.last == Step::Lost || walk.path == *expected);
            assert!(is_right, "{build}, instruction {index}: {walk:x?}, not {expected:x?}");
        }
        let flawed =
            stops.iter().filter(|stop| stop.walk.guessed || stop.walk.last == Step::Lost).count();
        assert!(flawed <= 8, "{build}: {flawed} of {}", stops.len());
    }
}

#[test]
fn a_loop_that_pops_gives_no_rule() {
    let is_known = |code: &[u8]| {
        let byte = |at: usize| code.get(at.wrapping_sub(FUNCTION)).copied().unwrap_or(0xcc);
        let mut memory =
            Reads(|at: usize| Some(usize::from_le_bytes(std::array::from_fn(|it| byte(at + it)))));
        !Rule::infer(&cursor(FUNCTION, STACK, 0), FUNCTION..FUNCTION + 64, &mut memory).is_unknown()
    };
    // pop %rax, or push %rax as well; dec %ecx; jnz back; ret
    assert!(!is_known(&[0x90, 0x58, 0xff, 0xc9, 0x75, 0xfb, 0xc3]));
    assert!(is_known(&[0x50, 0x58, 0xff, 0xc9, 0x75, 0xfa, 0xc3]));
}

#[test]
fn any_bytes_end_in_a_rule_or_in_none() {
    let known = (0..3000usize).filter(|&seed| {
        let byte = |at: usize| {
            ((at ^ seed << 16)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .rotate_left(27)
                .wrapping_mul(0x2545_f491_4f6c_dd1d)
                >> 56) as u8
        };
        let mut memory = Reads(|at: usize| {
            Some(usize::from_le_bytes(std::array::from_fn(|it| byte(at.wrapping_add(it)))))
        });
        !Rule::infer(&cursor(FUNCTION, STACK, 0), FUNCTION..FUNCTION + 4096, &mut memory)
            .is_unknown()
    });
    // A return is one byte in 256.
    assert!((10..1000).contains(&known.count()));
}
