//! A rank that sleeps holds up the others, and leaves no samples to say where. So the sleeps of
//! threads that call MPI are recorded with their paths.

use core::ffi::{c_int, c_uint};

use libc::{clockid_t, timespec};
use skewline_recorder::Recording;

use super::function::Kind;
use super::intercept::OUTER_CALL;
use super::startup;
use crate::real;

/// Enters the region of a sleep, if that is the program's and is not part of a loop of polls.
fn enter(anchor: usize) -> Option<()> {
    startup::abi_for(Kind::Plain)?;
    let mut recording = Recording::if_free()?;
    let is_between_calls = OUTER_CALL.of(recording.thread)?.get().is_between_calls;
    (is_between_calls && !recording.is_polling()).then_some(())?;
    // SAFETY: the anchor lies in the wrapper's frame.
    let region = unsafe { recording.call_region(c"[asleep]", anchor) }?;
    recording.enter_call(region, anchor);
    Some(())
}

macro_rules! sleeps {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            let anchor = 0u8;
            let is_entered = enter(&raw const anchor as usize).is_some();
            // SAFETY: the program's own call.
            let result = unsafe { real::$name($($argument),*) };
            if is_entered && let Some(mut recording) = Recording::if_free() {
                recording.exit_call();
            }
            result
        }
    )*};
}

sleeps! {
    sleep(seconds: c_uint) -> c_uint;
    usleep(microseconds: c_uint) -> c_int;
    nanosleep(time: *const timespec, left: *mut timespec) -> c_int;
    clock_nanosleep(clock: clockid_t, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int;
}
