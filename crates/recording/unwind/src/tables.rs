//! The bounds of a module's unwind tables.

use core::ops::Range;

/// Where a loaded module keeps its unwind tables.
#[derive(Clone, Copy, Debug)]
pub struct Tables {
    header: usize,
    segment_start: usize,
    segment_end: usize,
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
        Tables { header: eh_frame_hdr, segment_start: segment.start, segment_end: segment.end }
    }

    /// The start of the function, or of its separate cold part, that holds `address`.
    pub fn function_start(&self, address: usize) -> Option<usize> {
        #[cfg(target_arch = "x86_64")]
        return crate::dwarf::Entry::find(self, address)?.fde.initial_address().try_into().ok();
        #[cfg(not(target_arch = "x86_64"))]
        None.and(Some(address))
    }

    /// The same, and the address of the data by which that function handles exceptions.
    pub fn language_data(&self, address: usize) -> Option<(usize, usize)> {
        #[cfg(target_arch = "x86_64")]
        return crate::dwarf::Entry::find(self, address).and_then(|entry| {
            Some((entry.fde.initial_address() as usize, entry.fde.lsda()?.direct().ok()? as usize))
        });
        #[cfg(not(target_arch = "x86_64"))]
        None.and(Some((address, address)))
    }
}

#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
impl Tables {
    pub(crate) fn header(&self) -> usize {
        self.header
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
