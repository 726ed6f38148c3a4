//! The records in an activity buffer. They grow from release to release, but their starts stay as
//! they are here, so CUPTI itself must step from one to the next.

use core::ffi::c_char;
use core::mem::offset_of;

pub mod kind {
    pub const COPY: u32 = 1;
    pub const MEMSET: u32 = 2;
    /// Enabling this one would serialise the GPU's work.
    pub const SERIAL_KERNEL: u32 = 3;
    pub const KERNEL: u32 = 10;
    pub const PEER_COPY: u32 = 22;
}

/// Values of a copy's `direction`. CUDA arrays lie on the device.
pub mod direction {
    pub const HOST_TO_DEVICE: u8 = 1;
    pub const DEVICE_TO_HOST: u8 = 2;
    pub const HOST_TO_ARRAY: u8 = 3;
    pub const ARRAY_TO_HOST: u8 = 4;
    pub const ARRAY_TO_ARRAY: u8 = 5;
    pub const DEVICE_TO_DEVICE: u8 = 8;
    pub const HOST_TO_HOST: u8 = 9;
    pub const PEER_TO_PEER: u8 = 10;
}

/// One of a copy's `memories`.
pub const PAGEABLE: u8 = 1;

#[repr(C)]
pub struct Kernel {
    kind: u32,
    cache_settings: u16,
    pub registers_per_thread: u16,
    partition_settings: [u32; 2],
    /// Both are 0 if CUPTI has no times.
    pub span_ns: [u64; 2],
    completed_ns: u64,
    pub queue: Queue,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub static_shared_bytes: u32,
    pub dynamic_shared_bytes: u32,
    pub local_bytes_per_thread: u32,
    all_local_bytes: u32,
    pub correlation: u32,
    grid_id: i64,
    pub name: *const c_char,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Queue {
    pub device: u32,
    pub context: u32,
    pub stream: u32,
}

/// A copy or a memset.
#[repr(C)]
pub struct Transfer {
    kind: u32,
    /// A memset has its value in place of these two.
    pub direction: u8,
    pub memories: [u8; 2],
    pub bytes: u64,
    pub span_ns: [u64; 2],
    pub queue: Queue,
    /// Not of a peer copy.
    pub correlation: u32,
}

#[repr(C)]
pub struct PeerCopy {
    transfer: Transfer,
    /// The source's context, and the target's device and context.
    ends: [u32; 3],
    pub correlation: u32,
}

const _: () = {
    assert!(offset_of!(Kernel, queue) == 40 && offset_of!(Kernel, name) == 104);
    assert!(offset_of!(Transfer, correlation) == 44 && offset_of!(PeerCopy, correlation) == 60);
};
