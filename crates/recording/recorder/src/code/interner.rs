//! Ids for the places in code that a virtual machine or an interpreter runs.
//!
//! An id belongs to a name and a line, not to an address, since the memory of old code is given to new.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_sys::lock::Lock;
use skewline_sys::signal::Blocked;
use skewline_sys::{Result, memory};

use super::AddressMap;

const CACHE_ENTRIES: usize = 1 << 15;

pub struct Interner {
    /// Spares most frames the reading of names. An entry is half of its key's hash, and an id.
    cache: &'static [AtomicUsize],
    /// By the hash of their definitions.
    ids: AddressMap<u32>,
    /// Held to add an id.
    counter: Lock<u32>,
}

fn hash(words: impl IntoIterator<Item = usize>) -> usize {
    words.into_iter().fold(0x243f_6a88_85a3_08d3, |hash, word| {
        let product = (hash ^ word) as u128 * 0x9e37_79b9_7f4a_7c15;
        product as usize ^ (product >> 64) as usize
    })
}

impl Interner {
    pub fn new() -> Result<Interner> {
        let words = memory::zeroed_words(CACHE_ENTRIES)?;
        // SAFETY: an atomic has the layout of its word, and nothing else refers to these.
        let cache = unsafe { &*(&raw mut *words as *const [AtomicUsize]) };
        Ok(Interner { cache, ids: AddressMap::new(), counter: Lock::new(0) })
    }

    /// What `find` has lately given for `key`, or gives now.
    pub fn cached<const N: usize>(
        &self,
        key: [usize; N],
        find: impl FnOnce() -> Option<u32>,
    ) -> Option<u32> {
        let key = hash(key);
        let entry = &self.cache[key % CACHE_ENTRIES];
        match entry.load(Relaxed) {
            found if found != 0 && found >> 32 == key >> 32 => Some(found as u32),
            _ => find().inspect(|&id| entry.store(key >> 32 << 32 | id as usize, Relaxed)),
        }
    }

    /// The id of what `words` describe. If that is new, `define` gives it one, and may keep a count.
    pub fn intern(
        &self,
        words: impl IntoIterator<Item = usize>,
        blocked: &Blocked,
        define: impl FnOnce(&mut u32) -> Option<u32>,
    ) -> Option<u32> {
        // The map has its own uses for the lowest key and the highest.
        let key = hash(words) >> 1 | 1;
        self.ids.get(key).or_else(|| {
            let mut counter = self.counter.lock(blocked);
            self.ids.get(key).or_else(|| {
                define(&mut counter).inspect(|&id| _ = self.ids.set(key, Some(id), blocked))
            })
        })
    }
}
