//! Passing a walk to a walker of generated code, and taking it back.

use gimli::X86_64;

use super::Frame;
use super::registers::{Content, Registers};
use crate::{Handover, Memory};

impl Frame {
    pub fn hand_over(&self, memory: &mut impl Memory) -> Option<Handover> {
        let [fp, rax, r13] = [X86_64::RBP, X86_64::RAX, X86_64::R13]
            .map(|register| self.registers.get(register).load(memory).unwrap_or(0));
        let (pc, sp) = (self.pc, self.stack_pointer());
        Some(Handover { pc, sp, fp, extra: [rax, r13], is_interrupted: self.interrupted })
    }

    pub fn take_back(&mut self, frame: &Handover, is_guessed: bool) {
        self.registers = Registers::new(frame.sp);
        self.registers.set(X86_64::RBP, Content::Value(frame.fp));
        (self.pc, self.interrupted) = (frame.pc, frame.is_interrupted);
        self.guessed |= is_guessed;
    }
}
