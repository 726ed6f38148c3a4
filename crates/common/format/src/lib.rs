//! The bytes of a run directory, shared by the runtime that writes them and the tools that read
//! them. `docs/internals/format.md` describes the same layouts in prose.
//!
//! Nothing here allocates, and no input makes a decoder panic.

#![no_std]
#![forbid(unsafe_code)]

pub mod aggregate;
pub mod annotation;
pub mod asan;
pub mod bounds;
pub mod chunk;
pub mod counter;
pub mod files;
pub mod gpu;
pub mod launchers;
pub mod live;
pub mod manifest;
pub mod mpi;
pub mod obstacle;
pub mod payload;
pub mod plugin;
pub mod programs;
pub mod record;
pub mod region;
pub mod threads;
mod wire;

pub use wire::{Ids, Wide};

/// The format version. Adding a record kind, a stream or a trailing field does not change it.
pub const VERSION: u16 = 1;

/// One moment read from both of a process's clocks, which ties raw ticks to nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SyncPoint {
    pub ticks: u64,
    /// `CLOCK_MONOTONIC`.
    pub monotonic_ns: u64,
}
