//! Recognises the few pieces of machine code that matter where there are no tables.

use crate::Memory;

/// The instruction at an address. The word that is read never crosses a page.
pub fn instruction(address: usize, memory: &mut impl Memory) -> Option<u32> {
    let word = memory.read(address & !7).filter(|_| address.is_multiple_of(4))?;
    Some(if address & 4 == 0 { word as u32 } else { (word >> 32) as u32 })
}

/// `bl`, `blr`, or one of the forms of that which authenticate the target.
pub fn is_call(instruction: u32) -> bool {
    instruction >> 26 == 0b10_0101
        || instruction & 0xffff_fc1f == 0xd63f_0000
        || instruction & 0xfeff_f800 == 0xd63f_0800
}

pub fn follows_call(address: usize, memory: &mut impl Memory) -> bool {
    instruction(address.wrapping_sub(4), memory).is_some_and(is_call)
}

/// Whether `pc` starts the stub through which a signal handler returns.
pub fn is_signal_return(pc: usize, memory: &mut impl Memory) -> bool {
    // mov x8, SYS_rt_sigreturn; svc 0
    instruction(pc, memory) == Some(0xd280_1168)
        && instruction(pc.wrapping_add(4), memory) == Some(0xd400_0001)
}
