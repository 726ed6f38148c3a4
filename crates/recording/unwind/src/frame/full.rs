//! Steps by a whole row of the tables: signal frames, PLT stubs, realigned stacks, SVE, `longjmp`.

use gimli::{Register, UnwindExpression};

use super::{Content, Frame, Row};
use crate::arch::{self, COUNT, FP, PC, RA, SP};
use crate::dwarf::{self, Cfa, Entry, Machine, Saved};
use crate::{Memory, Step, Tables};

impl Frame {
    // Out of line, to keep its stack frame out of the caller's loop.
    #[inline(never)]
    pub(super) fn step_full(&mut self, tables: &Tables, memory: &mut impl Memory) -> Option<Step> {
        let entry = Entry::find(tables, self.address())?;
        let row = Row::at(&entry, self.address())?;
        let is_signal = entry.fde.is_signal_trampoline();

        let frame = self.clone();
        let mut callee = Callee { frame: &frame, entry: &entry, memory };
        let cfa = callee.cfa(row.cfa)?;
        let return_address = match row.saved(RA) {
            Saved::Unchanged => frame.registers.get(RA),
            saved => callee.recover(saved, cfa),
        };
        let pc = arch::plain(return_address.load(callee.memory)?);
        // A signal can interrupt a call through a null pointer, and that call has a caller.
        if pc == 0 && !is_signal {
            return Some(Step::End);
        }
        let sp = match row.saved(SP) {
            Saved::Unchanged => cfa,
            saved => callee.recover(saved, cfa).load(callee.memory)?,
        };
        self.move_to(pc, return_address.slot(), sp)?;
        self.interrupted = is_signal;

        let stale =
            !is_signal && frame.has_stale_rules(cfa, || callee.computed_frame_pointer(&row, cfa));
        for register in (0..COUNT as u16).map(Register).filter(|&r| r != SP && r != RA) {
            match row.saved(register) {
                Saved::Unchanged => {}
                Saved::AtExpression(_) if stale => {}
                saved => self.registers.set(register, callee.recover(saved, cfa)),
            }
        }
        Some(Step::Caller)
    }
}

/// The frame being left, which the row's rules refer to.
struct Callee<'a, M> {
    frame: &'a Frame,
    entry: &'a Entry<'a>,
    memory: &'a mut M,
}

impl<M: Memory> Callee<'_, M> {
    fn cfa(&mut self, cfa: Cfa) -> Option<usize> {
        match cfa.expression {
            Some(expression) => self.evaluate(expression, None),
            None => Some(self.register(cfa.register?)?.wrapping_add(cfa.offset as usize)),
        }
    }

    fn recover(&mut self, saved: Saved, cfa: usize) -> Content {
        match saved {
            Saved::Unchanged | Saved::Undefined => Content::Unknown,
            Saved::AtOffset(offset) => Content::StoredAt(cfa.wrapping_add(offset as usize)),
            Saved::IsOffset(offset) => Content::Value(cfa.wrapping_add(offset as usize)),
            Saved::InRegister(register) => self.frame.registers.get(register),
            Saved::AtExpression(expression) => {
                self.evaluate(expression, Some(cfa)).map_or(Content::Unknown, Content::StoredAt)
            }
            Saved::IsExpression(expression) => {
                self.evaluate(expression, Some(cfa)).map_or(Content::Unknown, Content::Value)
            }
        }
    }

    /// The frame pointer's value, and where an expression says that it is saved.
    fn computed_frame_pointer(&mut self, row: &Row, cfa: usize) -> Option<(usize, usize)> {
        let Saved::AtExpression(expression) = row.saved(FP) else { return None };
        self.register(FP).zip(self.evaluate(expression, Some(cfa)))
    }

    fn evaluate(&mut self, code: UnwindExpression<usize>, cfa: Option<usize>) -> Option<usize> {
        dwarf::evaluate(self.entry.bytecode(code)?, cfa, self)
    }
}

impl<M: Memory> Machine for Callee<'_, M> {
    fn register(&mut self, register: Register) -> Option<usize> {
        match register {
            PC => Some(self.frame.pc),
            other => arch::special_register(other)
                .or_else(|| self.frame.registers.get(other).load(self.memory)),
        }
    }

    fn word(&mut self, address: usize) -> Option<usize> {
        self.memory.read(address)
    }
}
