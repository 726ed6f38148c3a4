//! Reads a function's machine code.

mod graph;
mod loops;

pub(crate) use graph::{Cycle, Graph};

/// The floating-point arithmetic of some instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arithmetic {
    /// 0 if it is scalar.
    pub vector_bits: u32,
    /// It has the encoding of the first processors of its family, so it was not built for a later one.
    pub is_baseline: bool,
}

impl Arithmetic {
    /// The `vector_bits` of SVE, whose vectors are as wide as the machine's.
    pub const SCALABLE: u32 = 1 << 12;

    /// With the width that it has on a machine. `None` if that matters and is not known.
    pub fn on(self, machine_bits: Option<u32>) -> Option<Arithmetic> {
        match self.vector_bits {
            Arithmetic::SCALABLE => Some(Arithmetic { vector_bits: machine_bits?, ..self }),
            _ => Some(self),
        }
    }
}

/// The addresses of a switch's cases. Each is `base + (entry << shift)`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Table {
    pub address: u64,
    pub entry_bytes: usize,
    pub is_signed: bool,
    pub base: u64,
    pub shift: u32,
    /// If the range check was seen.
    pub entries: Option<usize>,
}

/// Where an instruction goes on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flow {
    Next,
    /// Like `Next`, but it may only fill a gap.
    Nothing,
    Call(u64),
    Jump(u64),
    /// Either there or to the next.
    Branch(u64),
    /// To one of the cases of a switch.
    Switch(Table),
    /// Through a function pointer, or by a table that is not understood.
    Computed,
    End,
}
