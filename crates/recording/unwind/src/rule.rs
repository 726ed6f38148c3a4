//! The result of a table lookup, in a form that can be cached.

use crate::{Tables, arch};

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
    pub const UNKNOWN: Rule = Rule(arch::Rule::UNKNOWN);
    /// The stack ends here.
    pub const OUTERMOST: Rule = Rule(arch::Rule::OUTERMOST);

    /// The rule for a frame whose [`Cursor::address`](crate::Cursor::address) is `address`.
    /// It is [`Rule::UNKNOWN`] if the tables do not cover the address or do not parse.
    pub fn find(tables: &Tables, address: usize) -> Rule {
        Rule(arch::Rule::find(tables, address))
    }

    /// Whether this is [`Rule::UNKNOWN`].
    #[inline]
    pub fn is_unknown(self) -> bool {
        self == Rule::UNKNOWN
    }
}
