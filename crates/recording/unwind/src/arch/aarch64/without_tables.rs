//! Steps out of code that has no tables: by an inferred rule, or exactly where the code is a known
//! stub, or else by a guess.

use core::mem::offset_of;

use gimli::Register;

use super::{FP, RA, Rule, code, plain};
use crate::frame::{Content, Frame, MAX_GUESSED_FRAME_BYTES, Registers};
use crate::rule::Kind;
use crate::{Memory, Step};

impl Frame {
    #[inline(never)]
    pub fn step_without_tables(&mut self, rule: Rule, memory: &mut impl Memory) -> Option<Step> {
        if rule.kind == Kind::INFERRED
            && let Some((_, pc, _)) = self.caller_by(rule, memory)
            && (code::follows_call(pc, memory) || code::is_signal_return(pc, memory))
        {
            return self.step_compact(rule, memory);
        }
        if code::is_signal_return(self.pc, memory) {
            self.leave_signal_frame(memory)?;
        } else if !self.interrupted && self.registers.get(FP).load(memory) == Some(0) {
            // The loader's first code, which runs the libraries' constructors, has no other mark.
            return Some(Step::End);
        } else {
            self.guess_leaf(memory).or_else(|| self.guess_frame_pointer(memory))?;
            self.guessed = true;
        }
        Some(Step::Caller)
    }

    /// Once the handler has returned, the signal's information and then its context are at sp.
    fn leave_signal_frame(&mut self, memory: &mut impl Memory) -> Option<()> {
        const GENERAL: usize =
            size_of::<libc::siginfo_t>() + offset_of!(libc::ucontext_t, uc_mcontext.regs);
        let general = self.stack_pointer().wrapping_add(GENERAL);
        let slot = |number: u16| general.wrapping_add(usize::from(number) << 3);
        let (sp, pc) = (memory.read(slot(31))?, memory.read(slot(32))?);
        self.move_to(pc, Some(slot(32)), sp)?;
        self.interrupted = true;
        for number in 0..=RA.0 {
            self.registers.set(Register(number), Content::StoredAt(slot(number)));
        }
        Some(())
    }

    /// x30 is the return address, unless the function has saved that and made calls of its own.
    fn guess_leaf(&mut self, memory: &mut impl Memory) -> Option<()> {
        let has_frame = self.registers.get(FP).load(memory) == Some(self.stack_pointer());
        let pc = plain(self.registers.get(RA).load(memory)?);
        // After its own call has returned, x30 points just before the present instruction.
        let is_own = has_frame && self.pc.abs_diff(pc) < 4096;
        (!is_own && code::follows_call(pc, memory)).then_some(())?;
        self.move_to(pc, None, self.stack_pointer())
    }

    /// The record of a frame may lie anywhere in it, so the caller's sp is not known. GCC puts the
    /// record at sp, and the tables of Clang's code do not need sp.
    fn guess_frame_pointer(&mut self, memory: &mut impl Memory) -> Option<()> {
        let is_near = |low: usize, high: usize| {
            high.is_multiple_of(8) && high.wrapping_sub(low) <= MAX_GUESSED_FRAME_BYTES
        };
        let record = self.registers.get(FP).load(memory)?;
        is_near(self.stack_pointer(), record).then_some(())?;
        let (slot, end) = (record.checked_add(8)?, record.checked_add(16)?);
        let (outer, pc) = (memory.read(record)?, plain(memory.read(slot)?));
        code::follows_call(pc, memory).then_some(())?;
        self.move_to(pc, Some(slot), if is_near(end, outer) { outer } else { end })?;
        self.registers = Registers::new(self.stack_pointer());
        self.registers.set(FP, Content::StoredAt(record));
        Some(())
    }
}
