//! Steps out of code that has no tables: exactly where the code is a known stub, else by a guess.

use core::mem::offset_of;

use gimli::X86_64;

use super::capture::IN_CONTEXT;
use super::registers::{Content, Registers};
use super::{Frame, code};
use crate::{Memory, Step};

/// Further above the stack pointer than this, rbp is taken for data and not for a frame pointer.
const MAX_GUESSED_FRAME_BYTES: usize = 1 << 20;

impl Frame {
    #[inline(never)]
    pub(super) fn step_without_tables(&mut self, memory: &mut impl Memory) -> Option<Step> {
        if code::is_root(self.pc, memory) {
            return Some(Step::End);
        }
        if code::is_signal_return(self.pc, memory) {
            self.leave_signal_frame(memory)?;
        } else {
            self.guess_frameless(memory).or_else(|| self.guess_frame_pointer(memory))?;
            self.guessed = true;
        }
        Some(Step::Caller)
    }

    /// Once the handler has returned, the kernel's context is at the stack pointer.
    fn leave_signal_frame(&mut self, memory: &mut impl Memory) -> Option<()> {
        let gregs =
            self.stack_pointer().wrapping_add(offset_of!(libc::ucontext_t, uc_mcontext.gregs));
        let slot = |index| gregs.wrapping_add((index as usize).wrapping_mul(8));
        let pc = memory.read(slot(libc::REG_RIP))?;
        let sp = memory.read(slot(libc::REG_RSP))?;
        self.move_to(pc, Some(slot(libc::REG_RIP)), sp)?;
        self.interrupted = true;
        for (register, index) in IN_CONTEXT.into_iter().filter(|&(r, _)| r != X86_64::RSP) {
            self.registers.set(register, Content::StoredAt(slot(index)));
        }
        Some(())
    }

    /// A stub, a leaf, or either end of a function: nothing is pushed, or only an unchanged rbp.
    fn guess_frameless(&mut self, memory: &mut impl Memory) -> Option<()> {
        if !self.interrupted {
            return None;
        }
        let sp = self.stack_pointer();
        let pushed_rbp = Some(memory.read(sp)?) == self.registers.get(X86_64::RBP).load(memory);
        self.return_through(if pushed_rbp { sp.checked_add(8)? } else { sp }, memory)
    }

    fn guess_frame_pointer(&mut self, memory: &mut impl Memory) -> Option<()> {
        let rbp = self.registers.get(X86_64::RBP).load(memory)?;
        if rbp.checked_sub(self.stack_pointer())? > MAX_GUESSED_FRAME_BYTES || rbp % 8 != 0 {
            return None;
        }
        self.return_through(rbp.checked_add(8)?, memory)?;
        // Nothing says which other registers the function changed, or where it saved them.
        self.registers = Registers::new(self.stack_pointer());
        self.registers.set(X86_64::RBP, Content::StoredAt(rbp));
        Some(())
    }

    fn return_through(&mut self, slot: usize, memory: &mut impl Memory) -> Option<()> {
        let pc = memory.read(slot).filter(|&pc| code::follows_call(pc, memory))?;
        self.move_to(pc, Some(slot), slot.checked_add(8)?)
    }
}
