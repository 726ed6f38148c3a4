//! What the wrappers tell the runtime. Both are built from this file; it is no public interface.

use core::ffi::{CStr, c_int};

/// What a call works on.
#[derive(Clone, Copy)]
#[repr(C)]
#[allow(dead_code, reason = "one side makes these, and the other reads them")]
pub enum Target {
    Descriptor(c_int),
    /// A `FILE`, which may be null.
    Stream(usize),
    /// One that the call reads from without saying how much.
    ScannedStream(usize),
    ClosedDescriptor(c_int),
    ClosedStream(usize),
    /// The call opens a file.
    New,
    /// It works on names or directories.
    Metadata,
}

#[derive(Clone, Copy)]
#[repr(C)]
#[allow(dead_code, reason = "as above")]
pub enum Effect {
    /// It only takes time.
    Other,
    /// Negative for bytes that are put back.
    Read(isize),
    Written(usize),
    /// From the target to another descriptor.
    Copied {
        bytes: usize,
        to: c_int,
    },
    /// Whether anything was converted.
    Scanned(bool),
    /// Negative if it failed.
    Opened(c_int),
    /// Null if it failed.
    OpenedStream(usize),
}

/// It lies in the wrapper's frame.
#[repr(C)]
pub struct Call {
    pub function: &'static CStr,
    pub target: Target,
    /// What the runtime keeps from the start of the call to its end.
    pub notes: core::mem::MaybeUninit<[u64; 10]>,
}

#[repr(C)]
pub struct Hooks {
    /// False if the call is not measured, and so needs no `end`.
    pub begin: unsafe extern "C" fn(&mut Call) -> bool,
    pub end: unsafe extern "C" fn(&Call, &Effect),
    /// These descriptors may stand for other files now.
    pub forget: extern "C" fn(first: u32, last: u32),
    pub mapped: extern "C" fn(descriptor: c_int),
    /// The program has used one of the kernel's queues.
    pub queued: extern "C" fn(),
}
