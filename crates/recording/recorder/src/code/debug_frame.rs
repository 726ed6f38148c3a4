//! Copying a module's `.debug_frame` from its file. Code has its tables there, and not in memory, if
//! it was built with `-g -fno-asynchronous-unwind-tables`.

use core::ffi::CStr;

use skewline_sys::memory;
use skewline_unwind::DebugFrame;

use super::sections::Sections;

/// A larger one would take too long to index while the program waits.
const MOST_BYTES: u64 = 32 << 20;
const COMPRESSED: u64 = 0x800;

/// `None` if the file has none, or is no longer the one with that fingerprint.
pub(super) fn load(path: &CStr, fingerprint: u32, bias: usize) -> Option<&'static DebugFrame> {
    let sections = Sections::open(path, fingerprint)?;
    let (file, names) = (&sections.file, sections.get(sections.header.e_shstrndx)?);
    let section = sections
        .iter()
        .find(|it| it.sh_addr == 0 && sections.has_name(&names, it.sh_name, b".debug_frame\0"))
        .filter(|it| it.sh_flags & COMPRESSED == 0 && (1..=MOST_BYTES).contains(&it.sh_size))?;
    let size = section.sh_size as usize;
    // SAFETY: the pages are new, and are never unmapped.
    let bytes =
        unsafe { core::slice::from_raw_parts_mut(memory::allocate(size).ok()?.as_ptr(), size) };
    (file.read_at(bytes, section.sh_offset as usize).ok()? == size).then_some(())?;
    // No entry is shorter than its pair in the index.
    let (index, mut count) = (memory::zeroed_words(2 + size / 8).ok()?.as_chunks_mut().0, 0);
    DebugFrame::entries(bytes, |entry| {
        if let Some(place) = index.get_mut(count) {
            (*place, count) = (entry, count + 1);
        }
    });
    let index = &mut index[..count];
    index.sort_unstable();
    memory::leak(DebugFrame { bytes, index, bias }).ok().map(|it| &*it)
}
