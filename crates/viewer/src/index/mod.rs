//! What the run adds up to over stretches of time. The first viewer of a run builds it while it
//! already answers, so `skewline run` pays nothing for it.

mod exchanges;
mod findings;
mod layer;
mod rows;
mod saved;
mod store;

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use skewline_analysis::trace::{self, ALL_TIME, Party, Paths};
use skewline_store::disk::{BUNDLE_CHUNKS, Chunk};
use skewline_store::{Gaps, Run};

use crate::scene::Scene;
use crate::story::{self, Cuts};
pub use exchanges::{Exchanges, MESSAGE_KINDS, NOBODY};
pub use findings::{Findings, Place};
use layer::Collector;
pub use layer::{Cell, Cover, Item, Layer, Sum, Sums, common};
pub use rows::{Row, RowKind};
pub use store::Store;

const LEAF_EVENTS: u64 = 8192;
/// Leaves are also cut by time, into about this many for all threads together.
const TIME_LEAVES: u64 = 1 << 18;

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
    other_rows: OnceLock<Vec<Row>>,
    pub exchanges: OnceLock<Exchanges>,
    pub findings: OnceLock<Findings>,
    /// What the run's files were like when it was opened.
    fingerprint: u64,
    is_complete: OnceLock<()>,
    chunks: usize,
    read_chunks: AtomicUsize,
}

#[derive(Serialize)]
pub struct Progress {
    /// It rises whenever there is more to see.
    stage: usize,
    percent: usize,
    is_complete: bool,
}

fn count(lane: &[Chunk]) -> usize {
    lane.iter().map(Chunk::count).sum()
}

impl Index {
    /// The saved one if it fits the run, and else an empty one.
    pub fn open(run: &Run, threads: &[Party]) -> io::Result<(Index, Paths)> {
        let lanes = threads.iter().flat_map(|party| [&party.thread.events, &party.thread.samples]);
        let chunks = lanes.map(|lane| count(lane)).sum();
        let fingerprint = saved::fingerprint(run);
        let empty = |store| Index {
            store,
            threads: threads.iter().map(|_| ThreadIndex::default()).collect(),
            other_rows: OnceLock::new(),
            exchanges: OnceLock::new(),
            findings: OnceLock::new(),
            fingerprint,
            is_complete: OnceLock::new(),
            chunks,
            read_chunks: AtomicUsize::new(0),
        };
        if let Some(loaded) = saved::load(run, &empty) {
            return Ok(loaded);
        }
        // It has no name until it is whole, so an interrupted viewer leaves nothing behind.
        let file = tempfile::tempfile().or_else(|_| tempfile::tempfile_in(&run.path))?;
        Ok((empty(Store::new(file, None)), Paths::default()))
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
            self.findings.get().is_some(),
        ];
        Progress {
            stage: parts.into_iter().filter(|&is_there| is_there).count(),
            percent: 100 * self.read_chunks.load(Ordering::Relaxed) / self.chunks.max(1),
            is_complete,
        }
    }
}

pub fn build(scene: &Scene) {
    let index = &scene.index;
    if index.is_complete.get().is_some() {
        return;
    }
    index.threads.par_iter().enumerate().for_each(|(row, thread)| {
        let _ = thread.samples.set(samples(scene, row));
        let _ = thread.calls.set(calls(scene, row));
    });
    let _ = index.other_rows.set(rows::collect(scene));
    let (exchanges, longest) = exchanges::collect(scene);
    let _ = index.exchanges.set(exchanges);
    let _ = index.findings.set(findings::collect(scene, &longest));
    // A run that cannot be written to is indexed each time.
    let _ = saved::save(scene);
    let _ = index.is_complete.set(());
}

fn samples(scene: &Scene, row: usize) -> Layer {
    let (store, mut collector) = (&scene.index.store, Collector::default());
    let (party, mut known) = (scene.threads[row], FxHashMap::<Vec<_>, u32>::default());
    // The pass for the findings reports the gaps.
    trace::samples(scene.run, party, &ALL_TIME, &mut Gaps::default(), |sample| {
        let path = known.get(sample.path).copied().unwrap_or_else(|| {
            let path = scene.paths_mut().descend(&scene.run.functions, 0, sample.path);
            known.insert(sample.path.to_vec(), path);
            path
        });
        let moment_ns = sample.time_ns..sample.time_ns;
        collector.push(store, Item::over(moment_ns, path, sample.weight_ns as f64));
    });
    scene.index.read_chunks.fetch_add(count(&party.thread.samples), Ordering::Relaxed);
    collector.finish(store)
}

fn calls(scene: &Scene, row: usize) -> Layer {
    let (Party { process, thread }, index) = (scene.threads[row], &scene.index);
    let all_ns = scene.all_time();
    let leaf_ns = all_ns.end.div_ceil((TIME_LEAVES / scene.threads.len() as u64).clamp(16, 1024));
    // Each part is a start and a number of chunks.
    let mut parts = vec![(0, 0)];
    for chunk in &thread.events {
        let start_ns = process.clock.time_ns(chunk.header.first_ticks);
        match parts.last_mut() {
            Some(last) if last.1 < BUNDLE_CHUNKS || start_ns <= last.0 => last.1 += chunk.count(),
            _ => parts.push((start_ns, chunk.count())),
        }
    }
    let leaves = |(place, &(start_ns, chunks)): (usize, &(u64, usize))| {
        let window_ns = start_ns..parts.get(place + 1).map_or(all_ns.end, |next| next.0);
        let next_ns = |ns: u64| match ns < all_ns.end {
            true => (ns / leaf_ns + 1).saturating_mul(leaf_ns),
            false => u64::MAX,
        };
        let cuts = Cuts { window_ns, next_ns: &next_ns, most_events: LEAF_EVENTS };
        let mut leaves = Vec::new();
        story::tell(scene, row, cuts, &mut |span_ns, sums, events| {
            leaves.push(Cell::new(&index.store, span_ns, sums, events))
        });
        index.read_chunks.fetch_add(chunks, Ordering::Relaxed);
        leaves
    };
    Layer::new(&index.store, parts.par_iter().enumerate().flat_map_iter(leaves).collect())
}
