//! The bytes that the processes of a run have taken, as the name of the only file in a folder.
//!
//! Of those who rename a file at once, one succeeds, also on a network file system. So the number
//! is compared and swapped with no lock, and a process that dies holds nobody up.

use core::ffi::CStr;

use skewline_sys::file::File;
use skewline_sys::text::{Text, parse};
use skewline_sys::{Errno, Result, clock, syscall};

use crate::Config;

/// The pauses between them add up to about a quarter of a second.
const ATTEMPTS: u32 = 14;
const FIRST_PAUSE_NS: u64 = 32_000;

/// `change` is called again if another process gets there first.
#[inline(never)]
pub(super) fn update(config: &Config, mut change: impl FnMut(u64) -> u64) -> Result<()> {
    for attempt in 0..ATTEMPTS {
        let folder = File::open(config.size_counter, libc::O_RDONLY | libc::O_DIRECTORY)?;
        if let Some(before) = read(&folder)? {
            let after = change(before);
            match if after == before { Ok(()) } else { rename(&folder, before, after) } {
                Err(Errno(libc::ENOENT | libc::ESTALE)) => {}
                result => return result,
            }
        }
        drop(folder);
        pause(FIRST_PAUSE_NS << attempt);
    }
    Err(Errno(libc::EAGAIN))
}

fn read(folder: &File) -> Result<Option<u64>> {
    const LENGTH_OFFSET: usize = 16;
    const NAME_OFFSET: usize = 19;
    let mut buffer = [0u8; 512];
    // SAFETY: the kernel writes at most the buffer's length.
    let bytes =
        unsafe { syscall!(libc::SYS_getdents64, folder.0, buffer.as_mut_ptr(), buffer.len()) }?;
    let mut rest = buffer.get(..bytes).unwrap_or_default();
    let entries = core::iter::from_fn(|| {
        let length = u16::from_ne_bytes(*rest.get(LENGTH_OFFSET..)?.first_chunk()?);
        rest.split_off(..usize::from(length))?.get(NAME_OFFSET..)
    });
    Ok(entries
        .filter_map(|name| parse(CStr::from_bytes_until_nul(name).ok()?.to_bytes(), 10))
        .max())
}

fn rename(folder: &File, before: u64, after: u64) -> Result<()> {
    let [before, after] =
        [before, after].map(|bytes| Text::<24>::formatted(format_args!("{bytes}")));
    let [before, after] = [&before, &after].map(|name| name.as_c_str().as_ptr());
    // SAFETY: both names are terminated.
    unsafe { syscall!(libc::SYS_renameat, folder.0, before, folder.0, after) }.map(drop)
}

/// For a random time, so that those who have met do not meet again.
fn pause(most_ns: u64) {
    let random = clock::ticks().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    clock::nap(random % most_ns);
}
