//! Filling a timeline from a thread's calls and samples.

use rustc_hash::FxHashMap;
use skewline_format::record::RecordKind;
use skewline_store::{Fate, FunctionId, Functions, Process, Run};

use super::moments::{Grid, Timeline};
use super::shares::Shares;
use crate::calls::Polls;
use crate::cursor::{Cursor, Step};
use crate::location::Location;
use crate::region_set::RegionSet;
use crate::samples::{self, Regions};
use crate::selection::ALL_TIME;
use crate::stacks::call_path;
use crate::tree::NodeId;

/// Marks the end of a construct. A sample speaks only for its own side of a construct's edges.
const LEAVING: u32 = 1 << 31;

struct Painter<'a> {
    process: &'a Process,
    functions: &'a Functions,
    grid: Grid,
    end_ns: u64,
    is_sampled: bool,
    has_regions: bool,
    /// If not, samples cover nearly all its time, and say more than instrumented calls would.
    needs_functions: bool,
    /// How far from its own time a sample speaks for the thread.
    reach_ns: u64,
    moments_per_sample: u64,
    /// All its time off the CPU.
    absent_ns: u64,
    /// Those from the start of the gap on.
    samples: &'a [(u64, NodeId)],
    timeline: Timeline,
    /// The node of each wrapped call and construct that has been needed.
    nodes: FxHashMap<u32, NodeId>,
    /// By the calls before and after the gaps. They stand in where a gap is too short to have a sample.
    shares: FxHashMap<(Option<u32>, u32), Shares>,
    /// The latest sample from a gap before each call, for when those have nothing.
    habits: FxHashMap<u32, NodeId>,
    /// When the thread last left a wrapped call, and which.
    gap_start_ns: u64,
    last_call: Option<u32>,
}

pub(super) fn paint(run: &Run, location: Location, grid: Grid) -> Timeline {
    let (Location { process, thread }, life_ns) = (location, location.life_ns());
    let mut samples = Vec::<(u64, NodeId)>::new();
    // The paths of MPI calls have no regions either.
    let part =
        samples::add_up(location, &run.functions, ALL_TIME, Regions::Hidden, |ticks, node, _| {
            let time_ns = process.clock.time_ns(ticks);
            if samples.last().is_none_or(|&(last_ns, _)| time_ns >= last_ns + grid.0 / 2) {
                samples.push((time_ns, node));
            }
        });
    let period_ns = part.totals.cpu_ns.checked_div(part.totals.samples).unwrap_or(2_000_000);
    // A rank that was killed unseen has lasted as long as the others.
    let end_ns = match process.fate {
        Fate::Killed(None) if thread.end_ticks.is_none() && process.mpi.is_some() => {
            run.duration_ns
        }
        _ => run.duration_ns.min(life_ns.end),
    };
    let absent_ns = life_ns.end.saturating_sub(life_ns.start).saturating_sub(part.totals.cpu_ns);
    let mut painter = Painter {
        process,
        functions: &run.functions,
        grid,
        end_ns,
        is_sampled: !thread.samples.is_empty() || run.has_source("cpu"),
        has_regions: run.functions.has_regions(),
        needs_functions: run.functions.has_regions()
            || samples.is_empty()
            || absent_ns.saturating_add(part.totals.unsampled_ns) > part.totals.cpu_ns / 20,
        reach_ns: (period_ns.saturating_mul(3) / 2).max(grid.0),
        moments_per_sample: period_ns / grid.0,
        absent_ns,
        samples: &samples,
        timeline: Timeline::new(part.tree, grid, life_ns.start),
        nodes: FxHashMap::default(),
        shares: FxHashMap::default(),
        habits: FxHashMap::default(),
        gap_start_ns: life_ns.start,
        last_call: None,
    };
    painter.follow(Cursor::near(location, Vec::new(), 0));
    let calls = painter.nodes.iter().filter(|&(&region, _)| process.is_call(region));
    let (calls, timeline) = (calls.map(|(_, &node)| node).collect(), painter.timeline);
    let period_ns = if samples.is_empty() { 0 } else { period_ns };
    let mut timeline = Timeline { calls, samples, period_ns, ..timeline };
    let in_ns = |(span, ns): (std::ops::Range<u64>, u64)| {
        (process.clock.time_ns(span.start)..process.clock.time_ns(span.end), ns)
    };
    timeline.place_absences(part.absences.into_iter().map(in_ns));
    timeline.place_runnable(part.runnable.into_iter().map(in_ns).collect());
    timeline
}

impl Painter<'_> {
    fn follow(&mut self, mut cursor: Cursor) {
        // The outermost open wrapped call with its depth, and those that constructs have suspended.
        let (mut in_call, mut suspended) = (None::<(usize, u32)>, Vec::new());
        let process = self.process;
        let calls: RegionSet = process.call_regions().filter(|&it| process.is_call(it)).collect();
        let wrapped: RegionSet = process.call_regions().collect();
        // Before `calm_ticks` there is no moment and no sample, so calls there need no times.
        let (mut calm_ticks, mut gap_start_ticks) = (0, None);
        let needs_events = self.needs_functions || process.call_regions().next().is_some();
        while needs_events && let Some(step) = cursor.next(|kind| kind == RecordKind::Polls) {
            let (is_calm, depth) =
                (cursor.ticks < calm_ticks && suspended.is_empty(), cursor.stack.len());
            match step {
                Step::Enter(region)
                    if is_calm && gap_start_ticks.is_some() && calls.contains(region) =>
                {
                    (in_call, self.last_call, gap_start_ticks) =
                        (Some((depth, region)), Some(region), None);
                    continue;
                }
                Step::Exit(_) if is_calm && in_call.is_some_and(|(own, _)| own == depth + 1) => {
                    (in_call, gap_start_ticks) = (None, Some(cursor.ticks));
                    continue;
                }
                _ => self.start_gap(gap_start_ticks.take()),
            }
            let (now_ns, call) = (cursor.time_ns(), in_call.map(|(_, region)| region));
            match step {
                Step::Enter(region) | Step::Resume(region) => {
                    self.fill(now_ns, &cursor.stack[..depth - 1], call);
                    // A task is work, even if it runs inside a wait.
                    if let Some(call) = in_call.take_if(|_| process.is_construct(region)) {
                        suspended.push((depth, call));
                        self.gap_start_ns = now_ns;
                    }
                    if in_call.is_none() && wrapped.contains(region) {
                        self.close_gap(now_ns, Some(region));
                        self.gap_start_ns = now_ns;
                        in_call = calls.contains(region).then_some((depth, region));
                    }
                }
                Step::Exit(region) => {
                    cursor.stack.push(region);
                    self.fill(now_ns, &cursor.stack, call);
                    cursor.stack.pop();
                    if in_call.is_none() && wrapped.contains(region) {
                        self.close_gap(now_ns, Some(region | LEAVING));
                        self.gap_start_ns = now_ns;
                    }
                    if in_call.take_if(|(own, _)| *own > depth).is_some() {
                        self.gap_start_ns = now_ns;
                    }
                    if let Some((_, call)) = suspended.pop_if(|(own, _)| *own > depth) {
                        self.close_gap(now_ns, Some(call.1));
                        in_call = Some(call);
                    }
                }
                Step::Record(record) if let Some(polls) = Polls::of(cursor.location, record) => {
                    self.fill(now_ns, &cursor.stack, call);
                    // Only samples can tell the work between polls from the polls.
                    let eighths = if self.samples.is_empty() { 4 } else { 7 };
                    if call.is_none()
                        && polls.inside_ns.saturating_add(polls.spin_ns)
                            > polls.span_ns / 8 * eighths
                    {
                        self.close_gap(now_ns, Some(polls.region));
                        self.gap_start_ns = now_ns.saturating_add(polls.span_ns);
                        self.fill(self.gap_start_ns, &cursor.stack, Some(polls.region));
                    }
                }
                _ => {}
            }
            if cursor.ticks >= calm_ticks {
                calm_ticks = self.calm_ticks();
            }
            match self.needs_functions {
                true => cursor.pass_plain(calm_ticks, |region| !wrapped.contains(region)),
                false => cursor.skim_plain(|region| !wrapped.contains(region)),
            }
        }
        self.start_gap(gap_start_ticks);
        self.fill(self.end_ns, &cursor.stack, in_call.map(|(_, region)| region));
        if in_call.is_none() {
            self.close_gap(self.end_ns, None);
        }
        self.timeline.gaps = cursor.gaps;
    }

    fn start_gap(&mut self, ticks: Option<u64>) {
        self.gap_start_ns = ticks.map_or(self.gap_start_ns, |at| self.process.clock.time_ns(at));
    }

    /// Just before the next moment or sample, whatever the rounding.
    fn calm_ticks(&self) -> u64 {
        let moment_ns = self.timeline.next_ns();
        let next_ns = self.samples.first().map_or(moment_ns, |sample| sample.0.min(moment_ns));
        self.process.clock.ticks_shortly_before(next_ns)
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
        if until_ns.min(self.end_ns) > self.timeline.next_ns() {
            let node = call.map(|region| self.path_node(region)).unwrap_or_else(|| {
                let start = open.iter().rposition(|&region| self.process.is_construct(region));
                let base = start.map_or(NodeId::ROOT, |start| self.path_node(open[start]));
                open[start.map_or(0, |start| start + 1)..]
                    .iter()
                    .filter(|_| self.needs_functions)
                    .fold(base, |node, &region| {
                        self.timeline.tree.child(node, self.process.function_of(region))
                    })
            });
            if self.has_regions {
                self.note_regions(open);
            }
            self.timeline.fill(until_ns.min(self.end_ns), node);
        }
    }

    fn note_regions(&mut self, open: &[u32]) {
        let Timeline { tree, regions, first, moments, .. } = &mut self.timeline;
        let named = open
            .iter()
            .map(|&it| self.process.function_of(it))
            .filter(|&it| self.functions[it].is_region());
        let node = named.fold(NodeId::ROOT, |node, function| tree.child(node, function));
        if regions.last().map_or(NodeId::ROOT, |last| last.1) != node {
            regions.push((*first + moments.len(), node));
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
        let moments = self.grid.moments(start_ns..end_ns.min(self.end_ns));
        if moments.is_empty() && inside.is_empty() {
            return;
        }
        // Two clocks take the samples, and may fall together.
        let length_ns = end_ns.saturating_sub(start_ns);
        let is_short = length_ns < self.reach_ns.saturating_add(self.reach_ns / 2);
        // The thread is taken to have stayed in what the calls on both sides have in common.
        let [before, after] = [last_call.or(next_call), next_call.or(last_call)]
            .map(|call| call.map_or(NodeId::ROOT, |region| self.path_node(region & !LEAVING)));
        let before = inside
            .first()
            .filter(|_| last_call.is_none() && next_call.is_some())
            .map_or(before, |sample| sample.1);
        let Timeline { tree, moments: nodes, first, .. } = &mut self.timeline;
        let caller = tree.common_ancestor(tree[before].parent, tree[after].parent);
        // Where `caller` is used, no construct is open.
        let construct = tree
            .outwards(caller)
            .filter(|&node| self.functions[tree[node].function].is_openmp_construct())
            .last();
        let caller = construct.map_or(caller, |construct| tree[construct].parent);
        let would_be_sampled =
            self.is_sampled && !is_short && (!inside.is_empty() || self.absent_ns >= length_ns / 2);
        let mut unseen = |instrumented: NodeId| match (instrumented, would_be_sampled) {
            (NodeId::ROOT, true) => tree.child(caller, FunctionId::ASLEEP),
            (NodeId::ROOT, false) => tree.child(caller, FunctionId::NOT_SAMPLED),
            (_, true) => tree.child(instrumented, FunctionId::ASLEEP),
            (_, false) => instrumented,
        };
        // In a long gap, the nearest sample is right.
        let is_shared = inside.len() <= 16 && next_call.is_some();
        let mut quotas = vec![self.moments_per_sample; if is_shared { inside.len() } else { 0 }];
        let (nodes, mut unsettled) =
            (nodes.get_mut(moments.start.saturating_sub(*first)..).unwrap_or_default(), Vec::new());
        for (index, (moment, node)) in moments.zip(nodes.iter_mut()).enumerate() {
            let time_ns = moment as u64 * self.grid.0;
            let after = inside.partition_point(|sample| sample.0 < time_ns);
            let around = after.saturating_sub(1)..inside.len().min(after + 1);
            let nearest = around.map(|near| (inside[near].0.abs_diff(time_ns), near)).min();
            let nearest = nearest.filter(|it| is_short || it.0 <= self.reach_ns).map(|it| it.1);
            *node = nearest.map_or_else(|| unseen(*node), |near| inside[near].1);
            match nearest.and_then(|near| quotas.get_mut(near)) {
                Some(quota @ 1..) => *quota -= 1,
                quota => unsettled.extend((quota.is_some() || is_short).then_some(index)),
            }
        }
        let Some(region) = next_call else { return };
        self.habits.extend(inside.last().map(|sample| (region, sample.1)));
        let shares = self.shares.entry((last_call, region)).or_default();
        let left = quotas.into_iter().chain(std::iter::repeat(0));
        inside.iter().zip(left).for_each(|(sample, moments)| shares.add(sample.1, moments));
        let habit =
            shares.latest().or(self.habits.get(&region).copied()).filter(|_| inside.is_empty());
        unsettled
            .into_iter()
            .for_each(|index| nodes[index] = shares.take().or(habit).unwrap_or(nodes[index]));
    }
}
