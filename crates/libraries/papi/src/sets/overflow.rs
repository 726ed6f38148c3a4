//! Calling the program when an event passes a threshold.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use skewline_counters::Overflow;

use super::table;
use crate::abi::*;
use crate::status::{Result, require, status};

/// Connects `action` to an event, or with a threshold of 0 disconnects what had that `state`.
/// It is given the event's index in the set.
///
/// # Safety
/// `action` is fit for a signal handler.
pub unsafe fn connect(
    handle: i32,
    code: i32,
    threshold: i32,
    state: i32,
    action: impl Fn(usize, &Overflow) + Send + Sync + 'static,
) -> Result<()> {
    table::change(handle, |set| {
        set.require_stopped()?;
        let index = set.index_of(code).ok_or(ENOEVNT)?;
        let member = &mut set.members[index];
        if threshold == 0 {
            require(member.state & state == state, EINVAL)?;
            set.counters.clear_overflow(index)?;
            member.state = 0;
            return Ok(());
        }
        // The overflow vector has one bit for each event.
        require(threshold > 0 && index < 64, EINVAL)?;
        let place = Arc::clone(&member.index);
        // SAFETY: the caller vouches for the action.
        unsafe {
            set.counters
                .on_overflow(index, threshold as u64, move |at| action(place.load(Relaxed), at))
        }?;
        member.state = state;
        Ok(())
    })
}

/// The flags choose between interrupts and polling, and are ignored: an event is polled only if it
/// cannot interrupt.
#[unsafe(no_mangle)]
extern "C" fn PAPI_overflow(
    handle: i32,
    code: i32,
    threshold: i32,
    _flags: i32,
    handler: Option<OverflowHandler>,
) -> i32 {
    status(|| {
        require(threshold == 0 || handler.is_some(), EINVAL)?;
        let call = move |index: usize, at: &Overflow| {
            _ = handler.map(|handler| handler(handle, at.address, 1 << index, at.context))
        };
        // SAFETY: the program knows that its handler runs in a signal handler.
        unsafe { connect(handle, code, threshold, OVERFLOWING, call) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_get_overflow_event_index(
    handle: i32,
    vector: i64,
    indexes: Array<i32>,
    count: Option<&mut i32>,
) -> i32 {
    status(|| {
        let count = count.filter(|count| **count > 0 && vector != 0).ok_or(EINVAL)?;
        let length = table::with(handle, |set| Ok(set.members.len().min(64) as i32))?;
        require(length > 0, EINVAL)?;
        // SAFETY: the array has `count` elements.
        let places = unsafe { indexes.first(*count as usize) }?.iter_mut();
        let found = (0..length).filter(|index| vector >> index & 1 != 0);
        *count = 0;
        for (place, index) in places.zip(found) {
            *place = index;
            *count += 1;
        }
        Ok(())
    })
}
