//! Recognises the few pieces of machine code that matter where there are no tables.

use crate::Memory;

const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];

/// Whether `pc` starts the stub through which a signal handler returns. glibc describes its stub
/// in the tables, but a program may bring its own.
pub fn is_signal_return(pc: usize, memory: &mut impl Memory) -> bool {
    // mov $SYS_rt_sigreturn, %rax (or %eax); syscall
    starts_with(pc, &[0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05], memory)
        || starts_with(pc, &[0xb8, 15, 0, 0, 0, 0x0f, 0x05], memory)
}

/// Whether `pc` is a return address in one of the two roots that glibc's tables do not mark.
pub fn is_root(pc: usize, memory: &mut impl Memory) -> bool {
    is_context_start(pc, memory) || is_loader_start(pc, memory)
}

/// `__start_context`, which `makecontext` plants as a return address.
fn is_context_start(pc: usize, memory: &mut impl Memory) -> bool {
    let pc = if starts_with(pc, ENDBR64, memory) { pc.wrapping_add(ENDBR64.len()) } else { pc };
    // mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi
    starts_with(pc, &[0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24, 0x48, 0x85, 0xff], memory)
}

/// `_dl_start_user`, while it runs the constructors of the libraries loaded at start.
fn is_loader_start(pc: usize, memory: &mut impl Memory) -> bool {
    // lea _dl_fini(%rip), %rdx; mov %r13, %rsp; jmp *%r12
    starts_with(pc, &[0x48, 0x8d, 0x15], memory)
        && starts_with(pc.wrapping_add(7), &[0x4c, 0x89, 0xec, 0x41, 0xff, 0xe4], memory)
}

fn starts_with(address: usize, code: &[u8], memory: &mut impl Memory) -> bool {
    code.chunks(8).enumerate().all(|(index, chunk)| {
        let word = memory.read(address.wrapping_add(index.wrapping_mul(8)));
        word.is_some_and(|word| word.to_le_bytes().iter().zip(chunk).all(|(a, b)| a == b))
    })
}

/// Whether the bytes that end at `address` decode as a call.
pub fn follows_call(address: usize, memory: &mut impl Memory) -> bool {
    let Some(word) = address.checked_sub(8).and_then(|start| memory.read(start)) else {
        return false;
    };
    let bytes = word.to_le_bytes();
    if let [.., 0xe8, a, b, c, d] = bytes {
        // One byte matches too easily, so the target must exist as well.
        let target = address.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]) as isize);
        if memory.read(target).is_some() {
            return true;
        }
    }
    (1..7).filter_map(|start| bytes.get(start..)).any(is_indirect_call)
}

/// Whether `bytes` is exactly one `ff /2`. Prefixes come before it, so they do not matter.
fn is_indirect_call(bytes: &[u8]) -> bool {
    let [0xff, modrm, operand @ ..] = bytes else { return false };
    let sib_has_no_base = operand.first().is_some_and(|sib| sib & 7 == 5);
    let operand_bytes = match (modrm >> 6, modrm & 7) {
        (0, 4) if sib_has_no_base => 5,
        (0, 4) => 1,
        (0, 5) => 4,
        (1, 4) => 2,
        (1, _) => 1,
        (2, 4) => 5,
        (2, _) => 4,
        _ => 0,
    };
    (modrm >> 3) & 7 == 2 && operand.len() == operand_bytes
}
