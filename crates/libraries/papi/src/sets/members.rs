//! Adding, removing and listing a set's events.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Member, table};
use crate::abi::*;
use crate::components::{COUNTERS, MAX_MULTIPLEXED};
use crate::events;
use crate::status::{Result, number, report, require, status};

fn add(handle: i32, code: i32) -> Result<()> {
    table::change(handle, |set| {
        require(
            code & UE_MASK != 0 && set.component.is_none_or(|component| component == COUNTERS),
            EINVAL,
        )?;
        set.require_stopped()?;
        require(set.index_of(code).is_none(), ECNFLCT)?;
        require(set.members.len() < MAX_MULTIPLEXED as usize, ECOUNT)?;
        set.counters.add(events::event(code)?)?;
        set.members.push(Member {
            code,
            offset: 0.into(),
            state: 0,
            index: Arc::new(set.members.len().into()),
        });
        set.component = Some(COUNTERS);
        Ok(())
    })
}

fn remove(handle: i32, code: i32) -> Result<()> {
    table::change(handle, |set| {
        let index = set.index_of(code).ok_or(EINVAL)?;
        set.counters.remove(index)?;
        set.members.remove(index);
        set.members
            .iter()
            .enumerate()
            .for_each(|(index, member)| member.index.store(index, Relaxed));
        Ok(())
    })
}

/// Stops at the first failure, and then returns how many succeeded, if any did.
fn for_each(handle: i32, codes: Array<i32>, count: i32, action: fn(i32, i32) -> Result<()>) -> i32 {
    number(|| {
        require(count > 0, EINVAL)?;
        // SAFETY: the array has `count` elements.
        for (done, &mut code) in (0..).zip(unsafe { codes.first(count as usize) }?) {
            if let Err(code) = action(handle, code).map_err(report) {
                return Ok(if done == 0 { code } else { done });
            }
        }
        Ok(OK)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_add_event(handle: i32, code: i32) -> i32 {
    status(|| add(handle, code))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_add_named_event(handle: i32, name: Text) -> i32 {
    status(|| add(handle, events::code(&name.get()?)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_add_events(handle: i32, codes: Array<i32>, count: i32) -> i32 {
    for_each(handle, codes, count, add)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_remove_event(handle: i32, code: i32) -> i32 {
    status(|| remove(handle, code))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_remove_named_event(handle: i32, name: Text) -> i32 {
    status(|| remove(handle, events::code(&name.get()?)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_remove_events(handle: i32, codes: Array<i32>, count: i32) -> i32 {
    for_each(handle, codes, count, remove)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_num_events(handle: i32) -> i32 {
    number(|| table::with(handle, |set| Ok(set.members.len() as i32)))
}

/// With no room, this only gives the number.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_list_events(handle: i32, codes: Array<i32>, count: Option<&mut i32>) -> i32 {
    status(|| {
        let count = count.filter(|count| **count >= 0).ok_or(EINVAL)?;
        table::with(handle, |set| {
            let mut length = set.members.len();
            if *count > 0 {
                length = length.min(*count as usize);
                // SAFETY: the array has `count` elements.
                let codes = unsafe { codes.first(length) }?;
                codes.iter_mut().zip(&set.members).for_each(|(code, member)| *code = member.code);
            }
            *count = length as i32;
            Ok(())
        })
    })
}
