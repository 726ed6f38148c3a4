//! Packs the usual row of the tables into 16 bytes, and steps by it.

use gimli::Register;

use super::{FP, RA, SP, plain};
use crate::dwarf::Saved;
use crate::frame::{Content, Frame, Row};
use crate::rule::Kind;
use crate::{Memory, Step};

/// For [`Kind::COMPACT`] and [`Kind::INFERRED`]:
///
/// ```text
/// CFA            = cfa_register + cfa_offset
/// sp             = CFA
/// return address = *(CFA + return_offset), or x30 if that is 0
/// x29            = *(CFA + frame_offset), or unchanged if that is 0
/// ```
///
/// Compilers rest a CFA on no other register across a call, so x19 to x28 are not recovered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Rule {
    pub kind: Kind,
    pub(super) cfa_register: u8,
    /// A bit for each of x19 to x28 that the function has changed.
    pub(super) changed: u16,
    pub(super) cfa_offset: i32,
    pub(super) return_offset: i32,
    pub(super) frame_offset: i32,
}

impl Rule {
    /// The kernel's tables for its stub leave the interrupted function out, so the stub is recognised
    /// by its code.
    pub const SIGNAL_RETURN: Rule = Rule::of(Kind::UNKNOWN);

    pub const fn of(kind: Kind) -> Rule {
        Rule { kind, cfa_register: 0, changed: 0, cfa_offset: 0, return_offset: 0, frame_offset: 0 }
    }

    pub fn compact(row: &Row) -> Option<Rule> {
        if row.cfa.expression.is_some() || row.saved(SP) != Saved::Unchanged {
            return None;
        }
        // The loader's lazy binding leaves out what the PLT has pushed, and so has x30 above its CFA.
        let missing = match row.saved(RA) {
            Saved::AtOffset(8) => 16,
            _ => 0,
        };
        let offset = |register| match row.saved(register) {
            Saved::Unchanged => Some(0),
            Saved::AtOffset(offset) if offset < missing => {
                offset.checked_sub(missing)?.try_into().ok()
            }
            _ => None,
        };
        let is_changed = |number| row.saved(Register(number)) != Saved::Unchanged;
        Some(Rule {
            kind: Kind::COMPACT,
            cfa_register: row.cfa.register?.0.try_into().ok()?,
            changed: (19..29).rev().fold(0, |bits, it| bits << 1 | u16::from(is_changed(it))),
            cfa_offset: row.cfa.offset.checked_add(missing)?.try_into().ok()?,
            return_offset: offset(RA)?,
            frame_offset: offset(FP)?,
        })
    }
}

impl Frame {
    /// The CFA, and the return address with where it was.
    #[inline]
    pub(super) fn caller_by(
        &self,
        rule: Rule,
        memory: &mut impl Memory,
    ) -> Option<(usize, usize, Content)> {
        let base = self.registers.get(Register(rule.cfa_register.into())).load(memory)?;
        let cfa = base.wrapping_add_signed(rule.cfa_offset as isize);
        let place = match rule.return_offset {
            0 => self.registers.get(RA),
            offset => Content::StoredAt(cfa.wrapping_add_signed(offset as isize)),
        };
        Some((cfa, plain(place.load(memory)?), place))
    }

    #[inline]
    pub fn step_compact(&mut self, rule: Rule, memory: &mut impl Memory) -> Option<Step> {
        let (cfa, pc, place) = self.caller_by(rule, memory)?;
        if pc == 0 {
            return Some(Step::End);
        }
        self.move_to(pc, place.slot(), cfa)?;
        self.registers.forget(u32::from(rule.changed & 0x3ff) << 19);
        if rule.frame_offset != 0 {
            let slot = cfa.wrapping_add_signed(rule.frame_offset as isize);
            self.registers.set(FP, Content::StoredAt(slot));
        }
        Some(Step::Caller)
    }
}
