//! From a handle to its set, without a lock, so that an overflow handler may read counters.

use std::ptr;
use std::sync::atomic::{
    AtomicPtr,
    Ordering::{AcqRel, Acquire, Release},
};

use super::Set;
use crate::abi::*;
use crate::shared::Shared;
use crate::status::Result;

/// Only the pages in use take memory.
static SETS: [AtomicPtr<Set>; 1 << 16] = [const { AtomicPtr::new(ptr::null_mut()) }; _];
/// For each handle in use, the registration of the thread that created it.
static CREATORS: Shared<Vec<Option<u64>>> = Shared::new(Vec::new());

#[inline(always)]
fn find(handle: i32) -> *mut Set {
    SETS.get(handle as usize).map_or(ptr::null_mut(), |set| set.load(Acquire))
}

/// For what may be done to a running set, and so from an overflow handler.
#[inline(always)]
pub fn with<T>(handle: i32, body: impl FnOnce(&Set) -> Result<T>) -> Result<T> {
    // SAFETY: a set is for one thread at a time, so nobody changes or destroys it meanwhile.
    body(unsafe { find(handle).as_ref() }.ok_or(ENOEVST)?)
}

pub fn change<T>(handle: i32, body: impl FnOnce(&mut Set) -> Result<T>) -> Result<T> {
    // SAFETY: as above. A handler runs only while the set does, and then every change is refused.
    body(unsafe { find(handle).as_mut() }.ok_or(ENOEVST)?)
}

pub fn insert(set: Set, creator: u64) -> Result<i32> {
    CREATORS.with(|creators| {
        let handle = creators.iter().position(Option::is_none).unwrap_or(creators.len());
        SETS.get(handle).ok_or(ENOMEM)?.store(Box::into_raw(Box::new(set)), Release);
        creators.resize(creators.len().max(handle + 1), None);
        creators[handle] = Some(creator);
        Ok(handle as i32)
    })
}

fn detach(handle: usize, creator: &mut Option<u64>) -> Option<Box<Set>> {
    creator.take()?;
    // SAFETY: a handle with a creator holds a pointer from a box.
    Some(unsafe { Box::from_raw(SETS[handle].swap(ptr::null_mut(), AcqRel)) })
}

pub fn destroy(handle: i32) {
    CREATORS.with(|creators| detach(handle as usize, creators.get_mut(handle as usize)?));
}

/// Destroys the sets whose creators `is_chosen` picks.
pub fn destroy_where(is_chosen: impl Fn(u64) -> bool) {
    let sets: Vec<_> = CREATORS.with(|creators| {
        let chosen =
            creators.iter_mut().enumerate().filter(|(_, creator)| creator.is_some_and(&is_chosen));
        chosen.filter_map(|(handle, creator)| detach(handle, creator)).collect()
    });
    // Closing counters is slow, so it happens outside the lock.
    drop(sets);
}
