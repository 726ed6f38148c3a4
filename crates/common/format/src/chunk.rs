//! The frame around a payload, which lets each chunk be found, checked and read alone.

use crate::wire::Fixed;
use crate::{SyncPoint, VERSION};

pub const MARKER: [u8; 4] = *b"\xd3SKL";
pub const HEADER_BYTES: usize = 64;
/// A header that claims a longer payload, stored or unpacked, is not valid.
pub const MAX_PAYLOAD_BYTES: u32 = 4 << 20;

/// What a chunk holds. Readers pass over streams that they do not know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stream(pub u8);

impl Stream {
    pub const PROCESS: Stream = Stream(0);
    pub const DEFINITIONS: Stream = Stream(1);
    /// What a thread writes as it runs.
    pub const EVENTS: Stream = Stream(2);
    /// What signal handlers write for a thread.
    pub const SAMPLES: Stream = Stream(3);
    pub const NAMES: Stream = Stream(4);
    /// The headers of a finished file's chunks.
    pub const INDEX: Stream = Stream(5);
    /// The last chunk of a finished file: the offset of its first index chunk.
    pub const TRAILER: Stream = Stream(6);
    /// Sums that a thread counts up in place; see [`crate::aggregate`].
    pub const AGGREGATES: Stream = Stream(7);
    /// Totals of the calls and messages that have no events.
    pub const COUNTS: Stream = Stream(8);
    /// A thread's latest events after the timeline's end. Each chunk replaces the one before the last.
    pub const TAIL: Stream = Stream(9);
}

/// How a payload is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Codec(pub u8);

impl Codec {
    pub const PLAIN: Codec = Codec(0);
    /// One LZ4 block.
    pub const LZ4: Codec = Codec(1);
    /// One LZ4 block of the first byte of every word, then the second, third and fourth.
    pub const PLANES_LZ4: Codec = Codec(2);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub stream: Stream,
    pub codec: Codec,
    /// 0 for the streams of the process as a whole.
    pub thread: u32,
    /// Counts from 0 in each stream of each thread.
    pub sequence: u32,
    pub stored_bytes: u32,
    pub plain_bytes: u32,
    /// The time from which the first event's step counts.
    pub first_ticks: u64,
    pub last_ticks: u64,
    pub sync: SyncPoint,
    /// [`checksum`] of the stored payload.
    pub checksum: u32,
}

/// XXH3-64.
pub fn hash(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

pub fn checksum(bytes: &[u8]) -> u32 {
    hash(bytes) as u32
}

impl Header {
    /// This header with the sizes and checksum of an uncompressed `payload`.
    pub fn for_plain(self, payload: &[u8]) -> Header {
        let bytes = payload.len() as u32;
        let checksum = checksum(payload);
        Header { codec: Codec::PLAIN, stored_bytes: bytes, plain_bytes: bytes, checksum, ..self }
    }

    pub fn encode(&self) -> [u8; HEADER_BYTES] {
        let mut bytes = [0; HEADER_BYTES];
        bytes[0..4].copy_from_slice(&MARKER);
        bytes[4..6].copy_from_slice(&VERSION.to_le_bytes());
        bytes[6] = self.stream.0;
        bytes[7] = self.codec.0;
        bytes[8..12].copy_from_slice(&self.thread.to_le_bytes());
        bytes[12..16].copy_from_slice(&self.sequence.to_le_bytes());
        bytes[16..20].copy_from_slice(&self.stored_bytes.to_le_bytes());
        bytes[20..24].copy_from_slice(&self.plain_bytes.to_le_bytes());
        bytes[24..32].copy_from_slice(&self.first_ticks.to_le_bytes());
        bytes[32..40].copy_from_slice(&self.last_ticks.to_le_bytes());
        bytes[40..48].copy_from_slice(&self.sync.ticks.to_le_bytes());
        bytes[48..56].copy_from_slice(&self.sync.monotonic_ns.to_le_bytes());
        bytes[56..60].copy_from_slice(&self.checksum.to_le_bytes());
        let own = checksum(&bytes[..60]);
        bytes[60..].copy_from_slice(&own.to_le_bytes());
        bytes
    }

    /// The header at the start of `bytes`, if an undamaged one is there.
    pub fn decode(bytes: &[u8]) -> Option<Header> {
        let mut fields = Fixed(bytes);
        if fields.bytes()? != MARKER || fields.bytes()? != VERSION.to_le_bytes() {
            return None;
        }
        let [stream, codec] = fields.bytes()?;
        let header = Header {
            stream: Stream(stream),
            codec: Codec(codec),
            thread: fields.u32()?,
            sequence: fields.u32()?,
            stored_bytes: fields.u32()?,
            plain_bytes: fields.u32()?,
            first_ticks: fields.u64()?,
            last_ticks: fields.u64()?,
            sync: SyncPoint { ticks: fields.u64()?, monotonic_ns: fields.u64()? },
            checksum: fields.u32()?,
        };
        let intact = fields.u32()? == checksum(&bytes[..60]);
        (intact && header.stored_bytes.max(header.plain_bytes) <= MAX_PAYLOAD_BYTES)
            .then_some(header)
    }
}
