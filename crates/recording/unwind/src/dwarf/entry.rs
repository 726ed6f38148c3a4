//! Finds the frame description entry that covers an address.

use gimli::{
    BaseAddresses, CallFrameInstructionIter, DW_EH_PE_udata4, DebugFrame, DebugFrameOffset,
    EhFrame, EhFrameHdr, FrameDescriptionEntry, NativeEndian, UnwindExpression, UnwindSection,
};

use super::Bytes;
use crate::Tables;
use crate::arch::VENDOR;

const ADDRESS_BYTES: u8 = 8;
/// Where `.eh_frame_hdr` says how its count of entries is encoded.
const COUNT_ENCODING_OFFSET: usize = 2;

/// A function's entry, with what is needed to decode it.
pub struct Entry<'a> {
    section: Section<'a>,
    /// A run-time address minus the entry's own.
    pub bias: usize,
    bases: BaseAddresses,
    pub fde: FrameDescriptionEntry<Bytes<'a>>,
}

enum Section<'a> {
    Loaded(EhFrame<Bytes<'a>>),
    Debug(DebugFrame<Bytes<'a>>),
}

fn eh_frame(bytes: &[u8]) -> EhFrame<Bytes<'_>> {
    let mut section = EhFrame::new(bytes, NativeEndian);
    section.set_vendor(VENDOR);
    section
}

impl<'a> Entry<'a> {
    pub fn find(tables: &'a Tables, address: usize) -> Option<Entry<'a>> {
        Entry::loaded(tables, address)
            .or_else(|| Entry::unindexed(tables, address))
            .or_else(|| Entry::in_debug_frame(tables, address))
    }

    fn unindexed(tables: &'a Tables, address: usize) -> Option<Entry<'a>> {
        let start = tables.unindexed_start()?;
        let bases = BaseAddresses::default().set_eh_frame(start as u64);
        let section = eh_frame(tables.bytes_from(start)?);
        let fde = section.fde_for_address(&bases, address as u64, EhFrame::cie_from_offset).ok()?;
        Some(Entry { section: Section::Loaded(section), bias: 0, bases, fde })
    }

    fn in_debug_frame(tables: &Tables, address: usize) -> Option<Entry<'a>> {
        let &crate::DebugFrame { bytes, index, bias } = tables.debug_frame?;
        let address = address.wrapping_sub(bias);
        let after = index.partition_point(|&[start, _]| start <= address);
        let offset = DebugFrameOffset(index.get(after.checked_sub(1)?)?[1]);
        let (mut section, bases) = (DebugFrame::new(bytes, NativeEndian), BaseAddresses::default());
        section.set_vendor(VENDOR);
        let fde = section.fde_from_offset(&bases, offset, DebugFrame::cie_from_offset).ok()?;
        let section = Section::Debug(section);
        fde.contains(address as u64).then_some(Entry { section, bias, bases, fde })
    }

    fn loaded(tables: &'a Tables, address: usize) -> Option<Entry<'a>> {
        let header_bytes = tables.bytes_from(tables.header())?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(tables.header() as u64);
        let header =
            EhFrameHdr::new(header_bytes, NativeEndian).parse(&bases, ADDRESS_BYTES).ok()?;

        let start = header.eh_frame_ptr().direct().ok()?;
        let bases = bases.set_eh_frame(start);
        let section = eh_frame(tables.bytes_from(start as usize)?);

        // Linkers write 32-bit counts. A wider one can overflow the arithmetic of gimli's search.
        let narrow = header_bytes.get(COUNT_ENCODING_OFFSET) == Some(&DW_EH_PE_udata4.0);
        let (address, get_cie) = (address as u64, EhFrame::cie_from_offset);
        let fde = match header.table().filter(|_| narrow) {
            Some(index) => index.fde_for_address(&section, &bases, address, get_cie),
            // GNU ld leaves the index out if it cannot sort the entries.
            None => section.fde_for_address(&bases, address, get_cie),
        };
        Some(Entry { section: Section::Loaded(section), bias: 0, bases, fde: fde.ok()? })
    }

    pub fn start(&self) -> usize {
        (self.fde.initial_address() as usize).wrapping_add(self.bias)
    }

    /// The instructions that build the row at the function's first byte.
    pub fn initial_instructions(&self) -> CallFrameInstructionIter<'_, Bytes<'a>> {
        match &self.section {
            Section::Loaded(section) => self.fde.cie().instructions(section, &self.bases),
            Section::Debug(section) => self.fde.cie().instructions(section, &self.bases),
        }
    }

    pub fn instructions(&self) -> CallFrameInstructionIter<'_, Bytes<'a>> {
        match &self.section {
            Section::Loaded(section) => self.fde.instructions(section, &self.bases),
            Section::Debug(section) => self.fde.instructions(section, &self.bases),
        }
    }

    pub fn bytecode(&self, expression: UnwindExpression<usize>) -> Option<Bytes<'a>> {
        let found = match &self.section {
            Section::Loaded(section) => expression.get(section),
            Section::Debug(section) => expression.get(section),
        };
        Some(found.ok()?.0)
    }
}
