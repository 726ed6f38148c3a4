//! Knowing a call's whole path without walking the stack.
//!
//! A walk notes where each return address lay. If, at a later call from the same depth, all those
//! words still hold the same values, the path is the same: that costs a load per frame. Where one
//! differs, its place and value are the key of the next candidate. Before all that, the path is tried
//! that came after the previous one last time. The words that say where an interpreter's frames
//! stand follow the return addresses.

use core::ptr::NonNull;

use skewline_sys::{Result, memory};

use crate::code::{Interpreter, Link};

const FIRST_SLOTS: usize = 1 << 12;
/// A compiler allocates on a hundred thousand paths.
const MAX_SLOTS: usize = 1 << 18;
const ARENA_LINKS_PER_SLOT: usize = 16;
const HEADER_LINKS: usize = 2;

/// Pairs of a key and where its entry starts in the arena; then the arena, in which an entry is a
/// region and a count, the first key of its path and the start of its successor, and then so many links
/// from the inside out. When full, it starts afresh, and larger.
#[derive(Default)]
pub(super) struct PathCache {
    words: &'static mut [Link],
    slots: usize,
    entries: usize,
    used: usize,
    /// The start of the entry that was found last, or 0.
    last: usize,
}

#[inline(always)]
pub(super) fn key(before: usize, [first, second]: [usize; 2]) -> usize {
    let mix =
        |key: usize, word: usize| (key.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(before, first), second) | 1
}

#[inline(always)]
unsafe fn read(word: usize) -> usize {
    // SAFETY: the caller vouches for the word.
    unsafe { (word as *const usize).read_volatile() }
}

/// # Safety
/// The first link's word lies in a live frame.
#[inline(always)]
pub(super) unsafe fn first_changed(links: &[Link]) -> Option<&Link> {
    let mut rest = links;
    while let [first, second, more @ ..] = rest {
        for link @ &[value, word] in [first, second] {
            // SAFETY: a word is read only if all inner frames are as they were, so its frame exists.
            if unsafe { read(word) } != value {
                return Some(link);
            }
        }
        rest = more;
    }
    // SAFETY: likewise.
    rest.first().filter(|&&[value, word]| unsafe { read(word) } != value)
}

impl PathCache {
    /// The slot that has `key`, or the vacant one that would. At most half are in use.
    #[inline(always)]
    fn slot(&self, key: usize) -> Option<usize> {
        let (slots, mask) = (self.words.get(..self.slots)?, self.slots.checked_sub(1)?);
        (key >> 40..)
            .map(|index| index & mask)
            .find(|&index| slots[index][0] == key || slots[index][0] == 0)
    }

    /// The region of the calling thread's present path, or else the key under which to add it.
    ///
    /// # Safety
    /// `key` comes from the address of a live frame, as it did for the entries.
    #[inline(always)]
    pub(super) unsafe fn find(&mut self, key: usize) -> core::result::Result<u32, usize> {
        if self.last != 0 {
            // SAFETY: `last` and every successor are starts of whole entries. With the same first key,
            // the links start in the same frame.
            unsafe {
                let guess = self.words.get_unchecked(self.last + 1)[1];
                let header = self.words.as_ptr().add(guess);
                let [[region, count], [first_key, _]] =
                    header.cast::<[Link; HEADER_LINKS]>().read();
                let links = core::slice::from_raw_parts(header.add(HEADER_LINKS), count);
                if first_key == key && first_changed(links).is_none() {
                    self.last = guess;
                    return Ok(region as u32);
                }
            }
        }
        // SAFETY: see above.
        unsafe { self.find_unexpected(key) }
    }

    #[inline(never)]
    unsafe fn find_unexpected(&mut self, key: usize) -> core::result::Result<u32, usize> {
        // SAFETY: as for `find`.
        let start = unsafe { self.search(key) }?;
        self.words[start + 1][0] = key;
        if self.last != 0 {
            self.words[self.last + 1][1] = start;
        }
        self.last = start;
        Ok(self.words[start][0] as u32)
    }

    /// The links of the present path, if that is `region`'s. They last until entries are dropped. Those
    /// of an interpreter's thread are not given out, since they are safe only together with the key.
    pub(super) unsafe fn links_of(&self, region: u32, key: usize) -> Option<&[Link]> {
        // SAFETY: as for `find`.
        let start = unsafe { self.search(key) }.ok().filter(|_| Interpreter::context() == 0)?;
        (self.words[start][0] as u32 == region).then(|| self.links(start))
    }

    #[inline(always)]
    fn links(&self, start: usize) -> &[Link] {
        &self.words[start + HEADER_LINKS..][..self.words[start][1]]
    }

    /// The start of the entry.
    #[inline(always)]
    unsafe fn search(&self, mut key: usize) -> core::result::Result<usize, usize> {
        // The next candidate has the links that have matched so far.
        let mut matched = 0;
        loop {
            let start = self
                .slot(key)
                .map(|slot| self.words[slot][1])
                .filter(|&start| start != 0)
                .ok_or(key)?;
            let links = self.links(start);
            // SAFETY: see above.
            let Some(link @ &[_, word]) =
                (unsafe { first_changed(links.get(matched..).ok_or(key)?) })
            else {
                return Ok(start);
            };
            // SAFETY: the link is one of these, and its word has just been read.
            unsafe {
                matched = core::ptr::from_ref(link).offset_from_unsigned(links.as_ptr());
                key = self::key(key, [word, read(word)]);
            }
        }
    }

    /// Room for up to `most` links of a new entry, and whether earlier entries were dropped for it.
    pub(super) fn room(&mut self, most: usize) -> Result<(&mut [Link], bool)> {
        if self.words.is_empty() {
            self.resize(FIRST_SLOTS)?;
        }
        let is_full =
            2 * self.entries >= self.slots || self.used + HEADER_LINKS + most > self.words.len();
        if is_full && (self.slots == MAX_SLOTS || self.resize(4 * self.slots).is_err()) {
            self.clear();
        }
        Ok((&mut self.words[self.used + HEADER_LINKS..][..most], is_full))
    }

    /// Drops all entries, unless it fails.
    fn resize(&mut self, slots: usize) -> Result<()> {
        let words = memory::zeroed_words(2 * (1 + ARENA_LINKS_PER_SLOT) * slots)?.as_chunks_mut().0;
        let old =
            core::mem::replace(self, PathCache { words, slots, entries: 0, used: slots, last: 0 });
        if old.slots > 0 {
            let bytes = size_of_val(old.words);
            // SAFETY: the pages were this cache's alone.
            unsafe { memory::unmap(NonNull::from(old.words).cast(), bytes) };
        }
        Ok(())
    }

    /// Keeps the first `count` links that were written to the room.
    pub(super) fn add(&mut self, key: usize, region: u32, count: usize) {
        if let Some(slot) = self.slot(key) {
            self.words[self.used] = [region as usize, count];
            // No key is 0.
            self.words[self.used + 1] = [0, self.used];
            self.words[slot] = [key, self.used];
            self.used += HEADER_LINKS + count;
            self.entries += 1;
        }
    }

    pub(super) fn clear(&mut self) {
        if core::mem::take(&mut self.entries) > 0 {
            self.words[..self.slots].fill([0; 2]);
            (self.used, self.last) = (self.slots, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_apart_paths_that_differ_in_any_frame() {
        let (mut cache, mut stack) = (PathCache::default(), [0usize; 3]);
        let words = stack.as_mut_ptr();
        for round in 0..4 {
            for region in 0..27 {
                // SAFETY: the words are those of `stack`.
                let links = [1usize, 3, 9].map(|place| unsafe {
                    let (value, word) = (region / place % 3, words.add(place.ilog(3) as usize));
                    word.write(value);
                    [value, word as usize]
                });
                // SAFETY: as above.
                match unsafe { cache.find(key(0, [1, 2])) } {
                    Ok(found) => assert_eq!((round > 0, found as usize), (true, region)),
                    Err(key) => {
                        assert_eq!(round, 0);
                        cache.room(3).unwrap().0.copy_from_slice(&links);
                        cache.add(key, region as u32, 3);
                    }
                }
            }
        }
    }
}
