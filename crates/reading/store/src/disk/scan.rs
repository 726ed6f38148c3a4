//! Finding the chunks of a file that has no index, past any damage.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use skewline_format::chunk::{HEADER_BYTES, Header, MARKER};

use super::{Chunk, Place};

#[derive(Default)]
pub(crate) struct Scan {
    pub(crate) chunks: Vec<Chunk>,
    /// Bytes that belong to no chunk.
    pub(crate) skipped_bytes: u64,
}

pub(crate) fn scan(file: &File) -> io::Result<Scan> {
    let (mut found, mut offset, length) = (Scan::default(), 0, file.metadata()?.len());
    let mut bytes = [0; HEADER_BYTES];
    while offset < length {
        let bytes = &mut bytes[..(length - offset).min(HEADER_BYTES as u64) as usize];
        file.read_exact_at(bytes, offset)?;
        let Some(header) = Header::decode(bytes) else {
            // If the chunk before was cut short, the next one starts within its claimed length.
            let from = match found.chunks.last() {
                Some(Chunk { place: Place::Offset(last), header })
                    if last + span(header) == offset =>
                {
                    last + 1
                }
                _ => offset + 1,
            };
            let next = next_header(file, from, length)?;
            // Less than a header at the end is an append that was cut short.
            if bytes.len() == HEADER_BYTES {
                found.skipped_bytes += next.saturating_sub(offset);
            }
            offset = next;
            continue;
        };
        if offset + span(&header) <= length {
            found.chunks.push(Chunk { header, place: Place::Offset(offset) });
            offset += span(&header);
        } else {
            // An append that was cut short. In a log, the chunk is still in its window.
            offset = next_header(file, offset + 1, length)?;
        }
    }
    Ok(found)
}

fn span(header: &Header) -> u64 {
    HEADER_BYTES as u64 + u64::from(header.stored_bytes)
}

/// The offset of the first valid header at or after `from`, or else `length`.
fn next_header(file: &File, mut from: u64, length: u64) -> io::Result<u64> {
    let mut buffer = vec![0; 1 << 16];
    while from + HEADER_BYTES as u64 <= length {
        let block = &mut buffer[..(length - from).min(1 << 16) as usize];
        file.read_exact_at(block, from)?;
        let is_header =
            |bytes: &[u8]| bytes.starts_with(&MARKER) && Header::decode(bytes).is_some();
        if let Some(position) = block.windows(HEADER_BYTES).position(is_header) {
            return Ok(from + position as u64);
        }
        from += (block.len() - HEADER_BYTES + 1) as u64;
    }
    Ok(length)
}
