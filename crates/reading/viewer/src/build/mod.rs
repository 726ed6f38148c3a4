//! Building the index. The first viewer of a run does so while it already answers, so `skewline run`
//! pays nothing for it.

mod chain;
mod diagnosis;
mod exchanges;
mod rows;

use std::sync::atomic::Ordering;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use skewline_model::{ALL_TIME, Location, NodeId, samples};
use skewline_store::Gaps;
use skewline_store::disk::BUNDLE_CHUNKS;

use crate::index::{Collector, Item, Layer, count, saved};
use crate::replay::{self, Cuts};
use crate::view::View;

const LEAF_EVENTS: u64 = 8192;
/// Leaves are also cut by time, into about this many for all threads together.
const TIME_LEAVES: u64 = 1 << 18;

pub fn build(view: &View) {
    let index = &view.index;
    if index.is_complete.get().is_some() {
        return;
    }
    index.threads.par_iter().enumerate().for_each(|(row, thread)| {
        let _ = thread.samples.set(samples(view, row));
        let _ = thread.calls.set(calls(view, row));
    });
    let _ = index.recorded.set(recorded(view));
    let (rows, streams) = rows::collect(view);
    let _ = index.other_rows.set(rows);
    let (exchanges, longest) = exchanges::collect(view, &streams);
    let _ = index.exchanges.set(exchanges);
    let _ = index.diagnosis.set(diagnosis::collect(view, &longest));
    // A run that cannot be written to is indexed each time.
    let _ = saved::save(view.run, index, &view.paths().tree);
    let _ = index.is_complete.set(());
}

fn recorded(view: &View) -> FxHashSet<u32> {
    let (store, paths) = (&view.index.store, view.paths());
    let roots = view.index.threads.iter().filter_map(|thread| thread.calls.get()?.root());
    let called = roots.flat_map(|root| store.sums(root)).filter(|(_, sum)| sum.count > 0);
    called.filter_map(|(key, _)| Some(paths.tree[paths.node(key)?].function.0)).collect()
}

fn samples(view: &View, row: usize) -> Layer {
    let (store, mut collector) = (&view.index.store, Collector::default());
    let (location, mut known) = (view.threads[row], FxHashMap::<Vec<_>, u32>::default());
    // The pass for the findings reports the gaps.
    samples::each(view.run, location, &ALL_TIME, &mut Gaps::default(), |sample| {
        let path = known.get(sample.path).copied().unwrap_or_else(|| {
            let path = view.path(NodeId::ROOT, sample.path).0;
            known.insert(sample.path.to_vec(), path);
            path
        });
        let moment_ns = sample.time_ns..sample.time_ns;
        collector.push(store, Item::over(moment_ns, path, sample.weight_ns as f64));
    });
    view.index.read_chunks.fetch_add(count(&location.thread.samples), Ordering::Relaxed);
    collector.finish(store)
}

fn calls(view: &View, row: usize) -> Layer {
    let (Location { process, thread }, index) = (view.threads[row], &view.index);
    let all_ns = view.all_time();
    let leaf_ns = all_ns.end.div_ceil((TIME_LEAVES / view.threads.len() as u64).clamp(16, 1024));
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
        replay::stretches(view, row, cuts, &mut |span_ns, sums, events| {
            leaves.push(index.store.add_cell(span_ns, sums, events))
        });
        index.read_chunks.fetch_add(chunks, Ordering::Relaxed);
        leaves
    };
    Layer::new(&index.store, parts.par_iter().enumerate().flat_map_iter(leaves).collect())
}
