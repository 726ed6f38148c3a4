//! The types and numbers of `acc_prof.h`, version 201711.

use core::ffi::{c_char, c_void};
use core::mem::offset_of;

pub const VERSION: i32 = 201711;
pub const ASYNC_SYNC: isize = -2;
pub const DEVICE_HOST: i32 = 2;

/// Values of `acc_event_t`. A pair is named by its start, and its end is the next number.
pub mod event {
    pub const NONE: i32 = 0;
    pub const INIT: i32 = 1;
    pub const SHUTDOWN: i32 = 3;
    pub const RUNTIME_SHUTDOWN: i32 = 5;
    pub const CREATE: i32 = 6;
    pub const DELETE: i32 = 7;
    pub const ALLOC: i32 = 8;
    pub const FREE: i32 = 9;
    pub const ENTER_DATA: i32 = 10;
    pub const EXIT_DATA: i32 = 12;
    pub const UPDATE: i32 = 14;
    pub const COMPUTE: i32 = 16;
    pub const LAUNCH: i32 = 18;
    pub const UPLOAD: i32 = 20;
    pub const DOWNLOAD: i32 = 22;
    pub const WAIT: i32 = 24;
    pub const LAST: i32 = 26;

    pub fn is_start(event: i32) -> bool {
        matches!(event, INIT | SHUTDOWN) || (ENTER_DATA..LAST).contains(&event) && event % 2 == 0
    }

    pub fn is_end(event: i32) -> bool {
        is_start(event.wrapping_sub(1))
    }

    /// Whether its details are a [`DataEvent`](super::DataEvent).
    pub fn has_data(event: i32) -> bool {
        (CREATE..=FREE).contains(&event) || (UPLOAD..WAIT).contains(&event)
    }

    pub fn has_launch(event: i32) -> bool {
        (LAUNCH..UPLOAD).contains(&event)
    }
}

/// Values of `acc_construct_t`.
pub mod construct {
    pub const KERNELS: i32 = 1;
    pub const DATA: i32 = 3;
    pub const HOST_DATA: i32 = 6;
    pub const DECLARE: i32 = 8;
    pub const SERIAL: i32 = 16;
}

/// Values of `acc_register_t`.
pub mod request {
    pub const REFERENCE: i32 = 0;
    pub const TOGGLE: i32 = 1;
    pub const TOGGLE_PER_THREAD: i32 = 2;
}

#[repr(C)]
pub struct Info {
    pub event: i32,
    pub valid_bytes: i32,
    pub version: i32,
    pub device_type: i32,
    pub device_number: i32,
    pub thread_id: i32,
    /// The value of the `async` clause.
    pub queue: isize,
    /// The runtime's own number for that.
    pub mapped_queue: isize,
    pub file: *const c_char,
    pub function: *const c_char,
    /// The first and last of the construct, then of the function.
    pub lines: [i32; 4],
}

/// What the details of every event start with.
#[repr(C)]
pub struct Event {
    pub event: i32,
    pub valid_bytes: i32,
    pub construct: i32,
    pub implicit: i32,
    pub tool_info: usize,
}

/// The details of a launch have the same size.
#[repr(C)]
pub struct DataEvent {
    pub head: Event,
    pub variable: *const c_char,
    pub bytes: usize,
    pub addresses: [usize; 2],
}

#[repr(C)]
pub struct Api {
    pub device_api: i32,
    pub valid_bytes: i32,
    pub device_type: i32,
    pub vendor: i32,
    pub handles: [usize; 3],
}

const _: () = {
    assert!(size_of::<Info>() == 72 && offset_of!(Info, queue) == 24);
    assert!(size_of::<Event>() == 24 && size_of::<DataEvent>() == 56 && size_of::<Api>() == 40);
};

pub type Callback = unsafe extern "C" fn(*mut Info, *mut Event, *mut Api);
pub type Register = unsafe extern "C" fn(i32, Option<Callback>, i32);
pub type Lookup = unsafe extern "C" fn(*const c_char) -> *const c_void;
pub type RegisterLibrary = unsafe extern "C" fn(Register, Register, Option<Lookup>);

/// The arguments of a callback.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub info: *mut Info,
    pub details: *mut Event,
    pub api: *mut Api,
}

/// The field at `offset`, if it lies within the valid bytes of the structure at `start`.
///
/// # Safety
/// `start` is null or a structure of this interface.
pub unsafe fn valid<S, T>(start: *mut S, offset: usize) -> Option<*mut T> {
    // SAFETY: every structure has its valid size in its second word.
    let valid_bytes = (!start.is_null()).then(|| unsafe { start.cast::<i32>().add(1).read() })?;
    let is_inside = offset + size_of::<T>() <= usize::try_from(valid_bytes).ok()?;
    is_inside.then(|| start.wrapping_byte_add(offset).cast())
}
