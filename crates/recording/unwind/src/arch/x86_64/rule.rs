//! Packs the usual row of the tables into 16 bytes, and steps by it.

use gimli::{Register, X86_64};

use super::CALLEE_SAVED;
use crate::dwarf::Saved;
use crate::frame::{Frame, Row, bit};
use crate::rule::Kind;
use crate::{Memory, Step};

/// In an inferred rule, the slot of a register that cannot be recovered.
pub const LOST: u8 = u8::MAX;
/// Likewise one that lies where rbp points, in a frame that was realigned before it was saved.
pub const AT_FRAME_POINTER: u8 = LOST - 1;

/// For [`Kind::COMPACT`]:
///
/// ```text
/// CFA             = cfa_register + cfa_offset
/// rsp             = CFA
/// return address  = *(CFA - 8)
/// CALLEE_SAVED[i] = *(CFA - 8 * slots[i]), or unchanged if slots[i] is 0
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Rule {
    pub kind: Kind,
    pub(super) cfa_register: u8,
    pub(super) after_load: u16,
    pub(super) cfa_offset: i32,
    pub(super) slots: [u8; 6],
    /// The bits of the registers that have a slot.
    pub(super) saved: u16,
}

impl Rule {
    /// glibc's tables describe its stub in full.
    pub const SIGNAL_RETURN: Rule = Rule::of(Kind::FULL);

    pub const fn of(kind: Kind) -> Rule {
        Rule { kind, cfa_register: 0, after_load: 0, cfa_offset: 0, slots: [0; 6], saved: 0 }
    }

    /// Rules for caller-saved registers are dropped: across a call, no CFA can rest on one.
    pub fn compact(row: &Row) -> Option<Rule> {
        if row.cfa.expression.is_some()
            || row.saved(X86_64::RA) != Saved::AtOffset(-8)
            || row.saved(X86_64::RSP) != Saved::Unchanged
        {
            return None;
        }
        let mut rule = Rule {
            cfa_register: row.cfa.register?.0.try_into().ok()?,
            cfa_offset: row.cfa.offset.try_into().ok()?,
            ..Rule::of(Kind::COMPACT)
        };
        for (register, slot) in CALLEE_SAVED.into_iter().zip(&mut rule.slots) {
            match row.saved(register) {
                Saved::Unchanged => {}
                Saved::AtOffset(offset @ ..0) if offset % 8 == 0 => {
                    *slot = (offset.unsigned_abs() / 8).try_into().ok()?;
                    rule.saved |= bit(register) as u16;
                }
                _ => return None,
            }
        }
        Some(rule)
    }
}

impl Frame {
    #[inline]
    pub fn step_compact(&mut self, rule: Rule, memory: &mut impl Memory) -> Option<Step> {
        let base = match Register(rule.cfa_register.into()) {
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
        self.note_saved(cfa, rule);
        Some(Step::Caller)
    }

    #[inline]
    pub(super) fn note_saved(&mut self, cfa: usize, rule: Rule) {
        self.registers.note_saved(cfa, CALLEE_SAVED.into_iter().zip(rule.slots), rule.saved.into());
    }
}
