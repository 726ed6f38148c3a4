//! A copy of a live file that other hosts cannot see. It has the same layout, without the empty room.

use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::os::unix::fs::FileExt;

use skewline_format::chunk::{Header, Stream};
use skewline_format::live::{self, COPIED_LOG_BYTES_OFFSET, WINDOW_HEADER_BYTES, Window};

use super::{Place, Snapshot, snapshot};

/// `None` if the process has not set the file up yet.
pub(crate) fn copy_of(live: &File, log: &File) -> io::Result<Option<Vec<u8>>> {
    // Read first, so that the copy never says that a process ended before its last events.
    let mut bytes = vec![0; COPIED_LOG_BYTES_OFFSET];
    if live.read_exact_at(&mut bytes, 0).is_err() || bytes[..8] != live::MAGIC.to_le_bytes() {
        return Ok(None);
    }
    let Some(snapshot) = snapshot(live, Some(log))? else { return Ok(None) };
    bytes.extend(snapshot.log_bytes.to_le_bytes());
    // A reader takes the first window for that of the definitions, and needs one.
    add_window(&mut bytes, &Header { stream: Stream::DEFINITIONS, ..Header::default() }, &[]);
    for chunk in &snapshot.chunks {
        if let Place::Memory(payload) = &chunk.place {
            add_window(&mut bytes, &chunk.header, payload);
        }
    }
    Ok(Some(bytes))
}

fn add_window(bytes: &mut Vec<u8>, header: &Header, payload: &[u8]) {
    let capacity_bytes = payload.len().max(4);
    let mut window = [0; WINDOW_HEADER_BYTES];
    for (offset, value) in [
        (offset_of!(Window, used_bytes), payload.len() as u32),
        (offset_of!(Window, capacity_bytes), capacity_bytes as u32),
        (offset_of!(Window, stream), header.stream.0.into()),
        (offset_of!(Window, thread), header.thread),
        (offset_of!(Window, sequence), header.sequence),
    ] {
        window[offset..][..4].copy_from_slice(&value.to_le_bytes());
    }
    window[offset_of!(Window, first_ticks)..][..8]
        .copy_from_slice(&header.first_ticks.to_le_bytes());
    bytes.extend(window);
    bytes.extend(payload);
    bytes.resize(bytes.len() + capacity_bytes - payload.len(), 0);
}

/// The process as it was when the copy was made.
pub(crate) fn read_copy(copy: &File) -> Option<Snapshot> {
    let mut log_bytes = [0; 8];
    copy.read_exact_at(&mut log_bytes, COPIED_LOG_BYTES_OFFSET as u64).ok()?;
    Some(Snapshot { log_bytes: u64::from_le_bytes(log_bytes), ..snapshot(copy, None).ok()?? })
}
