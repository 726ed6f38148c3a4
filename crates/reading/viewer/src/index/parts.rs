//! The parts of the index.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use skewline_model::Location;
use skewline_query::causality::mpi::MESSAGE_KINDS;
use skewline_store::disk::Chunk;

use super::diagnosis::Diagnosis;
use super::layer::Layer;
use super::store::Store;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RowKind {
    /// The keys are indices of the row's `names`.
    Stream,
    /// An amount is the value times its duration.
    Level,
    /// An amount is the growth.
    Rate,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub kind: RowKind,
    /// The rows of a group follow each other.
    pub group: String,
    pub label: String,
    pub unit: String,
    /// Each with whether it is a copy.
    pub names: Vec<(String, bool)>,
    pub layer: Layer,
}

/// In place of a row or a rank that is not known.
pub const NOBODY: u32 = u32::MAX;

const KINDS: u32 = MESSAGE_KINDS.len() as u32;

pub fn message_key(kind: &str, target_rank: Option<u32>) -> u32 {
    let kind = MESSAGE_KINDS.iter().position(|known| *known == kind).unwrap_or(0) as u32;
    target_rank.map_or(0, |rank| rank.saturating_add(1)).saturating_mul(KINDS).saturating_add(kind)
}

pub fn kind_and_target(key: u32) -> (&'static str, Option<u32>) {
    (MESSAGE_KINDS[(key % KINDS) as usize], (key / KINDS).checked_sub(1))
}

/// The layers are by row.
#[derive(Serialize, Deserialize)]
pub struct Exchanges {
    /// By the origin. The key is a [`message_key`], the amount the bytes, and the details are the
    /// target's row and the tag.
    pub messages: Vec<Layer>,
    /// The key is an index of `reasons`, and the amount the time waited.
    pub waits: Vec<Layer>,
    /// A kind of wait, and the row of its cause.
    pub reasons: Vec<(String, u32)>,
    pub critical: Vec<Layer>,
}

/// The keys of both are paths.
#[derive(Default)]
pub struct ThreadIndex {
    /// Items without a length, whose amount is their weight.
    pub samples: OnceLock<Layer>,
    /// Time and calls, without callees.
    pub calls: OnceLock<Layer>,
}

/// The parts appear in this order.
pub struct Index {
    pub store: Store,
    pub threads: Vec<ThreadIndex>,
    /// The functions whose calls were recorded. All others are known from samples.
    pub recorded: OnceLock<FxHashSet<u32>>,
    pub other_rows: OnceLock<Vec<Row>>,
    pub exchanges: OnceLock<Exchanges>,
    pub diagnosis: OnceLock<Diagnosis>,
    /// What the run's files were like when it was opened.
    pub fingerprint: u64,
    pub is_complete: OnceLock<()>,
    chunks: usize,
    pub read_chunks: AtomicUsize,
}

#[derive(Serialize)]
pub struct Progress {
    /// It rises whenever there is more to see.
    stage: usize,
    percent: usize,
    is_complete: bool,
}

pub fn count(chunks: &[Chunk]) -> usize {
    chunks.iter().map(Chunk::count).sum()
}

impl Index {
    pub fn empty(store: Store, threads: &[Location], fingerprint: u64) -> Index {
        let chunks =
            threads.iter().map(|it| count(&it.thread.events) + count(&it.thread.samples)).sum();
        let (recorded, other_rows, exchanges, diagnosis, is_complete, read_chunks) =
            Default::default();
        let threads = threads.iter().map(|_| ThreadIndex::default()).collect();
        Index {
            store,
            threads,
            recorded,
            other_rows,
            exchanges,
            diagnosis,
            fingerprint,
            is_complete,
            chunks,
            read_chunks,
        }
    }

    /// The GPUs' streams and the counters, which follow the threads.
    pub fn other_rows(&self) -> &[Row] {
        self.other_rows.get().map_or(&[], |rows| &rows[..])
    }

    pub fn progress(&self) -> Progress {
        let is_complete = self.is_complete.get().is_some();
        let parts = [
            self.other_rows.get().is_some(),
            self.exchanges.get().is_some(),
            self.diagnosis.get().is_some(),
        ];
        Progress {
            stage: parts.into_iter().filter(|&is_there| is_there).count(),
            percent: 100 * self.read_chunks.load(Ordering::Relaxed) / self.chunks.max(1),
            is_complete,
        }
    }
}
