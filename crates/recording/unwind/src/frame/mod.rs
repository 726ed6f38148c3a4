//! The state of a walk. It steps in one of three ways: by a compact rule, by the `full` row in the
//! tables, or without tables. The first and the last are each processor's own.

mod full;
mod handover;
mod registers;

#[cfg(target_arch = "x86_64")]
pub use registers::bit;
pub use registers::{Content, Registers, Row};

use crate::arch::Rule;
use crate::rule::Kind;
use crate::{Memory, Step, Tables};

/// Further above the stack pointer than this, a frame pointer is taken for data.
pub const MAX_GUESSED_FRAME_BYTES: usize = 1 << 20;
/// How many steps of one walk may do something other than pop a return address off the current
/// stack. Leaving an alternate stack needs one; so does each lap of a cycle in a corrupt stack.
const MAX_JUMPS: u8 = 16;

#[derive(Clone, Debug)]
pub struct Frame {
    pub registers: Registers,
    pub pc: usize,
    /// Whether `pc` is the next instruction to run, and not a return address.
    pub interrupted: bool,
    pub guessed: bool,
    /// Where `pc` was read from, or 0.
    pub slot: usize,
    jumps_left: u8,
}

impl Frame {
    #[inline]
    pub fn innermost(pc: usize, registers: Registers) -> Frame {
        Frame { registers, pc, interrupted: true, guessed: false, slot: 0, jumps_left: MAX_JUMPS }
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
        if self.is_planted_root(memory) {
            return Step::End;
        }
        let step = if rule.kind == Kind::COMPACT {
            self.step_compact(rule, memory)
        } else {
            core::hint::cold_path();
            match rule.kind {
                Kind::OUTERMOST => Some(Step::End),
                Kind::FULL => tables().and_then(|tables| self.step_full(&tables, memory)),
                _ => self.step_without_tables(rule, memory),
            }
        };
        step.unwrap_or(Step::Lost)
    }

    /// Returns to `pc`, which was read from `slot`, or changes nothing if that is no progress.
    /// Every step ends here, which is what bounds a walk.
    #[inline]
    pub fn move_to(&mut self, pc: usize, slot: Option<usize>, sp: usize) -> Option<()> {
        if !slot.is_some_and(|slot| (self.stack_pointer()..sp).contains(&slot)) {
            core::hint::cold_path();
            if (pc, sp) == (self.pc, self.stack_pointer()) {
                return None;
            }
            self.jumps_left = self.jumps_left.checked_sub(1)?;
        }
        (self.pc, self.slot) = (pc, slot.unwrap_or(0));
        self.interrupted = false;
        self.registers.leave_call(sp);
        Some(())
    }
}
