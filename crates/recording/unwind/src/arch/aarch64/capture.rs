//! Where a walk starts: a signal's context, or the live registers.

use gimli::Register;

use crate::frame::{Content, Frame, Registers};

impl Frame {
    /// # Safety
    ///
    /// The general registers in `context` must be readable.
    #[inline]
    pub unsafe fn from_context(context: *const libc::ucontext_t) -> Frame {
        // SAFETY: only the general registers are borrowed.
        let (general, sp, pc) = unsafe {
            let machine = &raw const (*context).uc_mcontext;
            (&(*machine).regs, (*machine).sp, (*machine).pc)
        };
        let mut registers = Registers::new(sp as usize);
        for (number, &value) in (0..).zip(general) {
            registers.set(Register(number), Content::Value(value as usize));
        }
        Frame::innermost(pc as usize, registers)
    }

    #[inline(always)]
    pub fn here() -> Frame {
        let (pc, sp);
        let mut values = [0usize; 12];
        // SAFETY: the instructions only copy registers, to the outputs and to the array.
        unsafe {
            core::arch::asm!(
                "stp x19, x20, [x0]",
                "stp x21, x22, [x0, 16]",
                "stp x23, x24, [x0, 32]",
                "stp x25, x26, [x0, 48]",
                "stp x27, x28, [x0, 64]",
                "stp x29, x30, [x0, 80]",
                "adr x1, .",
                "mov x2, sp",
                in("x0") &raw mut values,
                out("x1") pc,
                out("x2") sp,
                options(nostack, preserves_flags),
            );
        }
        let mut registers = Registers::new(sp);
        for (number, value) in (19..).zip(values) {
            registers.set(Register(number), Content::Value(value));
        }
        Frame::innermost(pc, registers)
    }
}
