//! Counting a call that repeats an earlier one, without looking up its path or its aggregate.

use core::ffi::CStr;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::Relaxed;

use super::path_cache::first_changed;
use super::{Aggregate, Construct, Recording};
use crate::code::Link;

/// The way from a call to the values of its aggregate. All zeros is one that leads nowhere.
#[derive(Clone, Copy)]
pub struct Repeat {
    anchor: usize,
    stamp: Stamp,
    links: *const Link,
    link_count: u32,
    pub region: u32,
    values: *mut u8,
}

/// It changes whenever a path's links or an aggregate's values may have moved, or mean something else.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    drops: u32,
    generation: u32,
    era: u32,
    outer_region: u32,
}

impl Recording {
    #[inline(always)]
    fn stamp(&mut self) -> Stamp {
        let thread = self.thread;
        // SAFETY: the gate admits one `Recording` at a time.
        let generation = unsafe { (*thread.aggregates.get()).generation };
        let (era, outer_region) =
            (thread.process.code.era.load(Relaxed), thread.membership.graft().region);
        Stamp { drops: self.wrapped().drops, generation, era, outer_region }
    }

    /// For a call that has just been added to `aggregate`.
    ///
    /// # Safety
    /// `anchor` lies in a live frame of the calling thread.
    #[cold]
    pub unsafe fn prepare_repeat(
        &mut self,
        name: &'static CStr,
        anchor: usize,
        aggregate: Aggregate,
    ) -> Option<Repeat> {
        let (key, stamp, region) =
            (self.path_key(name, anchor, Construct::NONE), self.stamp(), aggregate.region);
        // SAFETY: the gate admits one `Recording` at a time.
        let values =
            unsafe { &mut *self.thread.aggregates.get() }.values(aggregate).map(NonNull::as_ptr)?;
        let wrapped = Some(self.wrapped()).filter(|it| it.era == stamp.era)?;
        // SAFETY: the caller vouches for the anchor.
        let links = unsafe { wrapped.paths.links_of(region, key) }?;
        Some(Repeat {
            anchor,
            stamp,
            links: links.as_ptr(),
            link_count: links.len() as u32,
            region,
            values,
        })
    }

    /// Adds each amount to the value at its place, if the call has the same path as that of `repeat`.
    ///
    /// # Safety
    /// `anchor` lies in a live frame of the thread that has prepared `repeat`, and its family has those places.
    #[inline(always)]
    pub unsafe fn count_repeat<const N: usize>(
        &mut self,
        repeat: &Repeat,
        anchor: usize,
        amounts: [(usize, i64); N],
    ) -> bool {
        // SAFETY: with the same stamp, the links and the values are where they were.
        unsafe {
            let links = || core::slice::from_raw_parts(repeat.links, repeat.link_count as usize);
            let is_same = repeat.anchor == anchor
                && repeat.stamp == self.stamp()
                && first_changed(links()).is_none();
            if !is_same {
                return false;
            }
            for &(place, amount) in &amounts {
                let value = repeat.values.cast::<i64>().add(place);
                value.write_unaligned(value.read_unaligned().wrapping_add(amount));
            }
            true
        }
    }
}
