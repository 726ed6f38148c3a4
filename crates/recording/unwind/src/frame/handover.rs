//! Passing a walk to a walker of generated code, and taking it back.

use super::{Content, Frame, Registers};
use crate::arch::{EXTRA, FP};
use crate::{Handover, Memory};

impl Frame {
    pub fn hand_over(&self, memory: &mut impl Memory) -> Handover {
        let mut value = |register| self.registers.get(register).load(memory).unwrap_or(0);
        let (pc, sp, fp) = (self.pc, self.stack_pointer(), value(FP));
        Handover { pc, sp, fp, extra: EXTRA.map(value), is_interrupted: self.interrupted }
    }

    pub fn take_back(&mut self, frame: &Handover, is_guessed: bool) {
        self.registers = Registers::new(frame.sp);
        self.registers.set(FP, Content::Value(frame.fp));
        (self.pc, self.slot, self.interrupted) = (frame.pc, 0, frame.is_interrupted);
        self.guessed |= is_guessed;
    }
}
