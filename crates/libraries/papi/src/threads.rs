//! Registered threads, their storage, and the program's two locks.

use std::cell::Cell;
use std::ffi::c_ulong;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

use crate::abi::*;
use crate::shared::{self, Lock, Shared};
use crate::status::{Result, require, status};
use crate::{library, rates, sets};

pub type Identify = extern "C" fn() -> c_ulong;

/// Records are reused but never freed, so that a signal handler can reach its own without a lock.
#[derive(Default)]
struct Record {
    /// Unique to one registration; 0 while the record is free.
    serial: AtomicU64,
    id: AtomicU64,
    generation: AtomicU64,
    slots: [AtomicUsize; NUM_TLS as usize],
}

impl Record {
    /// A forked child has the records of its parent's threads, but not the threads.
    fn is_live(&self) -> bool {
        self.serial.load(SeqCst) != 0 && self.generation.load(SeqCst) == shared::generation().into()
    }
}

static RECORDS: Shared<Vec<&Record>> = Shared::new(Vec::new());
static LAST_SERIAL: AtomicU64 = AtomicU64::new(0);
/// The address of the program's `Identify`, or 0.
static IDENTIFY: AtomicUsize = AtomicUsize::new(0);
static LOCKS: [Lock; NUM_LOCK as usize] = [const { Lock::new() }; _];

thread_local! {
    static OWN: Cell<Option<(&'static Record, u64)>> = const { Cell::new(None) };
}

fn registered() -> Option<&'static Record> {
    OWN.get().filter(|(record, serial)| record.serial.load(SeqCst) == *serial).map(|own| own.0)
}

fn program_id() -> Option<c_ulong> {
    // SAFETY: the word is 0 or such a function.
    unsafe { std::mem::transmute::<usize, Option<Identify>>(IDENTIFY.load(SeqCst)) }
        .map(|identify| identify())
}

fn own() -> &'static Record {
    let record = registered().unwrap_or_else(|| {
        let id = program_id().unwrap_or_else(|| std::process::id().into());
        RECORDS.with(|records| {
            let free = records.iter().copied().find(|record| record.serial.load(SeqCst) == 0);
            let record = free.unwrap_or_else(|| *records.push_mut(Box::leak(Box::default())));
            let serial = LAST_SERIAL.fetch_add(1, SeqCst) + 1;
            record.slots.iter().for_each(|slot| slot.store(0, SeqCst));
            record.id.store(id, SeqCst);
            record.serial.store(serial, SeqCst);
            OWN.set(Some((record, serial)));
            record
        })
    });
    record.generation.store(shared::generation().into(), SeqCst);
    record
}

/// Registers the calling thread if need be, and gives a number that no other registration has.
pub fn register() -> u64 {
    own().serial.load(SeqCst)
}

pub fn forget_all() {
    IDENTIFY.store(0, SeqCst);
    RECORDS.with(|records| records.iter().for_each(|record| record.serial.store(0, SeqCst)));
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_thread_init(identify: Option<Identify>) -> i32 {
    status(|| {
        library::require_initialized()?;
        let identify = identify.ok_or(EINVAL)?;
        IDENTIFY.store(identify as usize, SeqCst);
        library::reach(THREAD_LEVEL_INITED);
        own().id.store(identify(), SeqCst);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_thread_id() -> c_ulong {
    program_id().unwrap_or(EMISC as c_ulong)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_register_thread() -> i32 {
    status(|| library::require_initialized().map(|()| _ = own()))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_unregister_thread() -> i32 {
    status(|| {
        let serial = registered().ok_or(EMISC)?.serial.swap(0, SeqCst);
        rates::stop();
        sets::table::destroy_where(|creator| creator == serial);
        Ok(())
    })
}

/// Fills those of the two arrays that are given, as far as `count` allows.
fn list(slot: usize, all: &mut AllThreads) -> Result<()> {
    let only_counts = all.ids.is_null() && all.values.is_null();
    require(only_counts || all.count > 0, EINVAL)?;
    let room = if only_counts { usize::MAX } else { all.count as usize };
    registered().inspect(|_| _ = own());
    RECORDS.with(|records| {
        let live: Vec<_> = records.iter().filter(|record| record.is_live()).take(room).collect();
        // SAFETY: each array that is given has room for `count` elements.
        let (ids, values) = unsafe { (all.ids.first(live.len()), all.values.first(live.len())) };
        ids.into_iter().flatten().zip(&live).for_each(|(id, record)| *id = record.id.load(SeqCst));
        values
            .into_iter()
            .flatten()
            .zip(&live)
            .for_each(|(value, record)| *value = record.slots[slot].load(SeqCst));
        all.count = live.len() as i32;
    });
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_list_threads(ids: Array<c_ulong>, count: Option<&mut i32>) -> i32 {
    status(|| {
        let count = count.ok_or(EINVAL)?;
        let mut all = AllThreads { count: *count, ids, values: Array::NULL };
        list(0, &mut all).map(|()| *count = all.count)
    })
}

fn slot_index(slot: i32) -> Result<usize> {
    library::require_initialized()?;
    require((0..NUM_TLS).contains(&slot), EINVAL).map(|()| slot as usize)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_thr_specific(slot: i32, value: usize) -> i32 {
    status(|| slot_index(slot).map(|slot| own().slots[slot].store(value, SeqCst)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PAPI_get_thr_specific(slot: i32, value: *mut usize) -> i32 {
    status(|| {
        let index = slot_index(slot & !TLS_ALL_THREADS)?;
        // SAFETY: the flag says which of the two the pointer is to.
        unsafe {
            if slot & TLS_ALL_THREADS != 0 {
                return list(index, value.cast::<AllThreads>().as_mut().ok_or(EINVAL)?);
            }
            *value.as_mut().ok_or(EINVAL)? = own().slots[index].load(SeqCst);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_lock(lock: i32) -> i32 {
    status(|| LOCKS.get(lock as usize).map(Lock::acquire).ok_or(EINVAL.into()))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_unlock(lock: i32) -> i32 {
    status(|| LOCKS.get(lock as usize).map(Lock::release).ok_or(EINVAL.into()))
}
