//! Finds the frame description entry that covers an address.

use gimli::{
    BaseAddresses, CallFrameInstructionIter, DW_EH_PE_udata4, EhFrame, EhFrameHdr,
    FrameDescriptionEntry, NativeEndian, UnwindExpression, UnwindSection,
};

use super::Bytes;
use crate::Tables;

const ADDRESS_BYTES: u8 = 8;
/// Where `.eh_frame_hdr` says how its count of entries is encoded.
const COUNT_ENCODING_OFFSET: usize = 2;

/// A function's entry, with what is needed to decode it.
pub struct Entry<'a> {
    section: EhFrame<Bytes<'a>>,
    bases: BaseAddresses,
    pub fde: FrameDescriptionEntry<Bytes<'a>>,
}

impl<'a> Entry<'a> {
    pub fn find(tables: &'a Tables, address: usize) -> Option<Entry<'a>> {
        let header_bytes = tables.bytes_from(tables.header())?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(tables.header() as u64);
        let header =
            EhFrameHdr::new(header_bytes, NativeEndian).parse(&bases, ADDRESS_BYTES).ok()?;

        let start = header.eh_frame_ptr().direct().ok()?;
        let bases = bases.set_eh_frame(start);
        let section = EhFrame::new(tables.bytes_from(start as usize)?, NativeEndian);

        // Linkers write 32-bit counts. A wider one can overflow the arithmetic of gimli's search.
        let narrow = header_bytes.get(COUNT_ENCODING_OFFSET) == Some(&DW_EH_PE_udata4.0);
        let (address, get_cie) = (address as u64, EhFrame::cie_from_offset);
        let fde = match header.table().filter(|_| narrow) {
            Some(index) => index.fde_for_address(&section, &bases, address, get_cie),
            // GNU ld leaves the index out if it cannot sort the entries.
            None => section.fde_for_address(&bases, address, get_cie),
        };
        Some(Entry { section, bases, fde: fde.ok()? })
    }

    /// The instructions that build the row at the function's first byte.
    pub fn initial_instructions(&self) -> CallFrameInstructionIter<'_, Bytes<'a>> {
        self.fde.cie().instructions(&self.section, &self.bases)
    }

    pub fn instructions(&self) -> CallFrameInstructionIter<'_, Bytes<'a>> {
        self.fde.instructions(&self.section, &self.bases)
    }

    pub fn bytecode(&self, expression: UnwindExpression<usize>) -> Option<Bytes<'a>> {
        Some(expression.get(&self.section).ok()?.0)
    }
}
