//! Chunks in files.

mod chunk;
mod codec;
mod copy;
mod index;
mod lz4;
mod scan;
mod windows;

pub(crate) use chunk::Place;
pub use chunk::{BUNDLE_CHUNKS, Chunk, Payloads, Reader, plain_chunk};
pub(crate) use codec::pack;
pub(crate) use copy::{copy_of, read_copy};
pub(crate) use index::{TraceWriter, read_index};
pub(crate) use scan::{Scan, scan};
pub(crate) use windows::{Snapshot, snapshot};
