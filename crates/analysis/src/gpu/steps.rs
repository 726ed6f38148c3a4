//! What a thread's events say about the GPU.

use rustc_hash::FxHashMap;
use skewline_format::gpu::call_flags;
use skewline_format::record::Record;
use skewline_format::stream::Event;
use skewline_store::{Functions, Process, Thread};

use crate::events::Events;
use crate::stacks::place;
use crate::{NodeId, Tree};

pub(super) enum Step {
    /// A record from the GPU's range of kinds.
    Record(Record<'static>),
    /// The last call that has a region is over.
    Exit,
}

/// The paths of one process, as the view `tree` has them.
#[derive(Default)]
pub(super) struct Paths {
    pub tree: Tree,
    /// By the outer node and region, and the inner region.
    nodes: FxHashMap<((NodeId, u32), u32), NodeId>,
}

pub(super) struct Steps<'a> {
    pub events: Events<'a>,
    open: Vec<u32>,
    /// Those of `open`, as far as they have been needed.
    nodes: Vec<NodeId>,
    /// How many regions are open while the call lasts.
    call_depth: Option<usize>,
}

impl<'a> Steps<'a> {
    pub fn new(process: &'a Process, thread: &'a Thread) -> Steps<'a> {
        let events = Events::new(process, thread, process.end_ns_of(thread));
        Steps { events, open: Vec::new(), nodes: Vec::new(), call_depth: None }
    }

    /// Its time is that of the events.
    pub fn next(&mut self) -> Option<Step> {
        loop {
            match self.events.next()? {
                Event::Enter(region) => self.open.push(region),
                Event::Exit => {
                    self.open.pop();
                    self.nodes.truncate(self.open.len());
                    if self.call_depth.take_if(|depth| *depth > self.open.len()).is_some() {
                        return Some(Step::Exit);
                    }
                }
                Event::Record(record @ Record::GpuCall { flags, .. }) => {
                    if flags & (call_flags::ALIAS | call_flags::HIDDEN) == 0 {
                        self.call_depth = Some(self.open.len());
                    }
                    return Some(Step::Record(record));
                }
                Event::Record(
                    record @ (Record::GpuCallFailed { .. }
                    | Record::Kernel { .. }
                    | Record::KernelCount { .. }
                    | Record::GpuCopy { .. }),
                ) => return Some(Step::Record(record)),
                Event::Record(_) => {}
            }
        }
    }

    /// The path of the innermost open region.
    pub fn node(&mut self, paths: &mut Paths, names: (&Process, &Functions)) -> NodeId {
        for depth in self.nodes.len()..self.open.len() {
            let outer = depth
                .checked_sub(1)
                .map_or((NodeId::ROOT, 0), |outer| (self.nodes[outer], self.open[outer]));
            let region = self.open[depth];
            let node = paths.nodes.entry((outer, region));
            self.nodes.push(*node.or_insert_with(|| place(&mut paths.tree, names, outer, region)));
        }
        self.nodes.last().copied().unwrap_or(NodeId::ROOT)
    }
}
