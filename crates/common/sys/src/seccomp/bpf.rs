//! Classic BPF, as far as the kernel accepts it in a seccomp filter.

use core::ffi::c_long;

use libc::{
    BPF_A, BPF_ABS, BPF_ADD, BPF_ALU, BPF_AND, BPF_DIV, BPF_IMM, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JGT,
    BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_LDX, BPF_LEN, BPF_LSH, BPF_MEM, BPF_MUL, BPF_NEG, BPF_OR,
    BPF_RET, BPF_RSH, BPF_ST, BPF_STX, BPF_SUB, BPF_X, BPF_XOR, SECCOMP_RET_ACTION_FULL,
    SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_LOG,
};

use crate::arch::AUDIT_ARCH;

const fn word(code: u32, [if_true, if_false]: [u8; 2], constant: u32) -> u64 {
    code as u64 | (if_true as u64) << 16 | (if_false as u64) << 24 | (constant as u64) << 32
}

pub(super) fn word_of(instruction: &libc::sock_filter) -> u64 {
    word(instruction.code.into(), [instruction.jt, instruction.jf], instruction.k)
}

/// A program that allows only these calls.
pub(super) fn allowing(
    numbers: impl Iterator<Item = c_long> + Clone,
) -> impl Iterator<Item = u64> + Clone {
    let allow = |number| {
        let test = word(BPF_JMP | BPF_JEQ | BPF_K, [0, 1], number as u32);
        [test, word(BPF_RET, [0, 0], SECCOMP_RET_ALLOW)]
    };
    let (load, kill) =
        (word(BPF_LD | BPF_ABS, [0, 0], 0), word(BPF_RET, [0, 0], SECCOMP_RET_KILL_PROCESS));
    [load].into_iter().chain(numbers.flat_map(allow)).chain([kill])
}

/// Whether the call would simply be made. A program that the kernel would reject allows nothing.
pub(super) fn allows(
    program: impl Fn(usize) -> Option<u64>,
    number: c_long,
    arguments: &[usize],
) -> bool {
    // `struct seccomp_data`.
    let field = |offset: u32| {
        let double = match offset as usize / 8 {
            0 => u64::from(AUDIT_ARCH) << 32 | u64::from(number as u32),
            1 => word_of as *const () as u64,
            index @ 2..8 => arguments.get(index - 2).map_or(0, |&argument| argument as u64),
            _ => return None,
        };
        Some((double >> (offset % 8 * 8)) as u32)
    };
    let action = run(program, field).map(|result| result & SECCOMP_RET_ACTION_FULL);
    matches!(action, Some(SECCOMP_RET_ALLOW | SECCOMP_RET_LOG))
}

/// Jumps only go forwards, so this ends.
fn run(program: impl Fn(usize) -> Option<u64>, field: impl Fn(u32) -> Option<u32>) -> Option<u32> {
    const TO_INDEX: u32 = 0;
    let (mut accumulator, mut index, mut memory, mut next) = (0u32, 0u32, [0u32; 16], 0);
    loop {
        let word = program(next)?;
        next += 1;
        let (code, constant) = (u32::from(word as u16), (word >> 32) as u32);
        let operand = if code & BPF_X == 0 { constant } else { index };
        match code & 7 {
            class @ (BPF_LD | BPF_LDX) => {
                let value = match code & 0xe0 {
                    BPF_ABS => field(constant)?,
                    BPF_IMM => constant,
                    BPF_LEN => size_of::<libc::seccomp_data>() as u32,
                    BPF_MEM => *memory.get(constant as usize)?,
                    _ => return None,
                };
                *if class == BPF_LD { &mut accumulator } else { &mut index } = value;
            }
            BPF_ST => *memory.get_mut(constant as usize)? = accumulator,
            BPF_STX => *memory.get_mut(constant as usize)? = index,
            BPF_ALU => accumulator = calculate(code & 0xf0, accumulator, operand)?,
            BPF_JMP if code & 0xf0 == BPF_JA => next += constant as usize,
            BPF_JMP => {
                let holds = compare(code & 0xf0, accumulator, operand)?;
                next += usize::from((word >> if holds { 16 } else { 24 }) as u8);
            }
            BPF_RET => return Some(if code & BPF_A == 0 { constant } else { accumulator }),
            _ if code & 0xf8 == TO_INDEX => index = accumulator,
            _ => accumulator = index,
        }
    }
}

fn calculate(operation: u32, left: u32, right: u32) -> Option<u32> {
    Some(match operation {
        BPF_ADD => left.wrapping_add(right),
        BPF_SUB => left.wrapping_sub(right),
        BPF_MUL => left.wrapping_mul(right),
        BPF_DIV => left.checked_div(right)?,
        BPF_OR => left | right,
        BPF_AND => left & right,
        BPF_XOR => left ^ right,
        BPF_LSH => left.wrapping_shl(right),
        BPF_RSH => left.wrapping_shr(right),
        BPF_NEG => left.wrapping_neg(),
        _ => return None,
    })
}

fn compare(condition: u32, left: u32, right: u32) -> Option<bool> {
    Some(match condition {
        BPF_JEQ => left == right,
        BPF_JGT => left > right,
        BPF_JGE => left >= right,
        BPF_JSET => left & right != 0,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// libseccomp, which the other tests use, writes only loads, comparisons and returns.
    #[test]
    fn a_program_computes_with_both_registers_and_memory() {
        const TO_INDEX: u32 = libc::BPF_MISC;
        let plain = |code, constant| word(code, [0, 0], constant);
        // It allows a call whose number and the upper half of whose second argument add up to 10.
        let program = [
            plain(BPF_LD | BPF_ABS, 28),
            plain(BPF_ST, 3),
            plain(BPF_LD | BPF_ABS, 0),
            plain(TO_INDEX, 0),
            plain(BPF_LD | BPF_MEM, 3),
            plain(BPF_ALU | BPF_ADD | BPF_X, 0),
            word(BPF_JMP | BPF_JEQ | BPF_K, [1, 0], 10),
            plain(BPF_RET, libc::SECCOMP_RET_ERRNO),
            plain(BPF_LD | BPF_IMM, SECCOMP_RET_ALLOW >> 4),
            plain(BPF_ALU | BPF_LSH | BPF_K, 4),
            plain(BPF_RET | BPF_A, 0),
        ];
        let ask = |length: usize, number, second: usize| {
            allows(|index| program[..length].get(index).copied(), number, &[0, second << 32])
        };
        assert_eq!([ask(11, 3, 7), ask(11, 3, 6), ask(10, 3, 7)], [true, false, false]);
    }
}
