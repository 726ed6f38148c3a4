//! The calls by which a program starts a profiler of its own. Each makes us give way, and then goes
//! on to the program's CUPTI, whether it is linked or was found with `dlsym`.

#![allow(non_snake_case, reason = "these are CUPTI's names")]

use core::ffi::{c_char, c_void};
use core::mem::transmute;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use skewline_cupti::Status;
use skewline_sys::arch::ReturnAddress;
use skewline_sys::symbol::{self, Bindings};

use super::handover;
use crate::follow::lookups::{Dlsym, Lookup, real_dlsym};

/// None has more arguments, and each ignores those beyond its own.
type Function = unsafe extern "C" fn(usize, usize, usize, usize) -> Status;

struct Entry {
    name: &'static core::ffi::CStr,
    /// What `dlsym` has found for the program, and what the program has got in its place.
    found: AtomicUsize,
    stand_in: Function,
}

macro_rules! entries {
    ($($name:ident)*) => {
        static ENTRIES: &[&Entry] = &[$({
            static ENTRY: Entry = Entry {
                name: crate::real::c_name(concat!(stringify!($name), "\0")),
                found: AtomicUsize::new(0),
                stand_in,
            };
            skewline_sys::export_with_return_address!($name => linked);

            unsafe extern "C" fn linked(a: usize, b: usize, c: usize, d: usize, from: ReturnAddress) -> Status {
                static BINDINGS: Bindings = Bindings::NONE;
                // SAFETY: the program's own call.
                unsafe { call(BINDINGS.address_for(ENTRY.name, from.get()), [a, b, c, d]) }
            }

            unsafe extern "C" fn stand_in(a: usize, b: usize, c: usize, d: usize) -> Status {
                // SAFETY: the program's own call.
                unsafe { call(ENTRY.found.load(Relaxed), [a, b, c, d]) }
            }
            &ENTRY
        }),*];
    };
}

// NVIDIA asks clients to subscribe first, but many begin with one of the others.
entries! {
    cuptiSubscribe cuptiSubscribe_v2 cuptiFinalize
    cuptiActivityRegisterCallbacks cuptiActivityRegisterTimestampCallback cuptiActivitySetAttribute
    cuptiActivityEnable cuptiActivityEnableContext cuptiActivityEnableAndDump
    cuptiActivityEnableHWTrace cuptiActivityDisable
    cuptiProfilerInitialize cuptiPCSamplingEnable
}

pub fn is_wrapped(name: &[u8]) -> bool {
    ENTRIES.iter().any(|entry| entry.name.to_bytes() == name)
}

/// `real` is 0 if a weak reference has led the program to a function that its CUPTI lacks.
unsafe fn call(real: usize, [a, b, c, d]: [usize; 4]) -> Status {
    if real == 0 {
        return Status::NOT_SUPPORTED;
    }
    handover::give_way();
    // SAFETY: the caller vouches for the function and its arguments.
    unsafe { transmute::<usize, Function>(real)(a, b, c, d) }
}

fn entry_for(lookup: Lookup) -> Option<&'static Entry> {
    ENTRIES.iter().copied().find(|entry| lookup.is_for(entry.name))
}

pub fn answer_to(lookup: Lookup) -> Option<Dlsym> {
    let entry = entry_for(lookup).filter(|_| !symbol::is_ours(lookup.from))?;
    // The default scope has the caller's own dependencies too, and always our export first.
    let is_exported_for_caller = lookup.handle == libc::RTLD_DEFAULT
        && symbol::lookup_from(lookup.from, entry.name).is_some();
    (!is_exported_for_caller).then_some(find)
}

unsafe extern "C" fn find(handle: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: the program's own call.
    let (lookup, found) = unsafe {
        let found = match real_dlsym()(handle, name) {
            // Our export must not make a program believe that it has CUPTI.
            found if symbol::is_ours(found) => real_dlsym()(libc::RTLD_NEXT, name),
            found => found,
        };
        (Lookup::new(0, handle, name), found)
    };
    let Some(entry) = entry_for(lookup).filter(|_| found != 0) else { return found };
    match entry.found.compare_exchange(0, found, Relaxed, Relaxed) {
        // The stand-in can serve only one copy of CUPTI.
        Err(other) if other != found => {
            handover::give_way();
            found
        }
        _ => entry.stand_in as usize,
    }
}
