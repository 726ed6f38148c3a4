//! Runs an entry's instructions up to an address.
//!
//! gimli's own table needs room for every register a function mentions, vector registers included,
//! and rejects `DW_CFA_def_cfa_register` after an expression, which libgcc accepts. This one keeps
//! only the registers that a walk can need.

use gimli::{CallFrameInstruction as Op, CallFrameInstructionIter, Register, UnwindExpression};

use super::{Bytes, Entry};

/// Compilers nest `DW_CFA_remember_state` one deep; the rest is for hand-written code.
const MAX_REMEMBERED_ROWS: usize = 8;

/// The canonical frame address (CFA): `expression` if there is one, else `register + offset`.
/// Instructions set the parts one at a time, so each outlives a change to the others.
#[derive(Clone, Copy)]
pub struct Cfa {
    pub register: Option<Register>,
    pub offset: i64,
    pub expression: Option<UnwindExpression<usize>>,
}

/// Where the caller's value of a register is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Saved {
    /// Where the calling convention leaves it.
    Unchanged,
    Undefined,
    /// `*(CFA + offset)`
    AtOffset(i64),
    /// `CFA + offset`
    IsOffset(i64),
    InRegister(Register),
    /// `*expression(CFA)`
    AtExpression(UnwindExpression<usize>),
    /// `expression(CFA)`
    IsExpression(UnwindExpression<usize>),
}

/// The rules in force at one address, for the first `COLUMNS` DWARF registers.
#[derive(Clone, Copy)]
pub struct Row<const COLUMNS: usize> {
    pub cfa: Cfa,
    columns: [Saved; COLUMNS],
}

impl<const COLUMNS: usize> Row<COLUMNS> {
    const EMPTY: Self = Row {
        cfa: Cfa { register: None, offset: 0, expression: None },
        columns: [Saved::Unchanged; COLUMNS],
    };

    pub fn at(entry: &Entry, address: usize) -> Option<Self> {
        let initial = Self::EMPTY.run(entry, entry.initial_instructions(), u64::MAX)?;
        initial.run(entry, entry.instructions(), address.wrapping_sub(entry.bias) as u64)
    }

    pub fn saved(&self, register: Register) -> Saved {
        self.columns.get(usize::from(register.0)).copied().unwrap_or(Saved::Unchanged)
    }

    fn set(&mut self, register: Register, saved: Saved) {
        if let Some(column) = self.columns.get_mut(usize::from(register.0)) {
            *column = saved;
        }
    }

    /// What `self` becomes by `address`. There are no jumps, so the entry's length bounds the loop.
    #[inline(never)]
    fn run(
        &self,
        entry: &Entry,
        mut instructions: CallFrameInstructionIter<Bytes>,
        address: u64,
    ) -> Option<Self> {
        let cie = entry.fde.cie();
        let scale = |factored: i64| factored.wrapping_mul(cie.data_alignment_factor());
        let mut location = entry.fde.initial_address();
        let mut remembered = [None; MAX_REMEMBERED_ROWS];
        let mut depth = 0;
        let mut row = *self;

        while location <= address
            && let Some(instruction) = instructions.next().ok()?
        {
            match instruction {
                Op::SetLoc { address } => location = address,
                Op::AdvanceLoc { delta } => {
                    let bytes = u64::from(delta).checked_mul(cie.code_alignment_factor())?;
                    location = location.checked_add(bytes)?;
                }

                Op::DefCfa { register, offset } => row.cfa = Cfa::sum(register, offset as i64),
                Op::DefCfaSf { register, factored_offset } => {
                    row.cfa = Cfa::sum(register, scale(factored_offset));
                }
                Op::DefCfaRegister { register } => row.cfa = Cfa::sum(register, row.cfa.offset),
                Op::DefCfaOffset { offset } => row.cfa.offset = offset as i64,
                Op::DefCfaOffsetSf { factored_offset } => row.cfa.offset = scale(factored_offset),
                Op::DefCfaExpression { expression } => row.cfa.expression = Some(expression),

                Op::Undefined { register } => row.set(register, Saved::Undefined),
                Op::SameValue { register } => row.set(register, Saved::Unchanged),
                Op::Restore { register } => row.set(register, self.saved(register)),
                Op::Offset { register, factored_offset } => {
                    row.set(register, Saved::AtOffset(scale(factored_offset as i64)));
                }
                Op::OffsetExtendedSf { register, factored_offset } => {
                    row.set(register, Saved::AtOffset(scale(factored_offset)));
                }
                Op::ValOffset { register, factored_offset } => {
                    row.set(register, Saved::IsOffset(scale(factored_offset as i64)));
                }
                Op::ValOffsetSf { register, factored_offset } => {
                    row.set(register, Saved::IsOffset(scale(factored_offset)));
                }
                Op::Register { dest_register, src_register } => {
                    row.set(dest_register, Saved::InRegister(src_register));
                }
                Op::Expression { register, expression } => {
                    row.set(register, Saved::AtExpression(expression));
                }
                Op::ValExpression { register, expression } => {
                    row.set(register, Saved::IsExpression(expression));
                }

                Op::RememberState => {
                    *remembered.get_mut(depth)? = Some(row);
                    depth = depth.checked_add(1)?;
                }
                Op::RestoreState => {
                    depth = depth.checked_sub(1)?;
                    row = (*remembered.get(depth)?)?;
                }
                Op::ArgsSize { .. } | Op::NegateRaState | Op::Nop => {}
            }
        }
        Some(row)
    }
}

impl Cfa {
    fn sum(register: Register, offset: i64) -> Cfa {
        Cfa { register: Some(register), offset, expression: None }
    }
}
