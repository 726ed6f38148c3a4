//! Stacks of one frame, for processors without an unwinder.

use crate::{Handover, Memory, Step, Tables};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Rule([u64; 2]);

impl Rule {
    pub const UNKNOWN: Rule = Rule([0, 0]);
    pub const OUTERMOST: Rule = Rule([1, 0]);

    pub fn find(_: &Tables, _: usize) -> Rule {
        Rule::UNKNOWN
    }
}

#[derive(Clone, Debug)]
pub struct Frame {
    pc: usize,
    sp: usize,
}

#[cfg(target_arch = "aarch64")]
impl Frame {
    /// # Safety
    ///
    /// The general registers in `context` must be readable.
    pub unsafe fn from_context(context: *const libc::ucontext_t) -> Frame {
        // SAFETY: only general registers are read.
        let (pc, sp) = unsafe { ((*context).uc_mcontext.pc, (*context).uc_mcontext.sp) };
        Frame { pc: pc as usize, sp: sp as usize }
    }

    #[inline(always)]
    pub fn here() -> Frame {
        let (pc, sp);
        // SAFETY: the instructions only copy registers to the outputs.
        unsafe {
            core::arch::asm!(
                "adr {}, .",
                "mov {}, sp",
                out(reg) pc,
                out(reg) sp,
                options(nomem, nostack, preserves_flags),
            );
        }
        Frame { pc, sp }
    }
}

#[cfg(not(target_arch = "aarch64"))]
impl Frame {
    /// # Safety
    ///
    /// Nothing is read; the signature matches that of the other processors.
    pub unsafe fn from_context(_: *const libc::ucontext_t) -> Frame {
        Frame::here()
    }

    pub fn here() -> Frame {
        Frame { pc: 0, sp: 0 }
    }
}

impl Frame {
    pub fn address(&self) -> usize {
        self.pc
    }

    pub fn stack_pointer(&self) -> usize {
        self.sp
    }

    pub fn guessed(&self) -> bool {
        false
    }

    pub fn hand_over(&self, _: &mut impl Memory) -> Option<Handover> {
        None
    }

    pub fn take_back(&mut self, _: &Handover, _: bool) {}

    pub fn step(
        &mut self,
        rule: Rule,
        _: impl FnOnce() -> Option<Tables>,
        _: &mut impl Memory,
    ) -> Step {
        if rule == Rule::OUTERMOST { Step::End } else { Step::Lost }
    }
}

pub fn follows_call(_: usize, _: &mut impl Memory) -> bool {
    false
}
