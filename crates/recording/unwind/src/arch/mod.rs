//! All code tied to a processor: its registers, its compact `Rule`, and the steps that need to know them.

#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
mod processor;

pub use processor::*;
