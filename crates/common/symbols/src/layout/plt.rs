//! Finds where the stubs of the procedure linkage table lead.
//!
//! Linkers differ in the order and shape of their stubs, so each is decoded up to its jump and
//! the jump's slot is looked up among the relocations. Only x86-64 is decoded.

use std::ops::Range;

use object::NativeEndian;
use object::elf::{self, Rela64, Sym64};
use rustc_hash::FxHashMap;

use crate::elf::{Image, Section};

const SECTIONS: [&str; 4] = [".plt", ".plt.sec", ".plt.got", ".iplt"];
const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stub {
    pub target: Target,
    /// Whether the stub stands for the function's address, as in a non-PIE executable.
    pub is_canonical: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// A dynamic symbol, by the offset of its name in `.dynstr`.
    Import { name_offset: u32 },
    /// An indirect function of the same module, whose symbol lies on its resolver.
    Resolver { address: u64 },
}

enum Instruction {
    JumpThrough { slot: u64 },
    PushRelocation { index: usize },
}

pub(super) fn stubs(image: &Image) -> Vec<(Range<u64>, Stub)> {
    if !image.is_x86_64 {
        return Vec::new();
    }
    let symbols = image.table(".dynsym");
    let lazy: &[Rela64<NativeEndian>] = image.table(".rela.plt");
    let by_slot: FxHashMap<u64, _> = (lazy.iter().chain(image.table(".rela.dyn")))
        .filter(|relocation| {
            [elf::R_X86_64_JUMP_SLOT, elf::R_X86_64_GLOB_DAT, elf::R_X86_64_IRELATIVE]
                .contains(&relocation.r_type(NativeEndian, false))
        })
        .map(|relocation| (relocation.r_offset.get(NativeEndian), relocation))
        .collect();
    let sections = SECTIONS.iter().filter_map(|name| image.section(name));
    (sections.flat_map(|section| entries(image, section)))
        .filter_map(|(range, code)| {
            let relocation = match decode(code, range.start)? {
                Instruction::JumpThrough { slot } => by_slot.get(&slot)?,
                Instruction::PushRelocation { index } => lazy.get(index)?,
            };
            let stub = stub_for(relocation, symbols, range.start)?;
            Some((range, stub))
        })
        .collect()
}

fn entries<'a>(
    image: &'a Image,
    section: &Section,
) -> impl Iterator<Item = (Range<u64>, &'a [u8])> + use<'a> {
    let code = &image.bytes()[section.stored.clone()];
    // A stub that is never bound lazily is just a jump and a short no-op.
    let is_short =
        matches!(code, [0xff, 0x25, _, _, _, _, 0x66, 0x90, ..] | [0xf2, 0xff, 0x25, ..]);
    let size = if is_short { 8 } else { 16 };
    let starts = section.addresses.clone().step_by(size);
    starts.map(move |start| start..start.saturating_add(size as u64)).zip(code.chunks(size))
}

fn decode(stub: &[u8], address: u64) -> Option<Instruction> {
    let code = stub.strip_prefix(ENDBR64).unwrap_or(stub);
    match code {
        // `jmp *slot(%rip)`: plain, after a `bnd` prefix, or after mold's `mov $index, %r11d`.
        [0xff, 0x25, rest @ ..]
        | [0xf2, 0xff, 0x25, rest @ ..]
        | [0x41, 0xbb, _, _, _, _, 0xff, 0x25, rest @ ..] => {
            let (displacement, after) = rest.split_first_chunk()?;
            let next = address.wrapping_add((stub.len() - after.len()) as u64);
            let slot = next.wrapping_add_signed(i32::from_le_bytes(*displacement).into());
            Some(Instruction::JumpThrough { slot })
        }
        // `push $index`: the lazy half of a stub whose jump is in `.plt.sec`.
        [0x68, rest @ ..] => {
            let index = u32::from_le_bytes(*rest.first_chunk()?) as usize;
            Some(Instruction::PushRelocation { index })
        }
        _ => None,
    }
}

fn stub_for(
    relocation: &Rela64<NativeEndian>,
    symbols: &[Sym64<NativeEndian>],
    address: u64,
) -> Option<Stub> {
    if relocation.r_type(NativeEndian, false) == elf::R_X86_64_IRELATIVE {
        let address = relocation.r_addend.get(NativeEndian) as u64;
        return Some(Stub { target: Target::Resolver { address }, is_canonical: false });
    }
    let symbol = symbols.get(relocation.r_sym(NativeEndian, false) as usize)?;
    Some(Stub {
        target: Target::Import { name_offset: symbol.st_name.get(NativeEndian) },
        is_canonical: symbol.st_value.get(NativeEndian) == address,
    })
}
