//! Copying the windows of a live file, whose process may be writing to them.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use skewline_format::chunk::{Header, MAX_PAYLOAD_BYTES, Stream};
use skewline_format::live::{self, HeaderCopy, WINDOW_HEADER_BYTES, WindowCopy};
use skewline_format::payload::Decoder;

use super::{Chunk, Place};

#[derive(Default)]
pub(crate) struct Snapshot {
    pub(crate) header: HeaderCopy,
    pub(crate) chunks: Vec<Chunk>,
    /// The length of the log when the threads' windows had been read. Everything that threads
    /// wrote before it is covered by the definitions, which were read afterwards.
    pub(crate) log_bytes: u64,
    pub(crate) is_damaged: bool,
}

/// `None` if the process never got as far as setting the file up.
pub(crate) fn snapshot(file: &File, log: Option<&File>) -> io::Result<Option<Snapshot>> {
    let read_header = || {
        let mut bytes = [0; live::HEADER_BYTES];
        file.read_exact_at(&mut bytes, 0).ok().and_then(|()| HeaderCopy::decode(&bytes))
    };
    if read_header().is_none_or(|header| header.magic != live::MAGIC) {
        return Ok(None);
    }
    let mut snapshot = Snapshot::default();
    let mut definitions = Vec::new();
    let end =
        snapshot.walk(
            file,
            live::HEADER_BYTES as u64,
            |snapshot, offset, stream| match stream {
                Stream::DEFINITIONS => definitions.push(offset),
                _ => snapshot.copy(file, offset),
            },
        )?;
    snapshot.is_damaged |= end == live::HEADER_BYTES as u64;
    snapshot.log_bytes = log.map_or(Ok(0), |log| log.metadata().map(|metadata| metadata.len()))?;
    // The definitions may have moved to a new window meanwhile.
    snapshot.walk(file, end, |_, offset, stream| {
        definitions.extend((stream == Stream::DEFINITIONS).then_some(offset))
    })?;
    definitions.into_iter().for_each(|offset| snapshot.copy(file, offset));
    snapshot.header = read_header().unwrap_or_default();
    Ok(Some(snapshot))
}

fn read_window(file: &File, offset: u64) -> Option<WindowCopy> {
    let mut bytes = [0; WINDOW_HEADER_BYTES];
    file.read_exact_at(&mut bytes, offset).ok().and_then(|()| WindowCopy::decode(&bytes))
}

impl Snapshot {
    /// Visits the windows from `offset` on, and returns where the chain ends.
    fn walk(
        &mut self,
        file: &File,
        mut offset: u64,
        mut visit: impl FnMut(&mut Snapshot, u64, Stream),
    ) -> io::Result<u64> {
        let length = file.metadata()?.len();
        while offset < length {
            let window = read_window(file, offset);
            let Some(window) = window.filter(|window| window.capacity_bytes <= MAX_PAYLOAD_BYTES)
            else {
                self.is_damaged = true;
                break;
            };
            // There is none yet, or the process is adding it.
            if window.capacity_bytes == 0 {
                let is_used = window.used_bytes != 0 || window.thread != 0;
                self.is_damaged |= is_used && read_window(file, offset) == Some(window);
                break;
            }
            // One read of a header is not atomic, and the writer sets the stream first.
            visit(self, offset, Stream(read_window(file, offset).unwrap_or(window).stream as u8));
            offset += WINDOW_HEADER_BYTES as u64 + u64::from(window.capacity_bytes);
        }
        // The file grows before a window is put in place.
        self.is_damaged |= offset > file.metadata()?.len();
        Ok(offset)
    }

    fn copy(&mut self, file: &File, offset: u64) {
        self.is_damaged |= self.try_copy(file, offset).is_none();
    }

    fn try_copy(&mut self, file: &File, offset: u64) -> Option<()> {
        // One read of a header is not atomic, so the length comes from a later one than the sequence.
        let (before, window) = (read_window(file, offset)?, read_window(file, offset)?);
        (window.used_bytes <= window.capacity_bytes.min(MAX_PAYLOAD_BYTES)).then_some(())?;
        let mut payload = vec![0; window.used_bytes as usize];
        file.read_exact_at(&mut payload, offset + WINDOW_HEADER_BYTES as u64).ok()?;
        let after = read_window(file, offset)?;
        // A window that has moved on is in the log.
        if payload.is_empty()
            || (before.thread, before.sequence) != (after.thread, after.sequence)
            || after.used_bytes < window.used_bytes
        {
            return Some(());
        }
        let mut decoder = Decoder::new(&payload);
        let last_ticks = decoder
            .by_ref()
            .fold(window.first_ticks, |ticks, (step, _)| ticks.saturating_add(step));
        let is_complete = decoder.is_complete();
        let header = Header {
            stream: Stream(window.stream as u8),
            thread: window.thread,
            sequence: window.sequence,
            first_ticks: window.first_ticks,
            last_ticks,
            ..Header::default()
        };
        self.chunks.push(Chunk {
            header: header.for_plain(&payload),
            place: Place::Memory(Arc::new(payload)),
        });
        is_complete.then_some(())
    }
}
