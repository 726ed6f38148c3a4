//! Filling a timeline from a thread's calls and samples.

use rustc_hash::FxHashMap;
use skewline_format::record::Record;
use skewline_format::stream::Event;
use skewline_store::{FunctionId, Functions, Process};

use super::{Grid, Timeline};
use crate::NodeId;
use crate::events::Events;
use crate::region_set::RegionSet;
use crate::stacks::call_path;

pub(super) struct Painter<'a> {
    pub process: &'a Process,
    pub functions: &'a Functions,
    pub grid: Grid,
    pub end_ns: u64,
    pub is_sampled: bool,
    /// How far from its own time a sample speaks for the thread.
    pub reach_ns: u64,
    /// Those from the start of the gap on.
    pub samples: &'a [(u64, NodeId)],
    pub timeline: Timeline,
    /// The node of each wrapped call and construct that has been needed.
    pub nodes: FxHashMap<u32, NodeId>,
    /// The latest sample from a gap before each call. It stands in for gaps too short to have one.
    pub habits: FxHashMap<u32, NodeId>,
    /// When the thread last left a wrapped call, and which.
    pub gap_start_ns: u64,
    pub last_call: Option<u32>,
}

impl Painter<'_> {
    pub fn paint(&mut self, mut events: Events) {
        let (mut open, mut in_call) = (Vec::<u32>::new(), None::<(usize, u32)>);
        let mut suspended = Vec::new();
        let process = self.process;
        let calls: RegionSet = process.call_regions().filter(|&it| process.is_call(it)).collect();
        // Before `calm_ticks` there is no moment and no sample, so calls there need no times.
        let (mut calm_ticks, mut gap_start_ticks) = (0, None);
        while let Some(event) = events.next_but_mpi() {
            let is_calm = events.ticks < calm_ticks && suspended.is_empty();
            match event {
                Event::Enter(region)
                    if is_calm && gap_start_ticks.is_some() && calls.contains(region) =>
                {
                    (in_call, self.last_call) = (Some((open.len(), region)), Some(region));
                    gap_start_ticks = None;
                    open.push(region);
                    continue;
                }
                Event::Exit
                    if is_calm && in_call.is_some_and(|(depth, _)| depth + 1 == open.len()) =>
                {
                    (in_call, gap_start_ticks) = (None, Some(events.ticks));
                    open.pop();
                    continue;
                }
                _ => self.start_gap(gap_start_ticks.take()),
            }
            let now_ns = self.process.clock.time_ns(events.ticks);
            self.fill(now_ns, &open, in_call.map(|(_, region)| region));
            match event {
                Event::Enter(region) => {
                    // A task is work, even if it runs inside a wait.
                    if let Some(call) = in_call.take_if(|_| self.process.is_construct(region)) {
                        suspended.push((open.len(), call));
                        self.gap_start_ns = now_ns;
                    }
                    if in_call.is_none() && calls.contains(region) {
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
            if events.ticks >= calm_ticks {
                calm_ticks = self.calm_ticks();
            }
        }
        self.start_gap(gap_start_ticks);
        self.fill(events.end_ns(), &open, in_call.map(|(_, region)| region));
        if in_call.is_none() {
            self.close_gap(events.end_ns(), None);
        }
    }

    fn start_gap(&mut self, ticks: Option<u64>) {
        self.gap_start_ns = ticks.map_or(self.gap_start_ns, |at| self.process.clock.time_ns(at));
    }

    /// Just before the next moment or sample, whatever the rounding.
    fn calm_ticks(&self) -> u64 {
        let moment_ns = (self.timeline.first + self.timeline.moments.len()) as u64 * self.grid.0;
        let next_ns = self.samples.first().map_or(moment_ns, |sample| sample.0.min(moment_ns));
        next_ns.checked_sub(4).map_or(0, |ns| self.process.clock.ticks(ns).saturating_sub(1))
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
        // Where `caller` is used, no construct is open.
        let ancestors = std::iter::successors(Some(caller), |&node| {
            (node != NodeId::ROOT).then(|| tree[node].parent)
        });
        let construct = ancestors
            .filter(|&node| self.functions[tree[node].function].is_openmp_construct())
            .last();
        let caller = construct.map_or(caller, |construct| tree[construct].parent);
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
