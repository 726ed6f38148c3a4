//! How the parts of an image that are not its own types pass between workers.

use crate::disk::{Chunk, Place};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use skewline_format::SyncPoint;
use skewline_format::chunk::Header;
use skewline_format::live::HeaderCopy;

/// A list of chunks travels as the end of its last one: enough to say that there are any, and
/// until when.
pub(crate) mod last_chunk {
    use super::*;

    pub fn serialize<S: Serializer>(chunks: &[Chunk], to: S) -> Result<S::Ok, S::Error> {
        chunks.last().map(|chunk| chunk.header.last_ticks).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<Chunk>, D::Error> {
        let stand_in = |last_ticks| Chunk {
            header: Header { last_ticks, ..Header::default() },
            place: Place::Offset(0),
        };
        Ok(Option::deserialize(from)?.map(stand_in).into_iter().collect())
    }
}

pub(crate) mod sync_point {
    use super::*;

    pub fn serialize<S: Serializer>(point: &Option<SyncPoint>, to: S) -> Result<S::Ok, S::Error> {
        point.map(|point| (point.ticks, point.monotonic_ns)).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<SyncPoint>, D::Error> {
        Ok(Option::deserialize(from)?
            .map(|(ticks, monotonic_ns)| SyncPoint { ticks, monotonic_ns }))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "HeaderCopy")]
pub(crate) struct Outcome {
    magic: u64,
    state: u32,
    exit_code: u32,
    end_ticks: u64,
    end_monotonic_ns: u64,
    cpu_ns: u64,
    used_cpu_ns: u64,
    lost_events: u64,
    unmatched_exits: u64,
    failure_ticks: u64,
    failure: u32,
}
