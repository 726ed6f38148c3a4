//! Steps by a whole row of the tables: signal frames, PLT stubs, realigned stacks, `longjmp`.

use gimli::{Register, UnwindExpression, X86_64};

use super::Frame;
use super::registers::{COUNT, Content, Row};
use crate::dwarf::{self, Cfa, Entry, Machine, Saved};
use crate::{Memory, Step, Tables};

/// A function may use this much below its stack pointer, and signals leave it alone.
const RED_ZONE_BYTES: usize = 128;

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
        let return_address = callee.recover(row.saved(X86_64::RA), cfa);
        let pc = return_address.load(callee.memory)?;
        // A signal can interrupt a call through a null pointer, and that call has a caller.
        if pc == 0 && !is_signal {
            return Some(Step::End);
        }
        let sp = match row.saved(X86_64::RSP) {
            Saved::Unchanged => cfa,
            saved => callee.recover(saved, cfa).load(callee.memory)?,
        };
        let slot = match return_address {
            Content::StoredAt(slot) => Some(slot),
            _ => None,
        };
        self.move_to(pc, slot, sp)?;
        self.interrupted = is_signal;

        let stale = !is_signal && callee.has_popped_rbp(&row, cfa);
        for register in (0..COUNT as u16).map(Register).filter(|&r| r != X86_64::RSP) {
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

    /// In a frame that realigns the stack, gcc locates saved registers relative to rbp, and leaves
    /// those rules in force after the epilogue has popped them all, rbp last. The sign is that rbp
    /// claims to be saved where it points, outside the frame.
    fn has_popped_rbp(&mut self, row: &Row, cfa: usize) -> bool {
        let Saved::AtExpression(expression) = row.saved(X86_64::RBP) else { return false };
        let own = self.frame.stack_pointer().saturating_sub(RED_ZONE_BYTES)..cfa;
        self.frame.interrupted
            && self.register(X86_64::RBP).is_some_and(|rbp| {
                !own.contains(&rbp) && self.evaluate(expression, Some(cfa)) == Some(rbp)
            })
    }

    fn evaluate(&mut self, code: UnwindExpression<usize>, cfa: Option<usize>) -> Option<usize> {
        dwarf::evaluate(self.entry.bytecode(code)?, cfa, self)
    }
}

impl<M: Memory> Machine for Callee<'_, M> {
    fn register(&mut self, register: Register) -> Option<usize> {
        match register {
            X86_64::RA => Some(self.frame.pc),
            general => self.frame.registers.get(general).load(self.memory),
        }
    }

    fn word(&mut self, address: usize) -> Option<usize> {
        self.memory.read(address)
    }
}
