//! The timelines of a run's locations, each made when it is first needed.

mod absences;
mod moments;
mod painter;
mod shares;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use skewline_store::{Process, Run};

use crate::gpu::{self, Activity};
use crate::location::{Location, LocationId};
use crate::selection::Selection;
use crate::tree::{NodeId, Tree};
pub use moments::{Grid, Meanwhile, Timeline};

/// One process's threads and streams.
type Cells = (Vec<OnceLock<Box<Timeline>>>, OnceLock<BTreeMap<LocationId, Timeline>>);

pub struct Timelines<'a> {
    run: &'a Run,
    pub grid: Grid,
    cells: Vec<Cells>,
}

impl<'a> Timelines<'a> {
    pub fn new(run: &'a Run) -> Timelines<'a> {
        let is_active =
            |it: &Location| !(it.thread.events.is_empty() && it.thread.samples.is_empty());
        let grid = Grid::new(Location::all(run).filter(is_active).map(Location::life_ns));
        let cells =
            |it: &Process| (it.threads.iter().map(|_| OnceLock::new()).collect(), OnceLock::new());
        Timelines { run, grid, cells: run.processes.iter().map(cells).collect() }
    }

    /// This worker must hold the location's process.
    pub fn of(&self, id: LocationId) -> &Timeline {
        let (process, (threads, streams)) = (id.process(self.run), &self.cells[id.process_index()]);
        let Some(number) = id.thread() else {
            return &streams.get_or_init(|| self.streams(process))[&id];
        };
        let index = process.threads.partition_point(|thread| thread.number < number);
        threads[index]
            .get_or_init(|| Box::new(painter::paint(self.run, id.resolve(self.run), self.grid)))
    }

    /// Work is on the path of its call, and so is the time in which the stream gets ready for it.
    fn streams(&self, process: &Process) -> BTreeMap<LocationId, Timeline> {
        let (mut all, end_ns) = (BTreeMap::new(), self.run.duration_ns);
        gpu::read(self.run, process, &Selection::default(), |tree, activity| {
            let Activity::Operation(operation) = activity else { return };
            let (span_ns, call) = (&operation.span_ns, operation.call.as_ref());
            let start_ns = call.map_or(span_ns.start, |call| call.span_ns.start.min(span_ns.start));
            let new = || Timeline::new(Tree::default(), self.grid, start_ns);
            let timeline =
                all.entry(LocationId::of_stream(process, operation.stream)).or_insert_with(new);
            if span_ns.end > timeline.next_ns() {
                let path = call.map(|call| tree.path(call.path)).unwrap_or_default();
                let launch = timeline.tree.descend(NodeId::ROOT, &path);
                let work = timeline.tree.descend(launch, operation.kernel().as_slice());
                timeline.fill(span_ns.start.min(end_ns), launch);
                timeline.fill(span_ns.end.min(end_ns), work);
            }
        });
        all
    }
}
