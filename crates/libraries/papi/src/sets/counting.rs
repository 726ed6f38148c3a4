//! Starting, reading and stopping.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_counters::Count;

use super::{Set, table};
use crate::abi::*;
use crate::status::{Result, require, status};
use crate::timers::PAPI_get_real_cyc;

/// PAPI has no way to mark an estimate. A program expects one only if it has asked to multiplex.
#[inline(always)]
pub fn value_of(count: Count, is_multiplexed: bool) -> i64 {
    if count.is_estimate() {
        warn_once(count, is_multiplexed);
    }
    count.value().unwrap_or(0)
}

/// This may run in an overflow handler.
#[cold]
fn warn_once(count: Count, is_multiplexed: bool) {
    static IS_SAID: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    let (kind, line) = match count.value() {
        None => (0, "PAPI (Skewline): an event had no turn at a counter yet, and reads as 0\n"),
        Some(_) if is_multiplexed => return,
        Some(_) => (
            1,
            "PAPI (Skewline): an event lacked a counter for a while; its count is an estimate\n",
        ),
    };
    if !IS_SAID[kind].swap(true, Relaxed) {
        // SAFETY: the line has that length.
        unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
    }
}

impl Set {
    #[inline(always)]
    fn values<'a>(&self, values: Array<i64>) -> Result<&'a mut [i64]> {
        // SAFETY: the array has an element for each event.
        unsafe { values.first(self.members.len()) }
    }

    #[inline(always)]
    fn value(&self, index: usize, count: Count) -> i64 {
        value_of(count, self.settings.multiplex)
            .wrapping_add(self.members[index].offset.load(Relaxed))
    }

    fn clear_offsets(&self) {
        self.members.iter().for_each(|member| member.offset.store(0, Relaxed));
    }
}

#[inline(always)]
fn read(set: &Set, values: Array<i64>) -> Result<()> {
    let values = set.values(values)?;
    Ok(set.counters.read_with(
        #[inline(always)]
        |index, count| values[index] = set.value(index, count),
    )?)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_start(handle: i32) -> i32 {
    status(|| {
        table::change(handle, |set| {
            set.require_stopped()?;
            require(!set.members.is_empty(), EINVAL)?;
            set.clear_offsets();
            Ok(set.counters.start()?)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_read(handle: i32, values: Array<i64>) -> i32 {
    status(
        #[inline(always)]
        || {
            table::with(
                handle,
                #[inline(always)]
                |set| read(set, values),
            )
        },
    )
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_read_ts(handle: i32, values: Array<i64>, cycles: Out<i64>) -> i32 {
    status(|| {
        table::with(handle, |set| read(set, values)).and_then(|()| cycles.set(PAPI_get_real_cyc()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_accum(handle: i32, sums: Array<i64>) -> i32 {
    status(|| {
        table::with(handle, |set| {
            let sums = set.values(sums)?;
            set.counters.take_with(|index, count| {
                sums[index] = sums[index].wrapping_add(set.value(index, count))
            })?;
            set.clear_offsets();
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_reset(handle: i32) -> i32 {
    status(|| table::with(handle, |set| Ok(set.counters.reset().map(|()| set.clear_offsets())?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_write(handle: i32, values: Array<i64>) -> i32 {
    status(|| {
        table::with(handle, |set| {
            let values = set.values(values)?;
            Ok(set
                .counters
                .take_with(|index, _| set.members[index].offset.store(values[index], Relaxed))?)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_stop(handle: i32, values: Array<i64>) -> i32 {
    status(|| {
        table::with(handle, |set| {
            set.counters.stop()?;
            // Moving the counts into the offsets keeps them readable, and spares the next start a read.
            set.counters.take_with(|index, count| {
                set.members[index].offset.store(set.value(index, count), Relaxed)
            })?;
            for (value, member) in set.values(values).into_iter().flatten().zip(&set.members) {
                *value = member.offset.load(Relaxed);
            }
            Ok(())
        })
    })
}
