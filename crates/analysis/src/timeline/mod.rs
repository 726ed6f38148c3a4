//! What each thread was doing, at evenly spaced moments.
//!
//! Counting the moments that fall in some intervals estimates the time in them without bias,
//! however short each interval is, and the memory does not grow with the run.

mod painter;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use skewline_store::{FunctionId, Process, Run, Thread};

use crate::events::Events;
use crate::{NodeId, Tree, samples};
use painter::Painter;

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
        let part = samples::add_up(process, thread, functions, all, regions, |ticks, node, _| {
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
