//! The host's file of notes, in which a process leaves word of itself until its recording starts.

use core::ffi::CStr;

use skewline_format::chunk::{self, Stream};
use skewline_format::payload;
use skewline_format::record::Record;
use skewline_sys::file::{self, File};
use skewline_sys::signal::Blocked;
use skewline_sys::{Errno, Result};

use crate::Config;
use crate::output::Budget;

/// The process whose note begins such a part of the file takes all of it from the size limit.
const PART_BYTES: u64 = 64 << 10;
/// Holds the longest name of a program, and the end of the next one's path.
pub const MAX_NOTE_BYTES: usize = 1024;

/// Appends the records as one chunk, and returns the file's size before that. The file is opened
/// each time, so the process holds no descriptor. `config` is seldom needed.
pub fn append_note<'a>(
    path: &CStr,
    records: impl Iterator<Item = &'a Record<'a>>,
    config: impl FnOnce() -> Result<&'static Config>,
) -> Result<u64> {
    let file = File::open(path, libc::O_WRONLY | libc::O_APPEND)?;
    let (mut payload, mut bytes) = ([0; MAX_NOTE_BYTES], 0);
    for record in records {
        bytes += payload::encode(record, 0, &mut payload[bytes..]).ok_or(Errno(libc::E2BIG))?;
    }
    let before_bytes = file.status()?.st_size as u64;
    let after_bytes = before_bytes + (chunk::HEADER_BYTES + bytes) as u64;
    // The margin is for others that pass the same check.
    file::check_size_limit(after_bytes + PART_BYTES)?;
    if after_bytes / PART_BYTES > before_bytes / PART_BYTES {
        Budget::new(config()?).spend(PART_BYTES as usize, &Blocked::all())?;
    }
    let header = chunk::Header { stream: Stream::PROCESS, ..Default::default() };
    file.write_parts([&header.for_plain(&payload[..bytes]).encode(), &payload[..bytes]])?;
    Ok(before_bytes)
}
