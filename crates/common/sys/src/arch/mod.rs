//! All code that is tied to a processor.

#[cfg(not(target_arch = "x86_64"))]
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
mod x86_64_exports;

use core::sync::atomic::{AtomicPtr, AtomicUsize};

#[cfg(not(target_arch = "x86_64"))]
pub use portable::*;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

/// The length of a thread's table of shortcuts.
pub const SHORTCUTS: usize = 4096;

/// Lets the hooks of a function return at once; the one for its entry adds 1 to `calls`.
#[repr(C)]
pub struct Shortcut {
    pub function: AtomicUsize,
    pub calls: AtomicPtr<u64>,
}

impl Shortcut {
    /// The bits of a function's address that are the offset of its shortcut.
    pub const OFFSET_MASK: usize = (SHORTCUTS - 1) * size_of::<Shortcut>();

    #[inline(always)]
    pub fn index(function: usize) -> usize {
        (function & Shortcut::OFFSET_MASK) / size_of::<Shortcut>()
    }
}

/// Where a hook or wrapper was called from.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Caller {
    /// The caller's stack pointer at the call.
    pub stack_pointer: usize,
    /// 0 where it cannot be had.
    pub return_address: usize,
}

/// The frame in which a `longjmp` goes on.
#[derive(Clone, Copy)]
pub struct Target {
    pub address: usize,
    pub stack_pointer: usize,
    pub frame_pointer: usize,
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
