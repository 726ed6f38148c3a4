//! The general registers of one frame, read from the stack only when a rule needs them.

use gimli::Register;

use crate::Memory;
use crate::arch::{COUNT, SP, SURVIVES_CALL};

const SP_INDEX: usize = SP.0 as usize;

/// The general registers, and a column for the return address.
pub type Row = crate::dwarf::Row<{ COUNT + 1 }>;

/// What is known of one register.
#[derive(Clone, Copy)]
pub enum Content {
    Unknown,
    Value(usize),
    StoredAt(usize),
}

impl Content {
    #[inline]
    pub fn slot(self) -> Option<usize> {
        match self {
            Content::StoredAt(address) => Some(address),
            _ => None,
        }
    }

    #[inline]
    pub fn load(self, memory: &mut impl Memory) -> Option<usize> {
        match self {
            Content::Unknown => None,
            Content::Value(value) => Some(value),
            Content::StoredAt(address) => memory.read(address),
        }
    }
}

/// A [`Content`] per register, split into bit sets so that a step updates them all at once.
/// The stack pointer is always a value.
#[derive(Clone, Debug)]
pub struct Registers {
    words: [usize; COUNT],
    /// The known registers in the low half, and those whose word is an address in the high half.
    /// As two fields they get merged into a vector load, which stalls on the previous step's store.
    sets: u64,
}

const fn sets(known: u32, stored: u32) -> u64 {
    known as u64 | (stored as u64) << 32
}

/// The register's bit in a set, or zero if it is not a general register.
#[inline]
pub fn bit(register: Register) -> u32 {
    1u32.unbounded_shl(register.0.into())
}

impl Registers {
    #[inline]
    pub fn new(stack_pointer: usize) -> Registers {
        let mut registers = Registers { words: [0; COUNT], sets: 0 };
        registers.set(SP, Content::Value(stack_pointer));
        registers
    }

    #[inline]
    pub fn stack_pointer(&self) -> usize {
        self.words[SP_INDEX]
    }

    #[inline]
    pub fn get(&self, register: Register) -> Content {
        match self.words.get(usize::from(register.0)) {
            Some(_) if self.sets & sets(bit(register), 0) == 0 => Content::Unknown,
            Some(&address) if self.sets & sets(0, bit(register)) != 0 => Content::StoredAt(address),
            Some(&value) => Content::Value(value),
            None => Content::Unknown,
        }
    }

    #[inline]
    pub fn set(&mut self, register: Register, content: Content) {
        let Some(word) = self.words.get_mut(usize::from(register.0)) else { return };
        let bit = bit(register);
        let others = self.sets & !sets(bit, bit);
        (*word, self.sets) = match content {
            Content::Unknown => (0, others),
            Content::Value(value) => (value, others | sets(bit, 0)),
            Content::StoredAt(address) => (address, others | sets(bit, bit)),
        };
    }

    /// Becomes the caller's registers, given that the callee kept to the calling convention.
    #[inline]
    pub fn leave_call(&mut self, stack_pointer: usize) {
        self.words[SP_INDEX] = stack_pointer;
        self.sets &= sets(SURVIVES_CALL, SURVIVES_CALL);
    }

    #[cfg(target_arch = "aarch64")]
    #[inline]
    pub fn forget(&mut self, set: u32) {
        self.sets &= !sets(set, set);
    }

    /// Notes that each register whose slot is not zero is at `cfa - 8 * slot`.
    /// `set` holds the bits of those registers.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    pub fn note_saved(
        &mut self,
        cfa: usize,
        slots: impl Iterator<Item = (Register, u8)>,
        set: u32,
    ) {
        for (register, slot) in slots {
            if let Some(word) = self.words.get_mut(usize::from(register.0)) {
                // Each function saves different registers, so a branch would often be mispredicted.
                let address = cfa.wrapping_sub(usize::from(slot) << 3);
                *word = core::hint::select_unpredictable(slot != 0, address, *word);
            }
        }
        self.sets |= sets(set, set);
    }
}
