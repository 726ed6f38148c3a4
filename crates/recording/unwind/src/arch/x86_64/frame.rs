//! The state of a walk, and the step that nearly every frame takes.

use gimli::{Register, X86_64};

use super::registers::Registers;
use super::rule::{Kind, Rule};
use crate::{Memory, Step, Tables};

/// How many steps of one walk may do something other than pop a return address off the current
/// stack. Leaving an alternate stack needs one; so does each lap of a cycle in a corrupt stack.
const MAX_JUMPS: u8 = 16;

#[derive(Clone, Debug)]
pub struct Frame {
    pub(super) registers: Registers,
    pub(super) pc: usize,
    /// Whether `pc` is the next instruction to run, and not a return address.
    pub(super) interrupted: bool,
    pub(super) guessed: bool,
    jumps_left: u8,
}

impl Frame {
    #[inline]
    pub(super) fn innermost(pc: usize, registers: Registers) -> Frame {
        Frame { registers, pc, interrupted: true, guessed: false, jumps_left: MAX_JUMPS }
    }

    #[inline]
    pub fn address(&self) -> usize {
        // A call that never returns can be the last instruction of its function.
        self.pc.wrapping_sub(usize::from(!self.interrupted))
    }

    #[inline]
    pub fn stack_pointer(&self) -> usize {
        self.registers.stack_pointer()
    }

    #[inline]
    pub fn guessed(&self) -> bool {
        self.guessed
    }

    #[inline]
    pub fn step(
        &mut self,
        rule: Rule,
        tables: impl FnOnce() -> Option<Tables>,
        memory: &mut impl Memory,
    ) -> Step {
        let step = if rule.kind == Kind::COMPACT {
            self.step_compact(rule, memory)
        } else {
            core::hint::cold_path();
            match rule.kind {
                Kind::OUTERMOST => Some(Step::End),
                Kind::FULL => tables().and_then(|tables| self.step_full(&tables, memory)),
                _ => self.step_without_tables(memory),
            }
        };
        step.unwrap_or(Step::Lost)
    }

    #[inline]
    fn step_compact(&mut self, rule: Rule, memory: &mut impl Memory) -> Option<Step> {
        let base = match Register(rule.cfa_register) {
            X86_64::RSP => self.stack_pointer(),
            other => self.registers.get(other).load(memory)?,
        };
        let cfa = base.wrapping_add_signed(rule.cfa_offset as isize);
        let slot = cfa.checked_sub(8)?;
        let pc = memory.read(slot)?;
        if pc == 0 {
            return Some(Step::End);
        }
        self.move_to(pc, Some(slot), cfa)?;
        self.registers.note_saved(cfa, rule.slots, rule.saved);
        Some(Step::Caller)
    }

    /// Returns to `pc`, which was read from `slot`, or changes nothing if that is no progress.
    /// Every step ends here, which is what bounds a walk.
    #[inline]
    pub(super) fn move_to(&mut self, pc: usize, slot: Option<usize>, sp: usize) -> Option<()> {
        if !slot.is_some_and(|slot| (self.stack_pointer()..sp).contains(&slot)) {
            core::hint::cold_path();
            if (pc, sp) == (self.pc, self.stack_pointer()) {
                return None;
            }
            self.jumps_left = self.jumps_left.checked_sub(1)?;
        }
        self.pc = pc;
        self.interrupted = false;
        self.registers.leave_call(sp);
        Some(())
    }
}
