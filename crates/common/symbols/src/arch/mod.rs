//! All that depends on the processor. It goes by the file, so either kind is read on any machine.

mod aarch64;
mod x86_64;

use std::ops::Range;

use object::elf::{self, Machine, RelocationType};

use crate::code::{Arithmetic, Flow};

/// Gives the word at an address of the module.
pub(crate) type Data<'a> = &'a dyn Fn(u64) -> Option<u64>;

/// How a stub of the procedure linkage table finds its function.
pub(crate) enum Lead {
    Slot { address: u64 },
    Relocation { index: usize },
}

/// Each function takes some code and, if it needs that, the address of its start.
pub(crate) trait Processor: Sync {
    /// Each instruction's flow, and the address after it.
    fn flows(&self, code: &[u8], address: u64) -> Vec<(Flow, u64)>;

    /// That of each instruction that has any.
    fn arithmetic(&self, code: &[u8]) -> Vec<Arithmetic>;

    /// The target of a direct call whose last byte is the last of `code`, and lies at `address`.
    fn call_before(&self, code: &[u8], address: u64) -> Option<u64>;

    /// A program's entry passes `main` to libc, as the first argument of its first call.
    fn main_from(&self, entry: &[u8], address: u64, word_at: Data) -> Option<u64>;

    /// Those of one section of a procedure linkage table.
    fn stubs(&self, code: &[u8], address: u64) -> Vec<(Range<u64>, Lead)>;

    /// The relocations that fill a slot: for a call, for an address, and by asking a resolver.
    fn slot_relocations(&self) -> [RelocationType; 3];
}

pub(crate) fn processor(machine: Machine) -> Option<&'static dyn Processor> {
    match machine {
        elf::EM_X86_64 => Some(&x86_64::X86_64),
        elf::EM_AARCH64 => Some(&aarch64::Aarch64),
        _ => None,
    }
}

/// Of the machine that this runs on.
#[cfg(target_arch = "x86_64")]
pub fn widest_vector_bits() -> u32 {
    match () {
        () if is_x86_feature_detected!("avx512f") => 512,
        () if is_x86_feature_detected!("avx") => 256,
        () => 128,
    }
}

/// Of the machine that this runs on.
#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code)]
pub fn widest_vector_bits() -> u32 {
    const PR_SVE_GET_VL: i32 = 51;
    // SAFETY: the call only answers, or fails on a processor without SVE.
    let answer = unsafe { libc::prctl(PR_SVE_GET_VL, 0, 0, 0, 0) };
    u16::try_from(answer & !0x7fff_0000).map_or(128, |bytes| 8 * u32::from(bytes))
}
