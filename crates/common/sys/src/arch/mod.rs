//! All code that is tied to a processor.

#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod processor;

#[cfg(not(all(
    target_os = "linux",
    target_endian = "little",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
compile_error!("Skewline runs only on 64-bit Linux, on x86-64 and on little-endian aarch64");

use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

pub use processor::*;
use processor::{set_thread_word, thread_word};

// An initial-exec variable: unlike `thread_local!`, using it never calls the allocator. Its second
// word is the address of the thread's shortcuts.
core::arch::global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".p2align 3",
    ".globl skewline_thread_slot",
    ".hidden skewline_thread_slot",
    "skewline_thread_slot: .zero 16",
    ".popsection",
);

/// The one word that each thread has to itself; it starts as 0.
#[inline(always)]
pub fn thread_slot() -> usize {
    thread_word::<0>()
}

pub fn set_thread_slot(value: usize) {
    set_thread_word::<0>(value);
}

pub fn set_shortcuts(table: Option<&'static [Shortcut; SHORTCUTS]>) {
    set_thread_word::<1>(table.map_or(0, |table| table.as_ptr() as usize));
}

#[inline(always)]
pub fn has_shortcut(function: usize) -> bool {
    // SAFETY: the word is null or a table.
    let table = unsafe { (thread_word::<1>() as *const [Shortcut; SHORTCUTS]).as_ref() };
    table.is_some_and(|table| table[Shortcut::index(function)].function.load(Relaxed) == function)
}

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
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub address: usize,
    pub stack_pointer: usize,
    pub frame_pointer: usize,
}

/// The words of a `jmp_buf` in which glibc keeps a [`Target`], and how it scrambles them.
pub(crate) struct JumpLayout {
    pub address: usize,
    pub stack_pointer: usize,
    pub frame_pointer: usize,
    pub scrambles_frame_pointer: bool,
    pub rotation: u32,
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
