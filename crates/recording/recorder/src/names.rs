//! Texts that the program has handed over, each under an id that holds in forked children too.
//!
//! There is no lock, which another thread might hold at a fork. Nothing is ever removed.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

use skewline_format::annotation::MAX_NAME_BYTES;
use skewline_sys::memory;

const SEGMENT_BYTES: usize = 256 << 10;
/// An id is an offset into the segments, in this unit.
const UNIT_BYTES: usize = align_of::<Name>();

static SEGMENTS: [AtomicPtr<u8>; 1024] = [const { AtomicPtr::new(null_mut()) }; _];
/// No id is 0.
static USED_BYTES: AtomicUsize = AtomicUsize::new(UNIT_BYTES);
static BUCKETS: [AtomicU32; 1 << 14] = [const { AtomicU32::new(0) }; _];

/// Followed in memory by its text and a NUL.
#[repr(C)]
pub struct Name {
    hash: usize,
    /// The address of the last process whose files have its definition.
    pub(crate) defined_in: AtomicUsize,
    next: AtomicU32,
    id: u32,
    length: u32,
    /// 0 for plain text. Equal texts of different kinds have different ids.
    pub(crate) kind: u32,
}

/// Its two highest bits are clear. Every begin and end of a region takes one, so it is a single
/// multiplication for each 16 bytes, in a few registers.
#[inline(always)]
pub(crate) fn hash(text: &[u8]) -> usize {
    let mix = |state: u64, first: u64, second: u64| {
        let product = u128::from(first ^ 0x9e37_79b9_7f4a_7c15)
            * u128::from(second ^ state ^ 0xc2b2_ae3d_27d4_eb4f);
        product as u64 ^ (product >> 64) as u64
    };
    let ends = |text: &[u8]| {
        Some([text.first_chunk()?, text.last_chunk()?].map(|end| u64::from_ne_bytes(*end)))
    };
    let (mut state, mut rest) = (0, cut(text));
    let length = rest.len();
    while rest.len() > 16 {
        let (block, after) = rest.split_at(16);
        let [first, second] = ends(block).unwrap_or_default();
        (state, rest) = (mix(state, first, second), after);
    }
    let [first, second] =
        ends(rest).unwrap_or_else(|| match (rest.first_chunk(), rest.last_chunk(), rest) {
            (Some(first), Some(last), _) => {
                [first, last].map(|end| u32::from_ne_bytes(*end).into())
            }
            (.., [first, .., last]) => {
                [u64::from(*first) << 8 | u64::from(rest[1]), (*last).into()]
            }
            (.., [only]) => [(*only).into(), 0],
            _ => [0, 0],
        });
    (mix(state, first, second) as usize).wrapping_add(length) & usize::MAX >> 2
}

#[inline(always)]
pub(crate) fn cut(text: &[u8]) -> &[u8] {
    &text[..text.len().min(MAX_NAME_BYTES)]
}

/// `bytes` of zeroed memory, with their offset.
fn reserve(bytes: usize) -> Option<(*mut u8, usize)> {
    let offset = core::iter::repeat_with(|| USED_BYTES.fetch_add(bytes, Relaxed))
        .find(|offset| offset % SEGMENT_BYTES + bytes <= SEGMENT_BYTES)?;
    let segment = SEGMENTS.get(offset / SEGMENT_BYTES)?;
    if segment.load(Acquire).is_null() {
        let pages = memory::allocate(SEGMENT_BYTES).ok()?;
        if segment.compare_exchange(null_mut(), pages.as_ptr(), AcqRel, Acquire).is_err() {
            // SAFETY: nobody else has seen these pages.
            unsafe { memory::unmap(pages, SEGMENT_BYTES) };
        }
    }
    Some((segment.load(Acquire).wrapping_add(offset % SEGMENT_BYTES), offset))
}

impl Name {
    /// `None` if there is no room.
    pub fn of(text: &[u8]) -> Option<&'static Name> {
        Name::of_kind(0, text)
    }

    pub(crate) fn of_kind(kind: u32, text: &[u8]) -> Option<&'static Name> {
        let (text, hash) = (cut(text), hash(text));
        if let Some(known) = Name::find(kind, hash) {
            return Some(known);
        }
        let (place, offset) =
            reserve((size_of::<Name>() + text.len() + 1).next_multiple_of(UNIT_BYTES))?;
        let (id, length) = ((offset / UNIT_BYTES) as u32, text.len() as u32);
        // SAFETY: the place is ours, aligned, large enough, and never unmapped.
        let name = unsafe {
            place.add(size_of::<Name>()).copy_from_nonoverlapping(text.as_ptr(), text.len());
            let place = place.cast::<Name>();
            place.write(Name { hash, defined_in: 0.into(), next: 0.into(), id, length, kind });
            &*place
        };
        // Two threads may add the same text at once, which only gives it two ids.
        let link = |next| {
            name.next.store(next, Relaxed);
            Some(id)
        };
        let _ = BUCKETS[hash % BUCKETS.len()].fetch_update(AcqRel, Acquire, link);
        Some(name)
    }

    pub(crate) fn find(kind: u32, hash: usize) -> Option<&'static Name> {
        let first = Name::with_id(BUCKETS[hash % BUCKETS.len()].load(Acquire));
        core::iter::successors(first, |name| Name::with_id(name.next.load(Relaxed)))
            .find(|name| (name.hash, name.kind) == (hash, kind))
    }

    /// `id` may be any number that a program passes.
    #[inline]
    pub fn with_id(id: u32) -> Option<&'static Name> {
        let offset = id as usize * UNIT_BYTES;
        let segment = SEGMENTS.get(offset / SEGMENT_BYTES)?.load(Acquire);
        let room = (SEGMENT_BYTES - offset % SEGMENT_BYTES).checked_sub(size_of::<Name>())?;
        if segment.is_null() || id == 0 {
            return None;
        }
        // SAFETY: the place is aligned and lies in the segment, and any bits are valid there.
        let name = unsafe { &*segment.add(offset % SEGMENT_BYTES).cast::<Name>() };
        (name.id == id && (name.length as usize) < room).then_some(name)
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    /// A NUL follows it.
    pub fn text(&self) -> &[u8] {
        // SAFETY: the text follows, within the segment.
        unsafe {
            core::slice::from_raw_parts((&raw const *self).add(1).cast(), self.length as usize)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_and_the_length_count_in_a_hash() {
        extern crate std;
        let mut hashes = std::collections::HashSet::new();
        for length in 0..70 {
            assert!(hashes.insert(hash(&[b'a'; 70][..length])), "{length}");
            for (place, byte) in
                (0..length).flat_map(|place| (0..=255).map(move |byte| (place, byte)))
            {
                let mut text = [b'a'; 70];
                text[place] = byte;
                assert!(byte == b'a' || hashes.insert(hash(&text[..length])), "{length} {place}");
            }
        }
    }

    #[test]
    fn texts_keep_their_ids_across_segments_and_other_numbers_are_refused() {
        let text = |index: u32| [index.to_le_bytes(); 25];
        let id = |index| Name::of(text(index).as_flattened()).unwrap().id();
        let ids: [u32; 5000] = core::array::from_fn(|index| id(index as u32));
        for (index, first_id) in (0..).zip(ids) {
            assert_eq!(id(index), first_id);
            assert_eq!(Name::with_id(first_id).unwrap().text(), text(index).as_flattened());
        }
        assert_ne!(Name::of_kind(1, text(0).as_flattened()).unwrap().id(), ids[0]);
        assert!([0, ids[0] + 1, u32::MAX].map(Name::with_id).iter().all(Option::is_none));
    }
}
