//! A finished file: its chunks, then copies of their headers, then a trailer that points to those.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use skewline_format::chunk::{HEADER_BYTES, Header, Stream};

use super::{BUNDLE_CHUNKS, Chunk, Place, Reader, pack, plain_chunk};

/// An offset, then a header.
const ENTRY_BYTES: usize = 8 + HEADER_BYTES;
const TRAILER_BYTES: u64 = HEADER_BYTES as u64 + 8;

pub(crate) struct TraceWriter<'a> {
    file: BufWriter<&'a mut File>,
    offset: u64,
    index: Vec<u8>,
}

impl<'a> TraceWriter<'a> {
    pub(crate) fn new(file: &'a mut File) -> Self {
        Self { file: BufWriter::with_capacity(1 << 18, file), offset: 0, index: Vec::new() }
    }

    pub(crate) fn add(&mut self, (header, stored): &(Header, Vec<u8>)) -> io::Result<()> {
        let header = header.encode();
        self.index.extend(self.offset.to_le_bytes());
        self.index.extend(header);
        self.offset += (HEADER_BYTES + stored.len()) as u64;
        self.file.write_all(&header)?;
        self.file.write_all(stored)
    }

    pub(crate) fn close(mut self) -> io::Result<()> {
        let start = self.offset;
        for (sequence, part) in
            (0..).zip(std::mem::take(&mut self.index).chunks(32 * BUNDLE_CHUNKS * ENTRY_BYTES))
        {
            self.add(&pack(Header { stream: Stream::INDEX, sequence, ..Header::default() }, part))?;
        }
        self.file.write_all(&plain_chunk(
            Header { stream: Stream::TRAILER, ..Header::default() },
            &start.to_le_bytes(),
        ))?;
        self.file.flush()
    }
}

/// Those of one chunk of the index.
pub(super) fn entries(part: &[u8]) -> impl Iterator<Item = Option<Chunk>> {
    part.as_chunks::<ENTRY_BYTES>().0.iter().map(|entry| {
        let (offset, header) = entry.split_first_chunk()?;
        Some(Chunk {
            header: Header::decode(header)?,
            place: Place::Offset(u64::from_le_bytes(*offset)),
        })
    })
}

/// Whether the two are consecutive chunks of one thread's stream.
fn follows(Chunk { header: before, .. }: &Chunk, Chunk { header: after, .. }: &Chunk) -> bool {
    before.thread != 0
        && (before.stream, before.thread, before.sequence.wrapping_add(1))
            == (after.stream, after.thread, after.sequence)
}

/// `None` if the index is missing or damaged, or if the file's length has changed.
pub(crate) fn read_index(file: &Arc<File>) -> Option<Vec<Chunk>> {
    let chunk_at = |offset: u64, stream: Stream| {
        let mut bytes = [0; HEADER_BYTES];
        file.read_exact_at(&mut bytes, offset).ok()?;
        Header::decode(&bytes)
            .filter(|header| header.stream == stream)
            .map(|header| Chunk { header, place: Place::Offset(offset) })
    };
    let mut reader = Reader::new(Some(file.clone()));
    let end = file.metadata().ok()?.len().checked_sub(TRAILER_BYTES)?;
    let mut offset =
        u64::from_le_bytes(reader.read(&chunk_at(end, Stream::TRAILER)?).ok()?.try_into().ok()?);
    let mut chunks = Vec::new();
    while offset != end {
        let part = chunk_at(offset, Stream::INDEX)?;
        let (listed, shared) = (
            entries(reader.read(&part).ok()?).collect::<Option<Vec<_>>>()?,
            Arc::new(part.clone()),
        );
        let mut first = 0;
        for batch in listed.chunk_by(follows).flat_map(|run| run.chunks(BUNDLE_CHUNKS)) {
            match batch.first_chunk::<BUNDLE_CHUNKS>() {
                Some([start, .., end]) => chunks.push(Chunk {
                    header: Header {
                        last_ticks: end.header.last_ticks,
                        sync: end.header.sync,
                        ..start.header
                    },
                    place: Place::Index(shared.clone(), first),
                }),
                None => chunks.extend_from_slice(batch),
            }
            first += batch.len() as u32;
        }
        offset += HEADER_BYTES as u64 + u64::from(part.header.stored_bytes);
    }
    Some(chunks)
}

impl Reader {
    /// The chunks that `chunk` stands for. A bundle that cannot be opened stays, and fails to read.
    pub fn unbundle(&mut self, chunk: &Chunk) -> Vec<Chunk> {
        let Place::Index(part, first) = &chunk.place else { return vec![chunk.clone()] };
        let listed = self
            .read(part)
            .ok()
            .and_then(|part| entries(part).skip(*first as usize).take(BUNDLE_CHUNKS).collect());
        listed.unwrap_or_else(|| vec![chunk.clone()])
    }
}
