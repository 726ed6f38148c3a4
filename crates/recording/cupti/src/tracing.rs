//! The callback and activity interfaces.

use core::ffi::{c_char, c_void};

use crate::Status;

/// A `CUcontext`.
pub type Context = usize;
pub type Subscriber = usize;
/// Takes the subscriber's own pointer, a [`domain`], an id in it, and that domain's data.
pub type Callback = unsafe extern "C" fn(usize, u32, u32, *const c_void);
/// Gives a buffer, its size, and the most records that it is to hold.
pub type Request = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
/// Takes a context, a stream, a buffer, its size, and the bytes that are used.
pub type Complete = unsafe extern "C" fn(Context, u32, *mut u8, usize, usize);

crate::functions! {
    Tracing {
        subscribe = cuptiSubscribe(*mut Subscriber, Callback, usize);
        unsubscribe = cuptiUnsubscribe(Subscriber);
        enable_callback = cuptiEnableCallback(u32, Subscriber, u32, u32);
        callback_name = cuptiGetCallbackName(u32, u32, *mut *const c_char);
        timestamp = cuptiGetTimestamp(*mut u64);
        register_buffers = cuptiActivityRegisterCallbacks(Request, Complete);
        enable_activity = cuptiActivityEnable(u32);
        disable_activity = cuptiActivityDisable(u32);
        flush = cuptiActivityFlushAll(u32);
        next_record = cuptiActivityGetNextRecord(*mut u8, usize, *mut *const u32);
        dropped_records = cuptiActivityGetNumDroppedRecords(Context, u32, *mut usize);
    }
}

pub mod domain {
    pub const DRIVER: u32 = 1;
    pub const RUNTIME: u32 = 2;
    pub const RESOURCE: u32 = 3;
    pub const STATE: u32 = 6;
}

/// Of the resource domain.
pub const CONTEXT_CREATED: u32 = 1;
/// Of the resource domain, whose data starts with the context.
pub const CONTEXT_ENDING: u32 = 2;
/// Of the state domain. CUPTI has then shut itself down.
pub const FATAL_ERROR: u32 = 1;

/// Flags of a flush.
pub mod flush {
    /// Holds back any buffer that has an unfinished record.
    pub const FINISHED: u32 = 0;
    pub const FORCED: u32 = 1;
}

/// The data of the driver and runtime domains.
#[repr(C)]
pub struct CallData {
    /// 0 at the entry, and 1 at the exit.
    pub site: u32,
    function_name: *const c_char,
    parameters: *const c_void,
    /// Valid at the exit.
    pub result: *const u32,
    /// The kernel's name; valid in launches.
    pub symbol: *const c_char,
    pub context: Context,
    context_id: u32,
    shared: *mut u64,
    pub correlation: u32,
}

/// The start of the state domain's data.
#[repr(C)]
pub struct StateData {
    pub status: Status,
}
