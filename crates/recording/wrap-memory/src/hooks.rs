//! What the wrappers tell the runtime. Both are built from this file; it is no public interface.

use core::ffi::CStr;

/// A block that has just been allocated. The value lies in the wrapper's frame.
#[repr(C)]
pub struct Allocation {
    pub function: &'static CStr,
    pub address: usize,
    pub bytes: usize,
}

/// What was known about a block.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Block {
    /// The call that allocated it; 0 if it was not seen.
    pub region: u32,
    pub bytes: usize,
}

#[repr(C)]
pub struct Hooks {
    pub allocated: extern "C" fn(&Allocation),
    /// Runs before the allocator can hand the address to another thread.
    pub freeing: extern "C" fn(address: usize) -> Block,
    /// Takes that back, after a `realloc` that failed.
    pub kept: extern "C" fn(address: usize, Block),
}
