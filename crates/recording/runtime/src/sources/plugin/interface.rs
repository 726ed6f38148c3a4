//! What the two binary interfaces have in common.

use core::ffi::{c_char, c_void};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sample {
    pub ticks: u64,
    pub bits: u64,
}

pub type Clock = extern "C" fn() -> u64;
pub type Push = unsafe extern "C" fn(*mut c_void, Sample) -> i32;
pub type Current = unsafe extern "C" fn(i32) -> u64;
pub type Optional = unsafe extern "C" fn(i32, &mut u64) -> bool;
pub type List = unsafe extern "C" fn(i32, &mut *mut Sample) -> u64;
pub type Subscribe = unsafe extern "C" fn(*mut c_void, i32, Push) -> i32;
pub type Switch = unsafe extern "C" fn(i32) -> i32;

/// How a plugin gives its values. Each function takes the id that `add_counter` returned.
#[derive(Clone, Copy)]
pub enum Kind {
    Current(Current),
    Optional(Optional),
    ListAtEvents(List),
    ListAtEnd(List),
    Pushed(Subscribe),
}

impl Kind {
    pub fn is_read_at_events(self) -> bool {
        matches!(self, Kind::Current(_) | Kind::Optional(_) | Kind::ListAtEvents(_))
    }
}

#[derive(Clone, Copy)]
pub struct Metric {
    /// Both are the plugin's, and are never freed. The unit may be null.
    pub name: *mut c_char,
    pub unit: *const c_char,
    /// Those of a series.
    pub flags: u32,
    pub exponent: i64,
    /// Its values are 32-bit floats, in the low half of their bits.
    pub is_single: bool,
}

#[derive(Clone, Copy)]
pub struct Interface {
    pub scope: u32,
    pub kind: Kind,
    /// The least time between two reads at events.
    pub rest_ticks: u64,
    /// Whether a list of samples is ours to free.
    pub gives_lists_away: bool,
    pub set_clock: Option<unsafe extern "C" fn(Clock)>,
    pub init: unsafe extern "C" fn() -> i32,
    /// Gives null or an array, whose entries `metric` reads. That gives `None` for the last.
    pub describe: unsafe extern "C" fn(*mut c_char) -> *const c_void,
    pub metric: unsafe fn(*const c_void, usize) -> Option<Metric>,
    pub add_counter: unsafe extern "C" fn(*mut c_char) -> i32,
    pub enable: Option<Switch>,
    pub disable: Option<Switch>,
    pub is_own_thread: Option<unsafe extern "C" fn() -> i32>,
    /// Takes whether this process is responsible, and one of [`moment`].
    pub synchronize: Option<unsafe extern "C" fn(bool, u32)>,
    pub finalize: Option<unsafe extern "C" fn()>,
}

pub mod moment {
    pub const BEGIN: u32 = 0;
    pub const END: u32 = 2;
}

pub const LACKS_FUNCTION: &str = "it lacks a function that its kind needs";
pub const UNKNOWN_KIND: &str = "it is of an unknown kind";

/// Both entry points return their struct by value, so they write it where the caller says. This is
/// larger than that of any version.
#[repr(C)]
pub struct Returned<T> {
    pub info: T,
    spare: core::mem::MaybeUninit<[u64; 256]>,
}
