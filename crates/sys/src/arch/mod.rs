//! All code that is tied to a processor.

#[cfg(not(target_arch = "x86_64"))]
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
mod x86_64_exports;

#[cfg(not(target_arch = "x86_64"))]
pub use portable::*;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

/// Where a hook or wrapper was called from.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Caller {
    /// The caller's stack pointer at the call.
    pub stack_pointer: usize,
    /// 0 where it cannot be had.
    pub return_address: usize,
}

/// It travels in a floating-point register, which leaves all other arguments where they are.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ReturnAddress(f64);

impl ReturnAddress {
    #[inline(always)]
    pub fn get(self) -> usize {
        self.0.to_bits() as usize
    }
}
