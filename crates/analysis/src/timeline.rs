//! What each thread was doing, at evenly spaced moments.
//!
//! Counting the moments that fall in some intervals estimates the time in them without bias,
//! however short each interval is, and the memory does not grow with the run.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use skewline_format::record::Record;
use skewline_format::stream::Event;
use skewline_store::{FunctionId, Functions, Process, Run, Thread};

use crate::events::Events;
use crate::stacks::call_path;
use crate::{NodeId, Tree, samples};

/// Of all threads together.
const MOMENTS: u64 = 4 << 20;
const SHORTEST_STEP_NS: u64 = 10_000;

/// How many moments were on each path.
pub(crate) type Counts = FxHashMap<NodeId, u64>;

/// What a thread did in some spans of time.
#[derive(Clone, Default)]
pub(crate) struct Meanwhile {
    pub moments: Counts,
    /// Those that were taken within the spans.
    samples: Counts,
}

impl Meanwhile {
    pub fn merge(&mut self, other: &Meanwhile) {
        for (ours, theirs) in
            [(&mut self.moments, &other.moments), (&mut self.samples, &other.samples)]
        {
            theirs.iter().for_each(|(&node, count)| *ours.entry(node).or_default() += count);
        }
    }
}

/// The distance between moments.
#[derive(Clone, Copy)]
pub(crate) struct Grid(pub u64);

impl Grid {
    pub fn new(lives_ns: impl Iterator<Item = Range<u64>>) -> Grid {
        let all_ns = lives_ns
            .fold(0u64, |sum, life| sum.saturating_add(life.end.saturating_sub(life.start)));
        Grid((all_ns / MOMENTS).max(SHORTEST_STEP_NS))
    }

    pub fn moments(self, span_ns: Range<u64>) -> Range<usize> {
        span_ns.start.div_ceil(self.0) as usize..span_ns.end.div_ceil(self.0) as usize
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Computing, or in a sleep that the program asked for.
    InProgram,
    /// In MPI, or waiting for another thread.
    InCall,
    /// Off the CPU for a reason that is not known.
    Absent,
}

pub(crate) struct Timeline {
    pub tree: Tree,
    pub grid: Grid,
    /// The moment at which the thread and `moments` start.
    first: usize,
    moments: Vec<NodeId>,
    /// Times and paths, no denser than twice the grid.
    samples: Vec<(u64, NodeId)>,
    /// The nodes that are wrapped calls.
    calls: FxHashSet<NodeId>,
}

impl Timeline {
    pub fn new(
        run: &Run,
        (process, thread): (&Process, &Thread),
        events: Events,
        grid: Grid,
    ) -> Timeline {
        let (functions, start_ns) = (&run.functions, process.clock.time_ns(thread.start_ticks));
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
            end_ns: run.duration_ns.min(events.end_ns()),
            is_sampled: !thread.samples.is_empty() || run.has_source("cpu"),
            reach_ns: (period_ns.saturating_mul(3) / 2).max(grid.0),
            samples: &samples,
            timeline: Timeline {
                tree: part.tree,
                grid,
                first: grid.moments(start_ns..start_ns).start,
                moments: Vec::new(),
                samples: Vec::new(),
                calls: FxHashSet::default(),
            },
            nodes: FxHashMap::default(),
            habits: FxHashMap::default(),
            gap_start_ns: start_ns,
            last_call: None,
        };
        painter.paint(events);
        let calls = painter
            .nodes
            .iter()
            .filter(|&(&region, _)| process.is_call(region))
            .map(|(_, &node)| node)
            .collect();
        let timeline = painter.timeline;
        Timeline { calls, samples, ..timeline }
    }

    pub fn count(&self, span_ns: Range<u64>, counts: &mut Counts) {
        let Range { start, end } = self.grid.moments(span_ns);
        let [start, end] = [start, end].map(|moment| moment.saturating_sub(self.first));
        let moments = self.moments.get(start..end.min(self.moments.len())).unwrap_or_default();
        for same in moments.chunk_by(|first, second| first == second) {
            *counts.entry(same[0]).or_default() += same.len() as u64;
        }
    }

    pub fn observe(&self, span_ns: Range<u64>, meanwhile: &mut Meanwhile) {
        let later =
            &self.samples[self.samples.partition_point(|sample| sample.0 < span_ns.start)..];
        for &(_, node) in later.iter().take_while(|sample| sample.0 < span_ns.end) {
            *meanwhile.samples.entry(node).or_default() += 1;
        }
        self.count(span_ns, &mut meanwhile.moments);
    }

    /// The main path, if calls or samples from the spans themselves show it. The moments of a short
    /// span borrow from the nearest sample, which may be of other work.
    pub fn witnessed(&self, meanwhile: &Meanwhile) -> Option<Vec<FunctionId>> {
        const ENOUGH_SAMPLES: u64 = 3;
        match self.main_state(&meanwhile.moments).0 {
            State::InCall => self.dominant(&meanwhile.moments),
            State::InProgram if meanwhile.samples.values().sum::<u64>() >= ENOUGH_SAMPLES => {
                self.dominant(&meanwhile.samples)
            }
            _ => None,
        }
    }

    /// Takes out what was in wrapped calls, and returns how long that was.
    pub fn drop_calls(&self, meanwhile: &mut Meanwhile) -> u64 {
        let is_in_call = |node| {
            let mut ancestors = std::iter::successors(Some(node), |&node| {
                (node != NodeId::ROOT).then(|| self.tree[node].parent)
            });
            ancestors.any(|node| self.state_of(node) == State::InCall)
        };
        meanwhile.samples.retain(|&node, _| !is_in_call(node));
        meanwhile
            .moments
            .extract_if(|&node, _| is_in_call(node))
            .map(|(_, count)| count * self.grid.0)
            .sum()
    }

    fn state_of(&self, node: NodeId) -> State {
        match (self.tree[node].function == FunctionId::ASLEEP, self.calls.contains(&node)) {
            (false, true) => State::InCall,
            (true, false) => State::Absent,
            _ => State::InProgram,
        }
    }

    /// With the least number of moments that a path must have to speak for it. Absence counts only
    /// if there is little else: a busy thread that shares its core is absent half the time.
    fn main_state(&self, counts: &Counts) -> (State, u64) {
        let sum = |state| self.in_state(counts, state).map(|(_, count)| count).sum::<u64>();
        let (own, absent) = (sum(State::InProgram), sum(State::Absent));
        // A path into a call goes all the way, or the thread would seem to compute.
        match sum(State::InCall) {
            calls if calls > own + absent => (State::InCall, 0),
            _ if absent > 4 * own => (State::Absent, absent.div_ceil(3)),
            _ => (State::InProgram, own.div_ceil(3)),
        }
    }

    fn in_state<'a>(
        &'a self,
        counts: &'a Counts,
        state: State,
    ) -> impl Iterator<Item = (&'a NodeId, &'a u64)> {
        counts.iter().filter(move |(node, _)| self.state_of(**node) == state)
    }

    /// The longest path that has a third of the moments in the thread's main state.
    pub fn dominant(&self, counts: &Counts) -> Option<Vec<FunctionId>> {
        let (state, least) = self.main_state(counts);
        let mut totals = Counts::default();
        for (&node, &count) in self.in_state(counts, state) {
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
    /// The node of each wrapped call and construct that has been needed.
    nodes: FxHashMap<u32, NodeId>,
    /// The latest sample from a gap before each call. It stands in for gaps too short to have one.
    habits: FxHashMap<u32, NodeId>,
    /// When the thread last left a wrapped call, and which.
    gap_start_ns: u64,
    last_call: Option<u32>,
}

impl Painter<'_> {
    fn paint(&mut self, mut events: Events) {
        let (mut open, mut in_call) = (Vec::<u32>::new(), None::<(usize, u32)>);
        let mut suspended = Vec::new();
        while let Some(event) = events.next() {
            let now_ns = self.process.clock.time_ns(events.ticks);
            self.fill(now_ns, &open, in_call.map(|(_, region)| region));
            match event {
                Event::Enter(region) => {
                    // A task is work, even if it runs inside a wait.
                    if let Some(call) = in_call.take_if(|_| self.process.is_construct(region)) {
                        suspended.push((open.len(), call));
                        self.gap_start_ns = now_ns;
                    }
                    if in_call.is_none() && self.process.is_call(region) {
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
                    if let Some((_, call)) = suspended.pop_if(|(depth, _)| *depth >= open.len()) {
                        self.close_gap(now_ns, Some(call.1));
                        in_call = Some(call);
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

    fn path_node(&mut self, region: u32) -> NodeId {
        *self.nodes.entry(region).or_insert_with(|| {
            self.timeline
                .tree
                .descend(NodeId::ROOT, &call_path(self.process, self.functions, region))
        })
    }

    /// Gives the moments up to `until_ns` to the wrapped call, or for now to the instrumented ones.
    #[inline]
    fn fill(&mut self, until_ns: u64, open: &[u32], call: Option<u32>) {
        let Timeline { first, ref moments, .. } = self.timeline;
        if until_ns.min(self.end_ns) > (first + moments.len()) as u64 * self.grid.0 {
            let node = call.map(|region| self.path_node(region)).unwrap_or_else(|| {
                let start = open.iter().rposition(|&region| self.process.is_construct(region));
                let base = start.map_or(NodeId::ROOT, |start| self.path_node(open[start]));
                open[start.map_or(0, |start| start + 1)..].iter().fold(base, |node, &region| {
                    self.timeline.tree.child(node, self.process.function_of(region))
                })
            });
            self.timeline
                .moments
                .resize(self.grid.moments(0..until_ns.min(self.end_ns)).end - first, node);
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
            .map(|call| call.map_or(NodeId::ROOT, |region| self.path_node(region)));
        let Timeline { tree, moments: nodes, first, .. } = &mut self.timeline;
        let caller = tree.common_ancestor(tree[before].parent, tree[after].parent);
        let would_be_sampled = self.is_sampled && !is_short;
        let mut unseen = |instrumented: NodeId| match (instrumented, would_be_sampled) {
            (NodeId::ROOT, true) => tree.child(caller, FunctionId::ASLEEP),
            (NodeId::ROOT, false) => tree.child(caller, FunctionId::NOT_SAMPLED),
            (_, true) => tree.child(instrumented, FunctionId::ASLEEP),
            (_, false) => instrumented,
        };
        for (moment, node) in
            moments.clone().zip(nodes.iter_mut().skip(moments.start.saturating_sub(*first)))
        {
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
