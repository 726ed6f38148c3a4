//! The runtime's functions. `include/skewline.h` has the same layout, with more at its end.

use core::ffi::c_int;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// A text is its start and its length in bytes.
type TakesText = unsafe extern "C" fn(*const u8, usize);

#[repr(C)]
pub(crate) struct Table {
    pub begin: TakesText,
    pub end: TakesText,
    pub mark: TakesText,
    pub name_thread: TakesText,
    pub pause: extern "C" fn(c_int),
    pub counter:
        unsafe extern "C" fn(*const u8, usize, *const u8, usize, *const u8, usize, u32) -> u32,
    pub record: extern "C" fn(u32, u32, u64),
}

const UNKNOWN: *mut Table = core::ptr::without_provenance_mut(1);
/// Null without a runtime.
static TABLE: AtomicPtr<Table> = AtomicPtr::new(UNKNOWN);

#[inline(always)]
pub(crate) fn get() -> Option<&'static Table> {
    let table = match TABLE.load(Relaxed) {
        table if table.is_null() => return None,
        UNKNOWN => remember(),
        table => table,
    };
    // SAFETY: the table is a constant of a preloaded library, which is never unloaded.
    unsafe { table.as_ref() }
}

#[inline(always)]
pub(crate) fn pass(text: &str, function: fn(&Table) -> TakesText) {
    if let Some(table) = get() {
        // SAFETY: the runtime only reads the text, and only during the call.
        unsafe { function(table)(text.as_ptr(), text.len()) }
    }
}

#[cold]
fn remember() -> *mut Table {
    let table = look_up();
    TABLE.store(table, Relaxed);
    table
}

#[cfg(all(target_os = "linux", target_env = "gnu", not(miri)))]
fn look_up() -> *mut Table {
    use core::ffi::{c_char, c_void};
    #[link(name = "dl")]
    unsafe extern "C" {
        fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
        fn dlerror() -> *mut c_char;
        fn __errno_location() -> *mut c_int;
    }
    // SAFETY: null is glibc's `RTLD_DEFAULT`, and each thread has a valid place for `errno`.
    unsafe {
        let errno = *__errno_location();
        let table = dlsym(null_mut(), c"skewline_api_1".as_ptr());
        if table.is_null() {
            dlerror();
        }
        *__errno_location() = errno;
        table.cast()
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", not(miri))))]
fn look_up() -> *mut Table {
    null_mut()
}
