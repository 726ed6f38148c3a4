//! The index as a file in the run: its blocks, a table of contents, and where that starts. It is a
//! cache, so one that does not fit the run or this build is simply replaced.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashSet;
use skewline_format::chunk::checksum;
use skewline_format::files::MANIFEST;
use skewline_model::{Location, NodeId, Tree};
use skewline_store::{Fate, FunctionId, Run};

use super::diagnosis::Diagnosis;
use super::layer::Layer;
use super::parts::{Exchanges, Index, Row};
use super::store::Store;

const NAME: &str = "view.index";
/// It rises with any change to what the file holds.
const LAYOUT: u32 = 4;
const TRAILER_BYTES: usize = 24;

/// The parent and function of each path, each thread's samples and calls, and the rest.
type Contents =
    (Vec<(u32, u32)>, Vec<(Layer, Layer)>, FxHashSet<u32>, Vec<Row>, Exchanges, Diagnosis);

fn fingerprint(run: &Run) -> u64 {
    let mut hasher = DefaultHasher::new();
    (run.fingerprint(), LAYOUT).hash(&mut hasher);
    (0..run.functions.count() as u32)
        .for_each(|id| run.functions[FunctionId(id)].name.hash(&mut hasher));
    run.gaps.iter().for_each(|gap| gap.message.hash(&mut hasher));
    for process in &run.processes {
        for thread in &process.threads {
            let chunks = thread.events.iter().chain(&thread.samples);
            chunks.for_each(|chunk| chunk.header.last_ticks.hash(&mut hasher));
        }
    }
    hasher.finish()
}

/// The saved one if it fits the run, and else an empty one. Its keys are nodes of the tree.
pub fn open(run: &Run, threads: &[Location]) -> io::Result<(Index, Tree)> {
    let fingerprint = fingerprint(run);
    let empty = |store| Index::empty(store, threads, fingerprint);
    if let Some(loaded) = load(run, &empty) {
        return Ok(loaded);
    }
    // It has no name until it is whole, so an interrupted viewer leaves nothing behind.
    let file = tempfile::tempfile().or_else(|_| tempfile::tempfile_in(&run.path))?;
    Ok((empty(Store::new(file, None)), Tree::default()))
}

fn load(run: &Run, empty: &dyn Fn(Store) -> Index) -> Option<(Index, Tree)> {
    let path = run.path.join(NAME);
    // Opening a pipe of that name would block.
    let length = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?.len();
    let index = empty(Store::new(File::open(&path).ok()?, Some(path)));
    let (end, mut trailer) = (length.checked_sub(TRAILER_BYTES as u64)?, [0; TRAILER_BYTES]);
    index.store.file.read_exact_at(&mut trailer, end).ok()?;
    let [fingerprint, start, expected] =
        [0, 1, 2].map(|place| u64::from_le_bytes(trailer.as_chunks::<8>().0[place]));
    if fingerprint != index.fingerprint {
        return None;
    }
    let mut table = vec![0; end.checked_sub(start)? as usize];
    index.store.file.read_exact_at(&mut table, start).ok()?;
    let (links, threads, recorded, rows, exchanges, diagnosis): Contents =
        serde_json::from_slice(&table).ok().filter(|_| u64::from(checksum(&table)) == expected)?;
    let mut paths = Tree::default();
    for (number, (parent, function)) in (1..).zip(links) {
        let is_sound = parent < number && (function as usize) < run.functions.count();
        if !is_sound || paths.child(NodeId(parent), FunctionId(function)).0 != number {
            return None;
        }
    }
    for (thread, (samples, calls)) in index.threads.iter().zip(threads) {
        let _ = (thread.samples.set(samples), thread.calls.set(calls));
    }
    let _ =
        (index.recorded.set(recorded), index.other_rows.set(rows), index.exchanges.set(exchanges));
    let _ = (index.diagnosis.set(diagnosis), index.is_complete.set(()));
    Some((index, paths))
}

pub fn save(run: &Run, index: &Index, tree: &Tree) -> io::Result<()> {
    let may_grow = run.processes.iter().any(|process| process.fate == Fate::Running);
    if may_grow || index.store.failure().is_some() {
        return Ok(());
    }
    let links = Vec::from_iter(tree.ids().map(|id| (tree[id].parent.0, tree[id].function.0)));
    let threads = Vec::from_iter(
        index.threads.iter().map(|thread| (thread.samples.get(), thread.calls.get())),
    );
    let contents = (
        links,
        threads,
        index.recorded.get(),
        index.other_rows(),
        index.exchanges.get(),
        index.diagnosis.get(),
    );
    let (table, start) =
        (serde_json::to_vec(&contents)?, index.store.length.load(Ordering::Relaxed));
    let mut file = tempfile::Builder::new()
        .prefix(skewline_format::files::PARTIAL_PREFIX)
        .tempfile_in(&run.path)?;
    file.as_file().set_permissions(fs::metadata(run.path.join(MANIFEST))?.permissions())?;
    // All other reads and writes give their offsets, so the file's own is still 0.
    io::copy(&mut (&index.store.file).take(start), file.as_file_mut())?;
    file.write_all(&table)?;
    let trailer = [index.fingerprint, start, checksum(&table).into()];
    file.write_all(trailer.map(u64::to_le_bytes).as_flattened())?;
    file.persist(run.path.join(NAME))?;
    Ok(())
}
