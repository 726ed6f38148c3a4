//! The result of a table lookup, in a form that can be cached.

use core::ops::Range;

use crate::dwarf::{Entry, Saved};
use crate::frame::Row;
use crate::{Cursor, Memory, Tables, arch};

/// An integer and not an enum, so that every bit pattern is a valid [`Rule`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Kind(u8);

impl Kind {
    pub const UNKNOWN: Kind = Kind(0);
    pub const OUTERMOST: Kind = Kind(1);
    /// The other fields of the rule describe the step.
    pub const COMPACT: Kind = Kind(2);
    /// The row does not fit, and is read from the tables at each step.
    pub const FULL: Kind = Kind(3);
    /// Like a compact one, but from the instructions.
    pub const INFERRED: Kind = Kind(4);
    /// The same, but the CFA is `*(cfa_register + cfa_offset) + after_load`.
    #[cfg(target_arch = "x86_64")]
    pub const INFERRED_LOAD: Kind = Kind(5);
}

/// How to get from a frame to its caller.
///
/// A rule is 16 bytes without padding or pointers, and every bit pattern is a valid one, so a cache
/// may keep it as two `u64`. All zeros is [`Rule::UNKNOWN`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Rule(pub(crate) arch::Rule);

const _: () = assert!(size_of::<Rule>() == 16);

impl Rule {
    /// There is no unwind information.
    pub const UNKNOWN: Rule = Rule(arch::Rule::of(Kind::UNKNOWN));
    /// The stack ends here.
    pub const OUTERMOST: Rule = Rule(arch::Rule::of(Kind::OUTERMOST));

    /// The rule for a frame whose [`Cursor::address`](crate::Cursor::address) is `address`.
    /// It is [`Rule::UNKNOWN`] if the tables do not cover the address or do not parse.
    pub fn find(tables: &Tables, address: usize) -> Rule {
        let Some(entry) = Entry::find(tables, address) else { return Rule::UNKNOWN };
        if entry.fde.cie().return_address_register() != arch::RA {
            return Rule::UNKNOWN;
        }
        let Some(row) = Row::at(&entry, address) else { return Rule::UNKNOWN };
        match row.saved(arch::RA) {
            Saved::Undefined => Rule::OUTERMOST,
            _ if entry.fde.is_signal_trampoline() => Rule(arch::Rule::SIGNAL_RETURN),
            Saved::Unchanged if arch::is_after_call(address) => Rule::UNKNOWN,
            _ => Rule(arch::Rule::compact(&row).unwrap_or(arch::Rule::of(Kind::FULL))),
        }
    }

    /// The rule for a frame that no tables cover, from the instructions between it and a return.
    /// Only those in `module` are followed, and they must never change. It holds for every frame
    /// with the same address.
    pub fn infer(frame: &Cursor, module: Range<usize>, memory: &mut impl Memory) -> Rule {
        let frame = frame.hand_over(memory);
        Rule(arch::Rule::infer(frame.pc, !frame.is_interrupted, module, memory))
    }

    /// Whether this is [`Rule::UNKNOWN`].
    #[inline]
    pub fn is_unknown(self) -> bool {
        self == Rule::UNKNOWN
    }
}
