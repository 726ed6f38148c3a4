//! The size and the allocating call of each block in use, found by its address.
//!
//! The tables mirror the address space, so they need no lock and no search, and they are in the
//! cache when the heap is. The allocator sees to it that an entry has one user at a time.

use core::ptr::{NonNull, null_mut};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

use skewline_sys::{memory, syscall};

use super::hooks::Block;

/// A leaf mirrors 16 MiB. Two levels above it make up an address of 48 bits.
const LEAF_BITS: u32 = 24;
const LEVEL_BITS: u32 = 12;
const LEVEL: usize = 1 << LEVEL_BITS;
/// A small block's entry has its size in these bits, and its region in the others.
const SMALL_BITS: u32 = 10;
/// That of a large block has its size in these.
const LARGE_BITS: u32 = 42;
pub const MAX_REGION: u32 = u32::MAX >> SMALL_BITS;

/// An entry for each `1 << GRAIN_BITS` bytes. Zeros are a valid `T`.
struct Mirror<T, const GRAIN_BITS: u32>([AtomicPtr<[AtomicPtr<T>; LEVEL]>; LEVEL]);

impl<T, const GRAIN_BITS: u32> Mirror<T, GRAIN_BITS> {
    #[inline(always)]
    fn entry(&self, address: usize, makes_room: bool) -> Option<&T> {
        let middle = below(&self.0[(address >> (LEAF_BITS + LEVEL_BITS)) % LEVEL], 1, makes_room)?;
        // SAFETY: tables are never freed, and the leaf has an entry for each grain.
        unsafe {
            let place = &middle.as_ref()[(address >> LEAF_BITS) % LEVEL];
            let leaf = below(place, 1 << (LEAF_BITS - GRAIN_BITS), makes_room)?;
            Some(leaf.add((address % (1 << LEAF_BITS)) >> GRAIN_BITS).as_ref())
        }
    }
}

/// The table of `count` items that `place` points to.
#[inline(always)]
fn below<T>(place: &AtomicPtr<T>, count: usize, makes_room: bool) -> Option<NonNull<T>> {
    #[cold]
    fn add<T>(place: &AtomicPtr<T>, bytes: usize) -> Option<NonNull<T>> {
        let table = memory::allocate(bytes).ok()?;
        // SAFETY: the pages are new. A forked child has no use for them, and most stay untouched.
        unsafe {
            let _ = syscall!(libc::SYS_madvise, table.as_ptr(), bytes, libc::MADV_WIPEONFORK);
            let _ = syscall!(libc::SYS_madvise, table.as_ptr(), bytes, libc::MADV_NOHUGEPAGE);
            if place.compare_exchange(null_mut(), table.as_ptr().cast(), AcqRel, Acquire).is_err() {
                memory::unmap(table, bytes);
            }
        }
        NonNull::new(place.load(Acquire))
    }
    match NonNull::new(place.load(Acquire)) {
        None if makes_room => add(place, count * size_of::<T>()),
        table => table,
    }
}

/// Zeros are the empty table.
pub struct Blocks {
    /// The second is for the blocks of 8 bytes that jemalloc and tcmalloc put between the grains.
    small: [Mirror<AtomicU32, 4>; 2],
    /// The address, and the rest. No two large blocks start in one grain, but a small one may.
    large: Mirror<[AtomicUsize; 2], SMALL_BITS>,
}

fn unpacked(entry: usize, size_bits: u32) -> Block {
    Block { region: (entry >> size_bits) as u32, bytes: entry % (1 << size_bits) }
}

impl Blocks {
    /// Returns the block that was there, if one has been freed unseen. `None` if there is no room.
    #[inline(always)]
    pub fn insert(&self, address: usize, Block { region, bytes }: Block) -> Option<Block> {
        (region <= MAX_REGION && bytes >> LARGE_BITS == 0).then_some(())?;
        if bytes >> SMALL_BITS == 0 {
            let entry = self.small[address >> 3 & 1].entry(address, true)?;
            let old = entry.load(Relaxed);
            entry.store(region << SMALL_BITS | bytes as u32, Relaxed);
            return Some(unpacked(old as usize, SMALL_BITS));
        }
        let [start, entry] = self.large.entry(address, true)?;
        let old = entry.load(Relaxed);
        entry.store((region as usize) << LARGE_BITS | bytes, Relaxed);
        start.store(address, Relaxed);
        Some(unpacked(old, LARGE_BITS))
    }

    #[inline(always)]
    pub fn remove(&self, address: usize) -> Option<Block> {
        if let Some(entry) = self.small[address >> 3 & 1].entry(address, false)
            && let old @ 1.. = entry.load(Relaxed)
        {
            entry.store(0, Relaxed);
            return Some(unpacked(old as usize, SMALL_BITS));
        }
        let [start, entry] = self.large.entry(address, false)?;
        (start.load(Relaxed) == address).then(|| {
            let old = entry.load(Relaxed);
            start.store(0, Relaxed);
            entry.store(0, Relaxed);
            unpacked(old, LARGE_BITS)
        })
    }
}
