//! Reading a hardware counter without a system call, through the page that the kernel keeps for it.

use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::*, fence};

use skewline_sys::arch;

use super::Counter;
use super::fork::Generation;
use crate::count::Totals;

/// The start of `perf_event_mmap_page`.
#[derive(Default)]
#[repr(C)]
struct Header {
    versions: [u32; 2],
    /// Changes whenever the kernel updates the page.
    sequence: AtomicU32,
    /// The hardware counter plus one; 0 while the event has none.
    index: AtomicU32,
    offset: AtomicU64,
    enabled_ns: AtomicU64,
    running_ns: AtomicU64,
    capabilities: AtomicU64,
    width_bits: AtomicU16,
}

const _: () = assert!(std::mem::offset_of!(Header, width_bits) == 48);
const MAY_READ_COUNTER: u64 = 1 << 2;
/// In the index of Intel's top-down events, whose register holds packed fractions and no count.
const TOP_DOWN: u32 = 1 << 29;

impl Header {
    /// `None` where only the kernel knows the answer. That includes a counter that has ever had to
    /// wait, since the times here are stale.
    #[inline(always)]
    fn read(&self, mut counter: impl FnMut(u32) -> Option<u64>) -> Option<Totals> {
        loop {
            let sequence = self.sequence.load(Acquire);
            let (index, enabled_ns) = (self.index.load(Relaxed), self.enabled_ns.load(Relaxed));
            if self.capabilities.load(Relaxed) & MAY_READ_COUNTER == 0
                || index.wrapping_sub(1) & TOP_DOWN != 0
                || enabled_ns != self.running_ns.load(Relaxed)
            {
                return None;
            }
            let unused_bits = 64_u32.checked_sub(self.width_bits.load(Relaxed).into())?;
            // The hardware counts up from a negative number, towards its overflow.
            let count =
                (counter(index.checked_sub(1)?)?.checked_shl(unused_bits)? as i64) >> unused_bits;
            let value = self.offset.load(Relaxed).wrapping_add_signed(count);
            fence(Acquire);
            if self.sequence.load(Relaxed) == sequence {
                return Some(Totals { value, enabled_ns, waiting_ns: 0 });
            }
        }
    }
}

pub struct Page {
    header: NonNull<Header>,
    generation: Generation,
    thread: libc::pthread_t,
}

// SAFETY: the page is only read, through atomics, and the counter only by its own thread.
unsafe impl Send for Page {}
// SAFETY: as above.
unsafe impl Sync for Page {}

impl Page {
    /// `counter` counts the calling thread alone. `None` unless the kernel lets it read the counter.
    pub fn map(counter: &Counter) -> Option<Page> {
        // SAFETY: this makes a new mapping, of which the kernel keeps the header valid.
        unsafe {
            let descriptor = counter.descriptor();
            let address = libc::mmap(
                ptr::null_mut(),
                size_of::<Header>(),
                libc::PROT_READ,
                libc::MAP_SHARED,
                descriptor,
                0,
            );
            let header =
                NonNull::new(address.cast::<Header>()).filter(|_| address != libc::MAP_FAILED)?;
            let page =
                Page { header, generation: Generation::current(), thread: libc::pthread_self() };
            (header.as_ref().capabilities.load(Relaxed) & MAY_READ_COUNTER != 0).then_some(page)
        }
    }

    #[inline(always)]
    pub fn read(&self) -> Option<Totals> {
        // SAFETY: the page is mapped in this process, and it has said that the counter may be read.
        unsafe {
            if !self.generation.is_current() || self.thread != libc::pthread_self() {
                return None;
            }
            self.header.as_ref().read(|index| arch::event_counter(index))
        }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if self.generation.is_current() {
            // SAFETY: the mapping is ours. In a forked child, the address may be someone else's.
            unsafe { libc::munmap(self.header.as_ptr().cast(), size_of::<Header>()) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(offset: u64) -> Header {
        let capabilities = MAY_READ_COUNTER.into();
        Header {
            index: 3.into(),
            offset: offset.into(),
            width_bits: 48.into(),
            capabilities,
            ..Header::default()
        }
    }

    #[test]
    fn extends_the_sign_of_a_narrow_counter() {
        let read = |raw| header(1000).read(|index| (index == 2).then_some(raw)).unwrap().value;
        assert_eq!([read(5), read((1 << 48) - 5), read(0xabcd << 48 | 5)], [1005, 995, 1005]);
    }

    #[test]
    fn reads_again_if_the_kernel_moved_the_event() {
        let header = header(1000);
        let totals = header.read(|index| {
            if index == 2 {
                header.sequence.store(2, Relaxed);
                header.index.store(1, Relaxed);
                header.offset.store(2000, Relaxed);
            }
            Some(if index == 0 { 7 } else { 999_999 })
        });
        assert_eq!(totals.unwrap().value, 2007);
    }

    #[test]
    fn leaves_the_counter_alone_where_the_kernel_must_answer() {
        let cases = [
            Header { index: 0.into(), ..header(0) },
            Header { index: (TOP_DOWN + 1).into(), ..header(0) },
            Header { capabilities: 0.into(), ..header(0) },
            Header { enabled_ns: 9.into(), running_ns: 5.into(), ..header(0) },
        ];
        for header in cases {
            assert_eq!(header.read(|_| panic!("the instruction could fault")), None);
        }
    }
}
