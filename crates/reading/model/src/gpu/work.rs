//! The work of a GPU, and the calls of its host.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use skewline_store::FunctionId;

use crate::location::Stream;
use crate::tree::NodeId;

/// By [`copy_kind`](skewline_format::gpu::copy_kind).
pub const COPY_KINDS: [&str; 7] = [
    "unknown",
    "host-to-device",
    "device-to-host",
    "device-to-device",
    "host-to-host",
    "peer-to-peer",
    "memset",
];

/// How a kernel was launched.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub registers_per_thread: u32,
    pub static_shared_bytes: u32,
    pub dynamic_shared_bytes: u32,
    /// For each thread.
    pub local_bytes: u32,
}

#[derive(Clone, Copy)]
pub enum Work {
    Kernel(FunctionId, Shape),
    /// `kind` is one of [`COPY_KINDS`].
    Copy {
        kind: &'static str,
        is_pageable: bool,
        bytes: u64,
    },
}

/// A call of the host.
#[derive(Clone)]
pub struct Call {
    /// Its number.
    pub thread: u32,
    pub path: NodeId,
    pub span_ns: Range<u64>,
}

pub struct Operation {
    pub stream: Stream,
    pub context: u32,
    /// That of the `GpuCall` which asked for it.
    pub correlation: u32,
    pub span_ns: Range<u64>,
    pub work: Work,
    /// The one that asked for it.
    pub call: Option<Call>,
}

impl Operation {
    pub fn kernel(&self) -> Option<FunctionId> {
        if let Work::Kernel(function, _) = self.work { Some(function) } else { None }
    }
}

pub enum Activity {
    Operation(Operation),
    /// A call that returns only after some of the work. If it `only_waits`, it has none of its own.
    Blocking {
        call: Call,
        only_waits: bool,
    },
    /// What a counter, by its id, has counted in the kernel that a selected call has launched.
    Count {
        kernel: FunctionId,
        counter: u32,
        value: f64,
    },
}
