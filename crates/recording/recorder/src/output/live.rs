//! The live file, which grows by one window at a time.

use core::ptr::NonNull;

use skewline_format::chunk::Stream;
use skewline_format::live;
use skewline_sys::arch::MAX_PAGE_BYTES;
use skewline_sys::lock::Lock;
use skewline_sys::signal::Blocked;
use skewline_sys::{Result, file, memory};

use super::budget::Budget;
use super::descriptor::Descriptor;
use super::window::{Sizes, Window};

/// A process with many threads takes this much more than it needs, to save system calls.
const MAX_SPARE_BYTES: usize = 256 << 10;

pub(super) struct LiveFile {
    pub(super) descriptor: Descriptor,
    end: Lock<End>,
}

/// The room after the last window.
struct End {
    start: NonNull<u8>,
    offset: usize,
    file_bytes: usize,
}

// SAFETY: the room is mapped for good, and nothing else points to it.
unsafe impl Send for End {}

impl LiveFile {
    /// Gives an empty file its first page, which `Budget::open` has paid for. The header is not valid
    /// until it has its magic number.
    pub(super) fn new(descriptor: Descriptor) -> Result<(LiveFile, &'static live::Header)> {
        let page = map(&descriptor, 0, 0, MAX_PAGE_BYTES)?;
        // SAFETY: the page is zeroed, larger than a header, and never unmapped.
        let (header, start) = unsafe { (page.cast().as_ref(), page.add(live::HEADER_BYTES)) };
        let end = End { start, offset: live::HEADER_BYTES, file_bytes: MAX_PAGE_BYTES };
        Ok((LiveFile { descriptor, end: Lock::new(end) }, header))
    }

    pub(super) fn add_window(
        &self,
        stream: Stream,
        sizes: Sizes,
        budget: &Budget,
        blocked: &Blocked,
    ) -> Result<Window> {
        let mut end = self.end.lock(blocked);
        let next_offset = end.offset + sizes.bytes;
        if next_offset > end.file_bytes {
            let spare_bytes = (end.offset / 8).min(MAX_SPARE_BYTES);
            let file_bytes = (next_offset + spare_bytes).next_multiple_of(MAX_PAGE_BYTES);
            budget.spend(file_bytes - end.file_bytes, blocked)?;
            // A page that has windows already is mapped a second time.
            let within = end.offset % MAX_PAGE_BYTES;
            let pages = map(&self.descriptor, end.offset - within, end.file_bytes, file_bytes)?;
            // SAFETY: that is within the first of the pages.
            (end.start, end.file_bytes) = (unsafe { pages.add(within) }, file_bytes);
        }
        // SAFETY: the room is zeroed, aligned and large enough, and is given out once.
        unsafe {
            let window = Window::new(end.start, sizes, stream);
            (end.start, end.offset) = (end.start.add(sizes.bytes), next_offset);
            Ok(window)
        }
    }
}

/// Grows the file from `old_bytes` to `new_bytes`, and maps it from `offset` on.
fn map(
    descriptor: &Descriptor,
    offset: usize,
    old_bytes: usize,
    new_bytes: usize,
) -> Result<NonNull<u8>> {
    file::check_size_limit(new_bytes as u64)?;
    let file = descriptor.get()?;
    file.reserve(old_bytes, new_bytes - old_bytes)?;
    memory::share(&file, offset, new_bytes - offset)
}
