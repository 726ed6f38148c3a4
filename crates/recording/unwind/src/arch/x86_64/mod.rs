//! What is particular to x86-64. Where there are no tables, `inference` may find a rule.

mod capture;
mod code;
mod inference;
mod rule;
mod symbolic;
mod without_tables;

use gimli::{Register, Vendor, X86_64};

pub use code::follows_call;
pub use rule::Rule;

use crate::Memory;
use crate::frame::Frame;

pub const VENDOR: Vendor = Vendor::Default;
/// The general registers are DWARF registers 0 to 15.
pub const COUNT: usize = 16;
pub const SP: Register = X86_64::RSP;
pub const FP: Register = X86_64::RBP;
pub const RA: Register = X86_64::RA;
pub const PC: Register = X86_64::RA;
/// Those of [`Handover::extra`](crate::Handover::extra).
pub const EXTRA: [Register; 2] = [X86_64::RAX, X86_64::R13];
const CALLEE_SAVED: [Register; 6] =
    [X86_64::RBX, X86_64::RBP, X86_64::R12, X86_64::R13, X86_64::R14, X86_64::R15];
/// The bits of [`CALLEE_SAVED`] and of rsp.
pub const SURVIVES_CALL: u32 = 0b1111_0000_1100_1000;

/// Return addresses carry no signature here.
#[inline]
pub fn plain(address: usize) -> usize {
    address
}

/// The tables refer to none.
pub fn special_register(_: Register) -> Option<usize> {
    None
}

impl Frame {
    /// No tables cover the roots that glibc plants, so the step without them finds those.
    #[inline]
    pub fn is_planted_root(&self, _: &mut impl Memory) -> bool {
        false
    }

    /// In a frame that realigns the stack, gcc locates saved registers relative to rbp, and leaves
    /// those rules in force after the epilogue has popped them all, rbp last. The sign is that rbp
    /// claims to be saved where it points, outside the frame. `rbp` gives its value and that place.
    pub fn has_stale_rules(
        &self,
        cfa: usize,
        rbp: impl FnOnce() -> Option<(usize, usize)>,
    ) -> bool {
        /// A function may use this much below its stack pointer, and signals leave it alone.
        const RED_ZONE_BYTES: usize = 128;
        let own = self.stack_pointer().saturating_sub(RED_ZONE_BYTES)..cfa;
        self.interrupted && rbp().is_some_and(|(rbp, slot)| !own.contains(&rbp) && slot == rbp)
    }
}

/// Whether a frame's address is known to be that of a call. Instructions have any length, so it is not.
pub fn is_after_call(_address: usize) -> bool {
    false
}
