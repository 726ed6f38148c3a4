//! A rank that sleeps holds up the others, and leaves no samples to say where. So the sleeps of
//! threads that call MPI are recorded with their paths.

use core::ffi::{c_int, c_uint};

use libc::{clockid_t, timespec};
use skewline_recorder::Recording;
use skewline_sys::clock;

use super::function::Kind;
use super::intercept::OUTER_CALL;
use super::startup;
use crate::real;

struct Sleep {
    start_ticks: u64,
    /// One in a loop of polls has no events, so that the polls still fold.
    is_entered: bool,
}

impl Sleep {
    /// `None` if the sleep is not one of a rank's own.
    fn begin(anchor: usize) -> Option<Sleep> {
        startup::abi_for(Kind::Plain)?;
        let mut recording = Recording::if_free()?;
        OUTER_CALL.of(recording.thread)?.get().is_between_calls.then_some(())?;
        let sleep = Sleep { start_ticks: clock::ticks(), is_entered: !recording.is_polling() };
        if sleep.is_entered {
            // SAFETY: the anchor lies in the wrapper's frame.
            let region = unsafe { recording.call_region(c"[asleep]", anchor) }?;
            recording.enter_call(region, anchor);
        }
        Some(sleep)
    }

    fn end(self) {
        let Some(mut recording) = Recording::if_free() else { return };
        recording.excuse_since(self.start_ticks);
        if self.is_entered {
            recording.exit_call();
        }
    }
}

macro_rules! sleeps {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            let anchor = 0u8;
            let sleep = Sleep::begin(&raw const anchor as usize);
            // SAFETY: the program's own call.
            let result = unsafe { real::$name($($argument),*) };
            if let Some(sleep) = sleep {
                sleep.end();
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
