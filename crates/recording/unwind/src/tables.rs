//! The bounds of a module's unwind tables.

use core::ops::Range;

use crate::dwarf::Entry;

/// Where a loaded module keeps its unwind tables.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tables {
    header: usize,
    segment_start: usize,
    segment_end: usize,
    /// It is asked about what `.eh_frame` does not cover.
    pub debug_frame: Option<&'static DebugFrame>,
}

/// A copy of a module's `.debug_frame`, which the loader does not map.
#[derive(Debug)]
pub struct DebugFrame {
    /// The section.
    pub bytes: &'static [u8],
    /// Its [`DebugFrame::entries`], sorted.
    pub index: &'static [[usize; 2]],
    /// A run-time address minus the file's own.
    pub bias: usize,
}

impl DebugFrame {
    /// The start of each function in the section, and the offset of its entry.
    pub fn entries(bytes: &[u8], mut each: impl FnMut([usize; 2])) {
        use gimli::{CieOrFde, UnwindSection};
        let (section, bases) =
            (gimli::DebugFrame::new(bytes, gimli::NativeEndian), Default::default());
        let mut entries = section.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(fde) = partial.parse(gimli::DebugFrame::cie_from_offset)
                // The linker leaves the entries of dropped functions at address 0.
                && fde.initial_address() != 0
            {
                each([fde.initial_address() as usize, fde.offset()]);
            }
        }
    }
}

impl Tables {
    /// `eh_frame_hdr` is the run-time address of `PT_GNU_EH_FRAME`, and `segment` the run-time
    /// range of the readable `PT_LOAD` that holds it and `.eh_frame`. Nothing outside `segment` is
    /// read, whatever it contains.
    ///
    /// # Safety
    ///
    /// `segment` must be readable, and must not change, during each call that uses the result.
    pub unsafe fn new(eh_frame_hdr: usize, segment: Range<usize>) -> Tables {
        Tables {
            header: eh_frame_hdr,
            segment_start: segment.start,
            segment_end: segment.end,
            debug_frame: None,
        }
    }

    /// For an `.eh_frame` that has no index, as that of generated code.
    ///
    /// # Safety
    ///
    /// As for [`Tables::new`].
    pub unsafe fn without_index(section: Range<usize>) -> Tables {
        // SAFETY: see above. No header is at address 0.
        unsafe { Tables::new(0, section) }
    }

    /// The start of the function, or of its separate cold part, that holds `address`.
    pub fn function_start(&self, address: usize) -> Option<usize> {
        Entry::find(self, address).map(|entry| entry.start())
    }

    /// The same, and the address of the data by which that function handles exceptions.
    pub fn language_data(&self, address: usize) -> Option<(usize, usize)> {
        Entry::find(self, address)
            .and_then(|entry| Some((entry.start(), entry.fde.lsda()?.direct().ok()? as usize)))
    }

    pub(crate) fn header(&self) -> usize {
        self.header
    }

    pub(crate) fn unindexed_start(&self) -> Option<usize> {
        (self.header == 0).then_some(self.segment_start)
    }

    /// The rest of the segment. Program headers do not say where a section ends.
    pub(crate) fn bytes_from(&self, address: usize) -> Option<&[u8]> {
        let length = self.segment_end.checked_sub(address).filter(|&length| length > 0)?;
        // SAFETY: the range is a non-empty part of the segment, which the caller of `new` keeps
        // readable and unchanged.
        (address >= self.segment_start).then(|| unsafe {
            core::slice::from_raw_parts(core::ptr::with_exposed_provenance(address), length)
        })
    }
}
