//! Packs the usual row of the tables into 16 bytes.

use gimli::X86_64;

use super::registers::{self, CALLEE_SAVED, Row};
use crate::Tables;
use crate::dwarf::{Entry, Saved};

/// An integer and not an enum, so that every bit pattern is a valid [`Rule`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Kind(u16);

impl Kind {
    pub const UNKNOWN: Kind = Kind(0);
    pub const OUTERMOST: Kind = Kind(1);
    /// The other fields of the rule describe the step.
    pub const COMPACT: Kind = Kind(2);
    /// The row does not fit, and is read from the tables at each step.
    pub const FULL: Kind = Kind(3);
}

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
    pub(super) kind: Kind,
    pub(super) cfa_register: u16,
    pub(super) cfa_offset: i32,
    pub(super) slots: [u8; 6],
    /// The bits of the registers that have a slot.
    pub(super) saved: u16,
}

impl Rule {
    pub const UNKNOWN: Rule = Rule::of(Kind::UNKNOWN);
    pub const OUTERMOST: Rule = Rule::of(Kind::OUTERMOST);

    const fn of(kind: Kind) -> Rule {
        Rule { kind, cfa_register: 0, cfa_offset: 0, slots: [0; 6], saved: 0 }
    }

    pub fn find(tables: &Tables, address: usize) -> Rule {
        let Some(entry) = Entry::find(tables, address) else { return Rule::UNKNOWN };
        if entry.fde.cie().return_address_register() != X86_64::RA {
            return Rule::UNKNOWN;
        }
        let Some(row) = Row::at(&entry, address) else { return Rule::UNKNOWN };
        if row.saved(X86_64::RA) == Saved::Undefined {
            return Rule::OUTERMOST;
        }
        let compact = Rule::compact(&row).filter(|_| !entry.fde.is_signal_trampoline());
        compact.unwrap_or(Rule::of(Kind::FULL))
    }

    /// Rules for caller-saved registers are dropped: across a call, no CFA can rest on one.
    fn compact(row: &Row) -> Option<Rule> {
        if row.cfa.expression.is_some()
            || row.saved(X86_64::RA) != Saved::AtOffset(-8)
            || row.saved(X86_64::RSP) != Saved::Unchanged
        {
            return None;
        }
        let mut rule = Rule {
            cfa_register: row.cfa.register?.0,
            cfa_offset: row.cfa.offset.try_into().ok()?,
            ..Rule::of(Kind::COMPACT)
        };
        for (register, slot) in CALLEE_SAVED.into_iter().zip(&mut rule.slots) {
            match row.saved(register) {
                Saved::Unchanged => {}
                Saved::AtOffset(offset @ ..0) if offset % 8 == 0 => {
                    *slot = (offset.unsigned_abs() / 8).try_into().ok()?;
                    rule.saved |= registers::bit(register);
                }
                _ => return None,
            }
        }
        Some(rule)
    }
}
