//! A run as the page sees it: its threads as numbered rows, and their index.

use std::cmp::Reverse;
use std::io;
use std::ops::Range;
use std::sync::{Mutex, RwLock, RwLockReadGuard};

use rustc_hash::FxHashMap;
use skewline_model::{Charges, Contexts, Location, LocationId, NodeId, Tree};
use skewline_store::{FunctionId, Run, Thread};

use crate::index::{Index, saved};

/// The call paths that have turned up. The index's keys are their numbers.
pub struct Paths {
    pub tree: Tree,
    pub charges: Charges,
}

impl Paths {
    /// `None` for a number from a damaged index.
    pub fn node(&self, key: u32) -> Option<NodeId> {
        Some(NodeId(key)).filter(|node| node.index() < self.tree.size())
    }
}

pub struct View<'a> {
    pub run: &'a Run,
    /// In the run's order, but with those of an MPI library's own last.
    pub threads: Vec<Location<'a>>,
    /// Where those start.
    pub first_quiet: usize,
    pub index: Index,
    /// By row: what its last replay knew of its regions, which spares the next one the lookups.
    pub known_contexts: Vec<Mutex<Contexts>>,
    paths: RwLock<Paths>,
    rows: FxHashMap<LocationId, u32>,
}

/// The helper threads of an MPI library record next to nothing.
fn is_quiet(Location { process, thread }: &Location) -> bool {
    let bytes = |thread: &Thread| -> usize {
        let chunks = thread.events.iter().chain(&thread.samples);
        chunks.map(|chunk| chunk.header.plain_bytes as usize * chunk.count()).sum()
    };
    process.mpi.is_some() && bytes(thread) < (bytes(&process.threads[0]) / 50).min(512)
}

impl<'a> View<'a> {
    pub fn new(run: &'a Run) -> io::Result<View<'a>> {
        let (quiet, mut threads): (Vec<_>, Vec<_>) = Location::all(run).partition(is_quiet);
        let first_quiet = threads.len();
        threads.extend(quiet);
        let (index, tree) = saved::open(run, &threads)?;
        Ok(View {
            run,
            first_quiet,
            index,
            known_contexts: threads.iter().map(|_| Mutex::default()).collect(),
            paths: RwLock::new(Paths { charges: Charges::of(&tree, &run.functions), tree }),
            rows: threads.iter().map(|location| location.id()).zip(0..).collect(),
            threads,
        })
    }

    pub fn row_of(&self, location: LocationId) -> usize {
        self.rows[&location] as usize
    }

    /// The rows of the working threads by a time of each, the greatest first, and then all others.
    pub fn order(&self, name: &str) -> Vec<usize> {
        let mut rows = Vec::from_iter(0..self.threads.len() + self.index.other_rows().len());
        let times_ns = self.index.diagnosis.get().and_then(|all| match name {
            "waiting" => Some(&all.waiting_ns),
            "caused" => Some(&all.caused_ns),
            _ => None,
        });
        if let Some(times_ns) = times_ns {
            rows[..self.first_quiet].sort_by_key(|&row| Reverse(times_ns.get(row)));
        }
        rows
    }

    /// False until the index knows.
    pub fn is_sampled(&self, function: FunctionId) -> bool {
        let recorded = self.index.recorded.get();
        !function.is_stand_in() && recorded.is_some_and(|all| !all.contains(&function.0))
    }

    pub fn all_time(&self) -> Range<u64> {
        0..self.run.duration_ns.saturating_add(1)
    }

    pub fn paths(&self) -> RwLockReadGuard<'_, Paths> {
        self.paths.read().expect("no thread panics while it adds a path")
    }

    pub fn add_path(&self, add: impl FnOnce(&mut Tree) -> NodeId) -> NodeId {
        let Paths { tree, charges } =
            &mut *self.paths.write().expect("no thread panics while it adds a path");
        let node = add(tree);
        charges.update(tree, &self.run.functions);
        node
    }

    pub fn path(&self, from: NodeId, path: &[FunctionId]) -> NodeId {
        self.add_path(|tree| tree.descend(from, path))
    }
}

/// Such as `rank 3` or `rank 3, thread 2`.
pub fn label(run: &Run, Location { process, thread }: Location) -> String {
    match (process.rank, thread.number) {
        (Some(_), 0) => process.label(),
        (Some(_), number) => format!("{}, thread {number}", process.label()),
        (None, 0) if run.processes.len() > 1 => process.label(),
        (None, number) if run.processes.len() > 1 => {
            format!("thread {number} of {}", process.label())
        }
        (None, 0) => process.program.clone(),
        (None, number) if thread.name.is_empty() => format!("thread {number}"),
        (None, number) => format!("{}, thread {number}", thread.name),
    }
}
