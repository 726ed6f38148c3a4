//! Where POSIX threads block, and who lets them go on.
//!
//! A lock is tried first, so one that is free leaves no record.

mod conditions;
mod life;
mod locks;
mod mutex;

use core::ffi::{CStr, c_int};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_recorder::{Awaited, Description, Process, Recording, Release, Source, Thread};
use skewline_sys::arch::ReturnAddress;

pub use life::creating;

/// Runtimes whose threads idle and hand work on through these calls. What of that concerns the
/// program is recorded by their own sources.
static RUNTIMES: &[&str] = &[
    "libmpi",
    "libmpich",
    "libopen",
    "libpmix",
    "mca",
    "libucs",
    "libucp",
    "libuct",
    "libfabric",
    "libevent",
    "libslurm",
    "libgomp",
    "libomp",
    "libiomp",
    "libjvm",
    "libjli",
    "libcuda",
    "libcupti",
];

static IS_ON: AtomicBool = AtomicBool::new(false);

pub struct Pthreads;

impl Source for Pthreads {
    fn describe(&self) -> Description {
        Description {
            name: "pthreads",
            usage: "pthreads",
            summary: "Waits at locks, condition variables, barriers and joins; needs no rebuild",
            is_default: true,
        }
    }

    fn start_process(&self, _: &'static Process, _: &str) -> Result<(), &'static str> {
        locks::resolve();
        conditions::resolve();
        life::resolve();
        if !IS_ON.swap(true, Relaxed) {
            mutex::check_protocol(locks::real_lock_and_unlock());
        }
        Ok(())
    }
}

/// Defines `real::NAME(a, b, c, d)` for each function, and `resolve`. Looking one up later could
/// wait for the loader's lock while the program holds one of its own.
macro_rules! real_functions {
    ($($name:ident $(@ $version:literal)?),* $(,)?) => {
        mod real {$(
            pub mod $name {
                #[inline(always)]
                pub fn address() -> usize {
                    static NEXT: skewline_sys::symbol::Next = skewline_sys::symbol::Next::new(concat!(stringify!($name), "\0"));
                    $(NEXT.address_of_version($version);)?
                    NEXT.address()
                }
            }

            #[inline(always)]
            pub unsafe fn $name(words: super::super::Words) -> core::ffi::c_int {
                // SAFETY: the caller keeps the function's contract.
                unsafe { super::super::call($name::address(), words) }
            }
        )*}

        pub(super) fn resolve() {
            $(real::$name::address();)*
        }
    };
}
use real_functions;

/// A call's arguments, the first of which is its object. A function ignores those beyond its own.
type Words = [usize; 4];

#[inline(always)]
unsafe fn call(function: usize, [a, b, c, d]: Words) -> c_int {
    type Function = unsafe extern "C" fn(usize, usize, usize, usize) -> c_int;
    // SAFETY: the caller vouches for the function and its arguments.
    unsafe { core::mem::transmute::<usize, Function>(function)(a, b, c, d) }
}

/// Exports `$name` as `$body`, which has the arguments, the return address and the name.
macro_rules! export {
    ($($name:ident),+ => |$words:ident, $from:ident, $real:ident, $label:ident| $body:expr) => {$(
        const _: () = {
            skewline_sys::export_with_return_address!($name => wrapper);

            unsafe extern "C" fn wrapper(a: usize, b: usize, c: usize, d: usize, $from: skewline_sys::arch::ReturnAddress) -> core::ffi::c_int {
                let ($words, $real) = ([a, b, c, d], real::$name);
                let $label = const { crate::real::c_name(concat!(stringify!($name), "\0")) };
                // SAFETY: the program's own call.
                unsafe { $body }
            }
        };
    )+};
}
use export;

/// `None` unless a call from there is the program's own business.
fn recording_for(from: ReturnAddress) -> Option<Recording> {
    IS_ON.load(Relaxed).then_some(())?;
    let mut recording = Recording::quickly().or_else(|| Thread::current()?.try_record())?;
    let is_internal =
        recording.is_in_wrapped_call() || recording.is_in_library(from.get(), RUNTIMES);
    (!is_internal).then_some(recording)
}

/// Makes a call that blocks until a release.
#[inline(never)]
unsafe fn blocking(
    (real, words): (unsafe fn(Words) -> c_int, Words),
    (name, from): (&'static CStr, ReturnAddress),
    (kind, holder): (u32, u32),
) -> c_int {
    let anchor = &raw const words as usize;
    let waiting = recording_for(from).and_then(|mut recording| {
        // SAFETY: the anchor lies in this frame or the wrapper's.
        let region = unsafe { recording.call_region(name, anchor) }?;
        Some(recording.begin_wait(region, anchor, Awaited { kind, object: words[0], holder }))
    });
    // SAFETY: the program's own call.
    let result = unsafe { real(words) };
    waiting.into_iter().for_each(|waiting| waiting.end());
    result
}

/// Makes a call that unlocks or signals.
#[inline(always)]
unsafe fn releasing(
    real: unsafe fn(Words) -> c_int,
    object: usize,
    name: &'static CStr,
    from: ReturnAddress,
) -> c_int {
    #[cold]
    #[inline(never)]
    unsafe fn awaited(
        object: usize,
        real: unsafe fn(Words) -> c_int,
        name: &'static CStr,
        from: ReturnAddress,
    ) -> c_int {
        let release = Release::if_due(object);
        // SAFETY: the program's own call.
        let result = unsafe { real([object, 0, 0, 0]) };
        record_release(release.filter(|_| result == 0), name, from);
        result
    }
    // SAFETY: the program's own call.
    unsafe {
        if Release::may_be_due(object) {
            awaited(object, real, name, from)
        } else {
            real([object, 0, 0, 0])
        }
    }
}

fn record_release(release: Option<Release>, name: &'static CStr, from: ReturnAddress) {
    if let Some(release) = release
        && let Some(mut recording) = recording_for(from)
    {
        release.record(&mut recording, name);
    }
}
