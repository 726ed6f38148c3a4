//! The memory of the buffers that CUPTI borrows.

use core::ptr::{NonNull, null_mut};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU64};

use skewline_recorder::code::AddressMap;
use skewline_sys::memory;
use skewline_sys::signal::Blocked;

const SPARES: usize = u64::BITS as usize;
const SPARE_BYTES: usize = 64 << 10;

/// The size of each buffer that has been mapped for CUPTI.
static MAPPED: AddressMap<usize> = AddressMap::new();
/// Small buffers for when memory is short: before 12.9, CUPTI crashes if it is refused one.
static RESERVE: AtomicPtr<u8> = AtomicPtr::new(null_mut());
/// A bit for each of them that CUPTI has.
static LENT_SPARES: AtomicU64 = AtomicU64::new(0);

pub(super) fn set_reserve_aside() -> skewline_sys::Result<()> {
    memory::allocate(SPARES * SPARE_BYTES).map(|pages| RESERVE.store(pages.as_ptr(), Relaxed))
}

/// A buffer and its size.
pub(super) fn lend(wanted_bytes: usize) -> Option<(NonNull<u8>, usize)> {
    if let Ok(pages) = memory::allocate(wanted_bytes) {
        let _ = MAPPED.set(pages.addr().get(), Some(wanted_bytes), &Blocked::all());
        return Some((pages, wanted_bytes));
    }
    let take_first = |lent: u64| Some(lent | lent.checked_add(1)?);
    let index = LENT_SPARES.fetch_update(AcqRel, Acquire, take_first).ok()?.trailing_ones();
    let spare = RESERVE.load(Relaxed).wrapping_add(index as usize * SPARE_BYTES);
    Some((NonNull::new(spare)?, SPARE_BYTES))
}

/// Leaves alone a buffer that another tool has given CUPTI.
///
/// # Safety
/// CUPTI has given the buffer up.
pub(super) unsafe fn take_back(buffer: NonNull<u8>) {
    let address = buffer.addr().get();
    let index = address.wrapping_sub(RESERVE.load(Relaxed).addr()) / SPARE_BYTES;
    if index < SPARES {
        LENT_SPARES.fetch_and(!(1 << index), Release);
    } else if let Some(bytes) = MAPPED.get(address) {
        let _ = MAPPED.set(address, None, &Blocked::all());
        // SAFETY: the pages are those of `lend`, and nobody uses them.
        unsafe { memory::unmap(buffer, bytes) };
    }
}
