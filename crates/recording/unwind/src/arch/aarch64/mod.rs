//! What is particular to aarch64. A call leaves its return address in x30, where a leaf keeps it and
//! from where other functions save it, signed or not, anywhere in their frames.

mod capture;
mod code;
mod inference;
mod rule;
mod without_tables;

use core::arch::asm;

use gimli::{AArch64, Register, Vendor};

pub use code::follows_call;
pub use rule::Rule;

use crate::Memory;
use crate::frame::Frame;

/// The tables have an instruction of their own for signed return addresses.
pub const VENDOR: Vendor = Vendor::AArch64;
/// x0 to x30 and sp are DWARF registers 0 to 31.
pub const COUNT: usize = 32;
pub const SP: Register = AArch64::SP;
pub const FP: Register = AArch64::X29;
pub const RA: Register = AArch64::X30;
pub const PC: Register = AArch64::PC;
/// Those of [`Handover::extra`](crate::Handover::extra), for which no walker has a use here.
pub const EXTRA: [Register; 2] = [AArch64::X0; 2];
/// The bits of x19 to x28.
const OTHER_CALLEE_SAVED: u32 = 0x3ff << 19;
pub const SURVIVES_CALL: u32 = OTHER_CALLEE_SAVED | 1 << FP.0 | 1 << SP.0;

/// A return address without the signature of pointer authentication.
#[inline]
pub fn plain(mut address: usize) -> usize {
    // SAFETY: this is `xpaclri`, which changes only x30, and does nothing on older processors.
    unsafe { asm!("hint 7", inout("x30") address, options(pure, nomem, nostack, preserves_flags)) };
    address
}

/// The size of a frame with SVE vectors depends on their length, which DWARF counts in words.
pub fn special_register(register: Register) -> Option<usize> {
    const HAS_SVE: u64 = 1 << 22;
    // SAFETY: the first only reads what the kernel told the process. The second is `cntd x0`.
    unsafe {
        (register == AArch64::VG && libc::getauxval(libc::AT_HWCAP) & HAS_SVE != 0).then(|| {
            let words;
            asm!(".inst 0x04e0e3e0", out("x0") words, options(nomem, nostack, preserves_flags));
            words
        })
    }
}

impl Frame {
    /// `makecontext` plants the start of a function as the return address, with no frame pointer. The
    /// tables of whatever precedes that function would lead astray.
    #[inline]
    pub fn is_planted_root(&self, memory: &mut impl Memory) -> bool {
        !self.interrupted
            && self.registers.get(FP).load(memory) == Some(0)
            && !follows_call(self.pc, memory)
    }

    /// The tables are right at every instruction here.
    pub fn has_stale_rules(&self, _: usize, _: impl FnOnce() -> Option<(usize, usize)>) -> bool {
        false
    }
}

/// Whether a frame's address is known to be that of a call, which has spent x30: it is then the last
/// byte of an instruction. Tables that still have the return address there are empty, as those of
/// LLVM's OpenMP are where it calls a region's body.
pub fn is_after_call(address: usize) -> bool {
    !address.is_multiple_of(4)
}
