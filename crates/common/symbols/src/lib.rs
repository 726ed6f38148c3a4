//! Names code addresses after a run, from ELF files and their debug information.
//!
//! Addresses are virtual addresses of the file: the run-time address minus the load bias. The
//! caller subtracts 1 from return addresses.
//!
//! | Module | Question it answers |
//! | --- | --- |
//! | `elf` | Which files describe this module, and are they the ones that ran? |
//! | `layout` | Which symbol, PLT stub or unnamed function owns this address? |
//! | `dwarf` | Which source position is this, and what was inlined here? |
//! | `code` | Which loops is this in, how wide are its vectors, and where does it jump to? |
//! | `names` | What do people call this symbol? |
//! | `resolver` | Which source function is it, by whichever route it was reached? |
//!
//! Everything is read on first use. Damaged tables cost names and lines, never a panic.

#![deny(unsafe_code)]

mod arch;
mod code;
mod dwarf;
mod elf;
mod error;
mod function;
mod layout;
mod module;
mod names;
mod perf_map;
mod resolver;
mod spans;

pub use arch::widest_vector_bits;
pub use code::Arithmetic;
pub use elf::modified_ns;
pub use error::OpenError;
pub use function::{Frame, Function, Loop, TailCalls};
pub use module::{Module, ModuleId};
pub use perf_map::PerfMap;

/// The name and the signature of a symbol that belongs to no module, such as a GPU's kernel.
pub fn demangle(symbol: &str) -> (String, String) {
    let names::Name { name, signature } = names::demangle(symbol, || None);
    (name, signature)
}
