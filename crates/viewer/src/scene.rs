//! A run as the page sees it: its threads as numbered rows, and their index.

use std::io;
use std::ops::Range;
use std::sync::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use rustc_hash::FxHashMap;
use skewline_analysis::trace::{Party, Paths};
use skewline_store::{Run, Thread};

use crate::index::Index;
use crate::story::Nodes;

pub struct Scene<'a> {
    pub run: &'a Run,
    /// In the run's order, but with those of an MPI library's own last.
    pub threads: Vec<Party<'a>>,
    /// Where those start.
    pub first_quiet: usize,
    pub index: Index,
    /// By row: what its last replay knew of its regions, which spares the next one the lookups.
    pub known_nodes: Vec<Mutex<Nodes>>,
    paths: RwLock<Paths>,
    /// By the thread's address.
    rows: FxHashMap<usize, u32>,
}

/// The helper threads of an MPI library record next to nothing.
fn is_quiet(Party { process, thread }: &Party) -> bool {
    let bytes = |thread: &Thread| -> usize {
        let chunks = thread.events.iter().chain(&thread.samples);
        chunks.map(|chunk| chunk.header.plain_bytes as usize * chunk.count()).sum()
    };
    process.mpi.is_some() && bytes(thread) < (bytes(&process.threads[0]) / 50).min(512)
}

impl<'a> Scene<'a> {
    pub fn new(run: &'a Run) -> io::Result<Scene<'a>> {
        let all = run.processes.iter().flat_map(|process| {
            process.threads.iter().map(move |thread| Party { process, thread })
        });
        let (quiet, mut threads): (Vec<_>, Vec<_>) = all.partition(is_quiet);
        let first_quiet = threads.len();
        threads.extend(quiet);
        let (index, paths) = Index::open(run, &threads)?;
        Ok(Scene {
            run,
            first_quiet,
            index,
            known_nodes: threads.iter().map(|_| Mutex::default()).collect(),
            paths: RwLock::new(paths),
            rows: threads.iter().map(|party| address(party.thread)).zip(0..).collect(),
            threads,
        })
    }

    pub fn row_of(&self, party: Party) -> usize {
        self.rows[&address(party.thread)] as usize
    }

    pub fn all_time(&self) -> Range<u64> {
        0..self.run.duration_ns.saturating_add(1)
    }

    pub fn paths(&self) -> RwLockReadGuard<'_, Paths> {
        self.paths.read().expect("no thread panics while it adds a path")
    }

    pub fn paths_mut(&self) -> RwLockWriteGuard<'_, Paths> {
        self.paths.write().expect("no thread panics while it adds a path")
    }
}

fn address(thread: &Thread) -> usize {
    std::ptr::from_ref(thread).addr()
}

/// Such as `rank 3` or `rank 3, thread 2`.
pub fn label(Party { process, thread }: Party) -> String {
    match (process.rank, thread.number) {
        (Some(_), 0) => process.label(),
        (Some(_), number) => format!("{}, thread {number}", process.label()),
        (None, 0) => process.program.clone(),
        (None, number) if thread.name.is_empty() => format!("thread {number}"),
        (None, number) => format!("{}, thread {number}", thread.name),
    }
}
