//! Reading a running HotSpot's stacks and methods from its memory, at any instruction.
//!
//! The JVM describes its own structures in `tables` for its debugger, and `layout` picks what is
//! needed from them. Nothing here calls the JVM, and every read is checked, so a structure that is
//! half built costs a frame and never a crash. `AsyncGetCallTrace` promises neither, loses the
//! native frames in between, and fails in every prologue and stub.

#![cfg_attr(target_arch = "aarch64", expect(dead_code, reason = "nothing walks the frames there"))]

#[cfg_attr(target_arch = "x86_64", path = "arch/x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arch/aarch64.rs")]
mod arch;
mod code;
mod layout;
mod memory;
mod metadata;
mod tables;
mod threads;

pub(super) use arch::{LIMIT, walk};
pub(super) use code::Place;
pub(super) use layout::Layout;
pub(super) use memory::Jvm;
pub(super) use metadata::Method;
pub(super) use tables::Tables;
pub(super) use threads::JavaThread;
