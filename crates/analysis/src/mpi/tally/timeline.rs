//! What each thread was doing, at evenly spaced moments.
//!
//! Counting the moments that fall in some intervals estimates the time in them without bias,
//! however short each interval is, and the memory does not grow with the run.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use skewline_format::record::Record;
use skewline_format::stream::Event;
use skewline_store::{FunctionId, Functions, Process};

use crate::mpi::job::Job;
use crate::mpi::read::Events;
use crate::stacks::call_path;
use crate::{NodeId, Tree, samples};

/// Of all threads together.
const MOMENTS: u64 = 4 << 20;
const SHORTEST_STEP_NS: u64 = 10_000;

/// How many moments were on each path.
pub(super) type Counts = FxHashMap<NodeId, u64>;

/// The distance between moments.
#[derive(Clone, Copy)]
pub(super) struct Grid(pub u64);

impl Grid {
    pub fn new(job: &Job) -> Grid {
        Grid(
            (job.run.duration_ns.saturating_mul(job.threads.len() as u64) / MOMENTS)
                .max(SHORTEST_STEP_NS),
        )
    }

    pub fn moments(self, span_ns: Range<u64>) -> Range<usize> {
        span_ns.start.div_ceil(self.0) as usize..span_ns.end.div_ceil(self.0) as usize
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Computing, or in a sleep that the program asked for.
    InProgram,
    InMpi,
    /// Off the CPU for a reason that is not known.
    Absent,
}

pub(super) struct Timeline {
    pub tree: Tree,
    moments: Vec<NodeId>,
    /// The nodes that are wrapped calls.
    calls: FxHashSet<NodeId>,
}

impl Timeline {
    pub fn new(job: &Job, thread: usize, grid: Grid) -> Timeline {
        let events = Events::new(job, thread);
        let (process, functions, thread) =
            (job.process_of(thread), &job.run.functions, job.threads[thread].1);
        let mut samples = Vec::<(u64, NodeId)>::new();
        // The paths of MPI calls have no regions either.
        let (all, regions) = (0..u64::MAX, samples::Regions::Hidden);
        let part = samples::add_up(process, thread, functions, all, regions, |ticks, node| {
            let time_ns = process.clock.time_ns(ticks);
            if samples.last().is_none_or(|&(last_ns, _)| time_ns >= last_ns + grid.0 / 2) {
                samples.push((time_ns, node));
            }
        });
        let period_ns = part.totals.cpu_ns.checked_div(part.totals.samples).unwrap_or(2_000_000);
        let mut painter = Painter {
            process,
            functions,
            grid,
            end_ns: job.run.duration_ns,
            is_sampled: !thread.samples.is_empty() || job.run.has_source("cpu"),
            reach_ns: (period_ns.saturating_mul(3) / 2).max(grid.0),
            samples: &samples,
            timeline: Timeline {
                tree: part.tree,
                moments: Vec::new(),
                calls: FxHashSet::default(),
            },
            calls: process.call_regions().map(|region| (region, None)).collect(),
            habits: FxHashMap::default(),
            gap_start_ns: 0,
            last_call: None,
        };
        painter.paint(events);
        painter.timeline.calls = painter.calls.into_values().flatten().collect();
        painter.timeline
    }

    pub fn count(&self, moments: Range<usize>, counts: &mut Counts) {
        let moments = self
            .moments
            .get(moments.start..moments.end.min(self.moments.len()))
            .unwrap_or_default();
        for same in moments.chunk_by(|first, second| first == second) {
            *counts.entry(same[0]).or_default() += same.len() as u64;
        }
    }

    fn state_of(&self, node: NodeId) -> State {
        match (self.tree[node].function == FunctionId::ASLEEP, self.calls.contains(&node)) {
            (false, true) => State::InMpi,
            (true, false) => State::Absent,
            _ => State::InProgram,
        }
    }

    /// The longest path that has a third of the moments in the thread's main state. Absence counts
    /// only if there is little else: a busy thread that shares its core is absent half the time.
    pub fn dominant(&self, counts: &Counts) -> Option<Vec<FunctionId>> {
        let in_state =
            |state| counts.iter().filter(move |(node, _)| self.state_of(**node) == state);
        let sum = |state| in_state(state).map(|(_, count)| count).sum::<u64>();
        let (own, absent) = (sum(State::InProgram), sum(State::Absent));
        // A path into MPI goes all the way to a call, or the thread would seem to compute.
        let (state, least) = match sum(State::InMpi) {
            mpi if mpi > own + absent => (State::InMpi, 0),
            _ if absent > 4 * own => (State::Absent, absent.div_ceil(3)),
            _ => (State::InProgram, own.div_ceil(3)),
        };
        let mut totals = Counts::default();
        for (&node, &count) in in_state(state) {
            let ancestors = std::iter::successors(Some(node), |&node| Some(self.tree[node].parent));
            ancestors
                .take_while(|&node| node != NodeId::ROOT)
                .for_each(|node| *totals.entry(node).or_default() += count);
        }
        let mut node = NodeId::ROOT;
        while let Some((_, child)) = totals
            .iter()
            .filter(|&(&child, &count)| {
                self.tree[child].parent == node && (count >= least || node == NodeId::ROOT)
            })
            .map(|(&child, &count)| (count, child))
            .max()
        {
            node = child;
        }
        (node != NodeId::ROOT).then(|| self.tree.path(node))
    }
}

struct Painter<'a> {
    process: &'a Process,
    functions: &'a Functions,
    grid: Grid,
    end_ns: u64,
    is_sampled: bool,
    /// How far from its own time a sample speaks for the thread.
    reach_ns: u64,
    /// Those from the start of the gap on.
    samples: &'a [(u64, NodeId)],
    timeline: Timeline,
    /// Each wrapped call's node, once it is needed.
    calls: FxHashMap<u32, Option<NodeId>>,
    /// The latest sample from a gap before each call. It stands in for gaps too short to have one.
    habits: FxHashMap<u32, NodeId>,
    /// When the thread last left MPI, and from which call.
    gap_start_ns: u64,
    last_call: Option<u32>,
}

impl Painter<'_> {
    fn paint(&mut self, mut events: Events) {
        let (mut open, mut in_call) = (Vec::<u32>::new(), None);
        while let Some(event) = events.next() {
            let now_ns = self.process.clock.time_ns(events.ticks);
            self.fill(now_ns, &open, in_call.map(|(_, region)| region));
            match event {
                Event::Enter(region) => {
                    if in_call.is_none() && self.calls.contains_key(&region) {
                        self.close_gap(now_ns, Some(region));
                        in_call = Some((open.len(), region));
                    }
                    open.push(region);
                }
                Event::Exit => {
                    open.pop();
                    if in_call.take_if(|(depth, _)| *depth >= open.len()).is_some() {
                        self.gap_start_ns = now_ns;
                    }
                }
                Event::Record(Record::Polls {
                    region,
                    inside_ticks,
                    spin_ticks,
                    span_ticks,
                    ..
                }) if in_call.is_none()
                    && inside_ticks.0.saturating_add(spin_ticks.0) > span_ticks.0 / 2 =>
                {
                    self.close_gap(now_ns, Some(region));
                    self.gap_start_ns =
                        now_ns.saturating_add(self.process.clock.duration_ns(span_ticks.0));
                    self.fill(self.gap_start_ns, &open, Some(region));
                }
                Event::Record(_) => {}
            }
        }
        self.fill(events.end_ns(), &open, in_call.map(|(_, region)| region));
        if in_call.is_none() {
            self.close_gap(events.end_ns(), None);
        }
    }

    fn call_node(&mut self, region: u32) -> NodeId {
        let node = self.calls.entry(region).or_default();
        *node.get_or_insert_with(|| {
            self.timeline
                .tree
                .descend(NodeId::ROOT, &call_path(self.process, self.functions, region))
        })
    }

    /// Gives the moments up to `until_ns` to the wrapped call, or for now to the instrumented ones.
    #[inline]
    fn fill(&mut self, until_ns: u64, open: &[u32], call: Option<u32>) {
        if until_ns.min(self.end_ns) > self.timeline.moments.len() as u64 * self.grid.0 {
            let node = match call {
                Some(region) => self.call_node(region),
                None => open.iter().fold(NodeId::ROOT, |node, &region| {
                    self.timeline.tree.child(node, self.process.function_of(region))
                }),
            };
            self.timeline.moments.resize(self.grid.moments(0..until_ns.min(self.end_ns)).end, node);
        }
    }

    /// Lets the samples say what happened between two wrapped calls.
    fn close_gap(&mut self, end_ns: u64, next_call: Option<u32>) {
        let (start_ns, last_call) =
            (self.gap_start_ns, std::mem::replace(&mut self.last_call, next_call));
        let skip = |samples: &[(u64, NodeId)], until_ns| {
            samples.iter().take_while(|sample| sample.0 < until_ns).count()
        };
        let later = &self.samples[skip(self.samples, start_ns)..];
        let inside;
        (inside, self.samples) = later.split_at(skip(later, end_ns));
        if let (Some(region), Some(&(_, node))) = (next_call, inside.last()) {
            self.habits.insert(region, node);
        }
        let moments = self.grid.moments(start_ns..end_ns.min(self.end_ns));
        if moments.is_empty() {
            return;
        }
        let is_short = end_ns - start_ns < self.reach_ns;
        let habit =
            next_call.filter(|_| is_short).and_then(|region| self.habits.get(&region).copied());
        // The thread is sure to have stayed only in what the calls on both sides have in common.
        let [before, after] = [last_call.or(next_call), next_call.or(last_call)]
            .map(|call| call.map_or(NodeId::ROOT, |region| self.call_node(region)));
        let Timeline { tree, moments: nodes, .. } = &mut self.timeline;
        let caller = tree.common_ancestor(tree[before].parent, tree[after].parent);
        let would_be_sampled = self.is_sampled && !is_short;
        let mut unseen = |instrumented: NodeId| match (instrumented, would_be_sampled) {
            (NodeId::ROOT, true) => tree.child(caller, FunctionId::ASLEEP),
            (NodeId::ROOT, false) => tree.child(caller, FunctionId::NOT_SAMPLED),
            (_, true) => tree.child(instrumented, FunctionId::ASLEEP),
            (_, false) => instrumented,
        };
        for (moment, node) in nodes.iter_mut().enumerate().take(moments.end).skip(moments.start) {
            let time_ns = moment as u64 * self.grid.0;
            let after = inside.partition_point(|sample| sample.0 < time_ns);
            let around = &inside[after.saturating_sub(1)..inside.len().min(after + 1)];
            let nearest =
                around.iter().map(|&(sample_ns, node)| (sample_ns.abs_diff(time_ns), node)).min();
            let sampled = nearest
                .filter(|&(distance_ns, _)| distance_ns <= self.reach_ns)
                .map(|(_, node)| node);
            *node = sampled.or(habit).unwrap_or_else(|| unseen(*node));
        }
    }
}
