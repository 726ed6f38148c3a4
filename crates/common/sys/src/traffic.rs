//! The bytes that pass through `read`, `write` and their relatives, read and written.

use core::ffi::CStr;
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::file::File;
use crate::text::parse;

static IS_COUNTED: AtomicBool = AtomicBool::new(false);
static OWN_BYTES: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// For other system calls this compiles to nothing.
#[inline(always)]
pub(crate) fn note(number: libc::c_long, bytes: usize) {
    let direction = match number {
        libc::SYS_read | libc::SYS_pread64 => 0,
        libc::SYS_write | libc::SYS_writev | libc::SYS_pwrite64 | libc::SYS_pwritev => 1,
        _ => return,
    };
    if IS_COUNTED.load(Relaxed) {
        OWN_BYTES[direction].fetch_add(bytes as u64, Relaxed);
    }
}

/// Those of this crate's system calls, since the first time that this was asked.
pub fn own() -> [u64; 2] {
    IS_COUNTED.store(true, Relaxed);
    OWN_BYTES.each_ref().map(|bytes| bytes.load(Relaxed))
}

/// With those of earlier images, and of the children that have been waited for.
pub fn of_process() -> Option<[u64; 2]> {
    in_file(c"/proc/self/io")
}

pub fn of_thread() -> Option<[u64; 2]> {
    in_file(c"/proc/thread-self/io")
}

fn in_file(path: &CStr) -> Option<[u64; 2]> {
    let mut buffer = [0; 80];
    let mut words = File::read_start(path, &mut buffer).ok()?.split(u8::is_ascii_whitespace);
    Some([parse(words.nth(1)?, 10)?, parse(words.nth(1)?, 10)?])
}
