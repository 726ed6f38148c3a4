//! Where a walk starts: a signal's context, or the live registers.

use gimli::{Register, X86_64};

use super::{CALLEE_SAVED, COUNT};
use crate::frame::{Content, Frame, Registers};

/// Each general register, with its index in a context's `gregs`.
pub const IN_CONTEXT: [(Register, libc::c_int); COUNT] = [
    (X86_64::RAX, libc::REG_RAX),
    (X86_64::RDX, libc::REG_RDX),
    (X86_64::RCX, libc::REG_RCX),
    (X86_64::RBX, libc::REG_RBX),
    (X86_64::RSI, libc::REG_RSI),
    (X86_64::RDI, libc::REG_RDI),
    (X86_64::RBP, libc::REG_RBP),
    (X86_64::RSP, libc::REG_RSP),
    (X86_64::R8, libc::REG_R8),
    (X86_64::R9, libc::REG_R9),
    (X86_64::R10, libc::REG_R10),
    (X86_64::R11, libc::REG_R11),
    (X86_64::R12, libc::REG_R12),
    (X86_64::R13, libc::REG_R13),
    (X86_64::R14, libc::REG_R14),
    (X86_64::R15, libc::REG_R15),
];

impl Frame {
    /// # Safety
    ///
    /// The general registers in `context` must be readable.
    #[inline]
    pub unsafe fn from_context(context: *const libc::ucontext_t) -> Frame {
        // SAFETY: only the general registers are borrowed. The kernel's context is shorter than
        // libc's type, so the whole may not be.
        let gregs = unsafe { &(*context).uc_mcontext.gregs };
        let value = |index| gregs.get(index as usize).map_or(0, |&word| word as usize);
        let mut registers = Registers::new(value(libc::REG_RSP));
        for (register, index) in IN_CONTEXT {
            registers.set(register, Content::Value(value(index)));
        }
        Frame::innermost(value(libc::REG_RIP), registers)
    }

    #[inline(always)]
    pub fn here() -> Frame {
        let (pc, sp, rbx, rbp, r12, r13, r14, r15);
        // SAFETY: the instructions only copy registers to the outputs. Those are all caller-saved,
        // so none overwrites a register that is still to be copied.
        unsafe {
            core::arch::asm!(
                "lea rax, [rip]",
                "mov rcx, rsp",
                "mov rdx, rbx",
                "mov rsi, rbp",
                "mov rdi, r12",
                "mov r8, r13",
                "mov r9, r14",
                "mov r10, r15",
                out("rax") pc,
                out("rcx") sp,
                out("rdx") rbx,
                out("rsi") rbp,
                out("rdi") r12,
                out("r8") r13,
                out("r9") r14,
                out("r10") r15,
                options(nomem, nostack, preserves_flags),
            );
        }
        let mut registers = Registers::new(sp);
        for (register, value) in CALLEE_SAVED.into_iter().zip([rbx, rbp, r12, r13, r14, r15]) {
            registers.set(register, Content::Value(value));
        }
        Frame::innermost(pc, registers)
    }
}
