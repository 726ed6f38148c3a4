//! Steps out of code that has no tables: by an inferred rule, or exactly where the code is a known
//! stub, or else by a guess.

use core::mem::offset_of;

use gimli::{Register, X86_64};

use super::capture::IN_CONTEXT;
use super::rule::{AT_FRAME_POINTER, LOST, Rule};
use super::{CALLEE_SAVED, code};
use crate::frame::{Content, Frame, MAX_GUESSED_FRAME_BYTES, Registers};
use crate::rule::Kind;
use crate::{Memory, Step};

impl Frame {
    #[inline(never)]
    pub fn step_without_tables(&mut self, rule: Rule, memory: &mut impl Memory) -> Option<Step> {
        if matches!(rule.kind, Kind::INFERRED | Kind::INFERRED_LOAD)
            && self.step_inferred(rule, memory).is_some()
        {
            return Some(Step::Caller);
        }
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

    fn step_inferred(&mut self, rule: Rule, memory: &mut impl Memory) -> Option<()> {
        let base = self.registers.get(Register(rule.cfa_register.into())).load(memory)?;
        let sum = base.wrapping_add_signed(rule.cfa_offset as isize);
        let cfa = match rule.kind {
            Kind::INFERRED => sum,
            _ => memory.read(sum)?.checked_add(rule.after_load.into())?,
        };
        let slot = cfa.checked_sub(8).filter(|&slot| slot >= self.stack_pointer())?;
        let pc = memory.read(slot)?;
        let is_return = code::follows_call(pc, memory)
            || code::is_signal_return(pc, memory)
            || code::is_root(pc, memory);
        let rbp = self.registers.get(X86_64::RBP).load(memory);
        self.move_to(is_return.then_some(pc)?, Some(slot), cfa)?;
        self.note_saved(cfa, rule);
        for (register, slot) in CALLEE_SAVED.into_iter().zip(rule.slots) {
            match (slot, rbp) {
                (AT_FRAME_POINTER, Some(rbp)) => {
                    self.registers.set(register, Content::StoredAt(rbp))
                }
                (AT_FRAME_POINTER | LOST, _) => self.registers.set(register, Content::Unknown),
                _ => {}
            }
        }
        Some(())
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
