//! Adding up a thread's samples.

use std::ops::Range;

use skewline_format::Ids;
use skewline_format::record::{MAX_SAMPLE_DEPTH, Record, sample_flags};
use skewline_store::disk::Chunk;
use skewline_store::{
    Frame, FunctionId, Functions, Gaps, Position, Process, Run, Thread, UnrecordedCpu,
};

use crate::location::Location;
use crate::records::{Records, chunks};
use crate::selection::{ALL_TIME, accumulate, prorated};
use crate::stacks::{
    depth_of_openmp, frames, is_echo, is_runtime_errand, sampled_line, scaffolding,
    scaffolding_depth, shown_at,
};
use crate::totals::Part;
use crate::tree::{Measures, NodeId, Tree};

/// Less time off the CPU between two samples is passed over.
const LEAST_ABSENCE_NS: u64 = 200_000;

/// Whether a sample's path has the program's regions in it.
#[derive(Clone, Copy, PartialEq)]
pub enum Regions {
    Shown,
    Hidden,
}

/// A process's first thread stands for the time that none has recorded.
pub fn unrecorded(process: &Process, thread: &Thread) -> UnrecordedCpu {
    let is_first = process.threads.first().is_some_and(|first| first.number == thread.number);
    if is_first { process.unrecorded_cpu } else { UnrecordedCpu::default() }
}

/// What a sample stands for.
#[derive(Clone, Copy)]
pub enum Amount {
    CpuNs(u64),
    /// With the counter's index.
    Count(usize, i64),
}

/// A sample as it is read.
pub struct Taken<'a> {
    pub ticks: u64,
    pub amount: Amount,
    pub tree: &'a Tree,
    pub node: NodeId,
    /// Outermost first.
    pub sites: &'a [u32],
}

/// `each` gets the ticks, path and weight of every sample of CPU time.
pub fn add_up(
    location: Location,
    functions: &Functions,
    window: Range<u64>,
    regions: Regions,
    mut each: impl FnMut(u64, NodeId, u64),
) -> Part {
    add_up_with(location, functions, window, regions, |taken| {
        if let Amount::CpuNs(weight_ns) = taken.amount {
            each(taken.ticks, taken.node, weight_ns);
        }
    })
}

/// The same for those who want each sample whole.
pub fn add_up_with(
    Location { process, thread }: Location,
    functions: &Functions,
    window: Range<u64>,
    regions: Regions,
    mut each: impl FnMut(Taken),
) -> Part {
    let (mut part, mut records, mut gaps) =
        (Part::default(), Records::new(process), Gaps::default());
    let mut stack = Stack {
        process,
        functions,
        sites: Vec::new(),
        nodes: Vec::new(),
        root: NodeId::ROOT,
        open: Vec::new(),
        is_paused: false,
    };
    let (mut last, mut weights_ns) = (NodeId::ROOT, 0u64);
    // The second says whether the stack is still that of the last sample that counted.
    let (mut read_ticks, mut is_last) = (thread.start_ticks, false);
    for chunk in process.unbundled(&thread.samples).filter(|chunk| {
        chunk.header.last_ticks >= window.start && chunk.header.first_ticks < window.end
    }) {
        let mut last_ticks = chunk.header.first_ticks;
        stack.keep(0);
        stack.leave_regions();
        records.read(&chunk, &mut gaps, |now, record| {
            if let Record::Runnable { ns, span_ns } = record {
                let span = now.saturating_sub(process.clock.ticks_in(span_ns.max(ns)))..now;
                accumulate(&mut part.totals.runnable_ns, prorated(ns, &span, &window));
                part.runnable.extend((regions == Regions::Hidden).then_some((span, ns)));
                return;
            }
            let before = std::mem::replace(&mut last_ticks, now);
            // A reading stands for the time before it, of which the window may hold only the end.
            let room_ns = if before < window.start {
                process.clock.duration_ns(now.saturating_sub(window.start))
            } else {
                u64::MAX
            };
            let advance_ns = match record {
                Record::Within { is_paused, regions: open } => {
                    let shown = open.iter().filter(|_| regions == Regions::Shown);
                    stack.open = shown.map(|region| process.function_of(region)).collect();
                    stack.is_paused = is_paused != 0;
                    return;
                }
                Record::CpuTime { advance_ns } => advance_ns,
                Record::Sample { flags, weight_ns, excess_ns, kept, sites } => {
                    stack.follow(kept, sites);
                    is_last = window.contains(&now);
                    if is_last {
                        last = stack.record(&mut part, flags, weight_ns.min(room_ns));
                        part.totals.last_sample_ticks = now;
                        let (amount, tree) = (Amount::CpuNs(weight_ns.min(room_ns)), &part.tree);
                        each(Taken { ticks: now, amount, tree, node: last, sites: &stack.sites });
                        weights_ns = weights_ns.saturating_add(weight_ns.min(room_ns));
                    }
                    weight_ns.saturating_add_signed(excess_ns)
                }
                Record::CounterSample { flags, counter, change, kept, sites } => {
                    stack.follow(kept, sites);
                    is_last = false;
                    if let Some(counter) =
                        (counter as usize).checked_sub(1).filter(|_| window.contains(&now))
                    {
                        let node = stack.node(&mut part.tree, flags);
                        part.tree.count(node, counter, change as i64);
                        part.totals.readings.add(counter, change as i64);
                        let (amount, tree) = (Amount::Count(counter, change as i64), &part.tree);
                        each(Taken { ticks: now, amount, tree, node, sites: &stack.sites });
                    }
                    0
                }
                _ => 0,
            };
            stack.leave_regions();
            if regions == Regions::Hidden && advance_ns > 0 {
                let span = std::mem::replace(&mut read_ticks, now)..now;
                let wall_ns = process.clock.duration_ns(now.saturating_sub(span.start));
                part.absences.extend(
                    (wall_ns > advance_ns.saturating_add(LEAST_ABSENCE_NS))
                        .then_some((span, advance_ns)),
                );
            }
            if window.contains(&now) {
                part.totals.cpu_ns = part.totals.cpu_ns.saturating_add(advance_ns.min(room_ns));
            }
        });
    }
    if let Some(end_ticks) = thread.end_ticks.filter(|ticks| window.contains(ticks)) {
        let room_ns = process.clock.duration_ns(end_ticks - window.start);
        let last_ns = if window.start > thread.start_ticks {
            thread.last_cpu_ns.min(room_ns)
        } else {
            thread.last_cpu_ns
        };
        part.totals.cpu_ns = part.totals.cpu_ns.saturating_add(last_ns);
    }
    part.totals.cpu_ns = part.totals.cpu_ns.max(weights_ns);
    let UnrecordedCpu { unsampled_ns, start_and_exit_ns, unmeasured_ns } =
        unrecorded(process, thread);
    // It has no time of its own, so a window gets its share.
    let life = process.start_ticks..process.end_ticks.max(process.start_ticks.saturating_add(1));
    let within = |ns: u64| prorated(ns, &life, &window);
    let totals = &mut part.totals;
    totals.unsampled_ns = (totals.cpu_ns - weights_ns).saturating_add(within(unsampled_ns));
    totals.outside_cpu_ns = within(start_and_exit_ns).saturating_add(within(unmeasured_ns));
    totals.cpu_ns =
        weights_ns.saturating_add(totals.unsampled_ns).saturating_add(totals.outside_cpu_ns);
    let without_stacks = [
        (FunctionId::NOT_SAMPLED, totals.unsampled_ns),
        (FunctionId::START_AND_EXIT, within(start_and_exit_ns)),
        (FunctionId::UNMEASURED, within(unmeasured_ns)),
    ];
    for (function, cpu_ns) in without_stacks.into_iter().filter(|&(_, cpu_ns)| cpu_ns > 0) {
        let node = part.tree.child(NodeId::ROOT, function);
        part.tree.add(node, Measures { cpu_ns, ..Measures::default() });
    }
    part.totals.sampled_line = sampled_line(process, functions, &stack.sites).filter(|_| is_last);
    (part.totals.last_sample, part.gaps) = (part.tree.path(last), gaps);
    part
}

pub struct Sample<'a> {
    pub time_ns: u64,
    /// The CPU time before it that it stands for.
    pub weight_ns: u64,
    pub path: &'a [FunctionId],
    /// In the last function of the path, or in the one that has called the kernel.
    pub position: Option<&'a Position>,
}

/// One at a time and in the order of time, for those that draw or export them.
pub fn each(
    run: &Run,
    location: Location,
    window_ns: &Range<u64>,
    gaps: &mut Gaps,
    mut each: impl FnMut(Sample),
) {
    let Location { process, thread } = location;
    for chunk in chunks(process, &thread.samples, &process.clock.window(window_ns)) {
        each_in(run, (process, chunk), window_ns, gaps, &mut each);
    }
}

/// The same for one chunk.
pub fn each_in(
    run: &Run,
    (process, chunk): (&Process, Chunk),
    window_ns: &Range<u64>,
    gaps: &mut Gaps,
    mut each: impl FnMut(Sample),
) {
    let (thread, mut taken) = (&Thread { samples: vec![chunk], ..Thread::default() }, Vec::new());
    let take = |Taken { ticks, amount, node, sites, .. }: Taken| {
        if let Amount::CpuNs(weight_ns) = amount {
            let frame = frames(process, &run.functions, sites).next_back();
            taken.push((process.clock.time_ns(ticks), node, weight_ns, frame));
        }
    };
    let part =
        add_up_with(Location { process, thread }, &run.functions, ALL_TIME, Regions::Shown, take);
    gaps.merge(&part.gaps);
    taken.retain(|(time_ns, ..)| window_ns.contains(time_ns));
    for same in taken.chunk_by(|first, second| first.1 == second.1) {
        let path = &part.tree.path(same[0].1);
        let last = path.iter().rfind(|&&it| it != FunctionId::KERNEL);
        for &(time_ns, _, weight_ns, frame) in same {
            let position =
                frame.filter(|it| Some(&it.function) == last).and_then(|it| it.position.as_ref());
            let room_ns = if window_ns.start == 0 { u64::MAX } else { time_ns - window_ns.start };
            each(Sample { time_ns, weight_ns: weight_ns.min(room_ns), path, position });
        }
    }
}

/// Puts each region of the `open` calls into a sampled path, right below the call that was open
/// around it. That is where its events are, so both kinds of time meet on one path.
fn with_regions(
    mut sampled: &[FunctionId],
    open: &[FunctionId],
    functions: &Functions,
) -> Vec<FunctionId> {
    let mut path = Vec::with_capacity(sampled.len() + open.len());
    for &call in open {
        if functions[call].is_region() {
            path.push(call);
        } else if let Some(place) = sampled.iter().position(|&frame| frame == call) {
            path.extend(sampled.split_off(..=place).unwrap_or_default());
        }
    }
    path.extend(sampled);
    path
}

struct Stack<'a> {
    process: &'a Process,
    functions: &'a Functions,
    /// Outermost first.
    sites: Vec<u32>,
    /// The path up to each site, as far as it has been looked up. Samples share most of theirs.
    nodes: Vec<NodeId>,
    /// What those paths start from.
    root: NodeId,
    /// The open calls up to the innermost of the program's regions.
    open: Vec<FunctionId>,
    is_paused: bool,
}

impl Stack<'_> {
    fn leave_regions(&mut self) {
        self.open.clear();
        self.is_paused = false;
    }

    fn is_partial(&self, flags: u32) -> bool {
        !self.is_paused && (flags & sample_flags::PARTIAL != 0 || self.sites.is_empty())
    }

    fn keep(&mut self, depth: usize) {
        self.sites.truncate(depth);
        self.nodes.truncate(if depth < scaffolding_depth(self.process) { 0 } else { depth });
    }

    fn follow(&mut self, kept: u32, sites: Ids) {
        self.keep(kept as usize);
        self.sites.extend(sites.iter().take(MAX_SAMPLE_DEPTH - self.sites.len()));
    }

    fn innermost(&self) -> Option<&Frame> {
        self.sites.last().and_then(|&site| self.process.frames_of(site).last())
    }

    /// The path of the outermost `depth` sites.
    fn plain_node(&mut self, tree: &mut Tree, is_partial: bool, depth: usize) -> NodeId {
        let root =
            if is_partial { tree.child(NodeId::ROOT, FunctionId::PARTIAL) } else { NodeId::ROOT };
        if std::mem::replace(&mut self.root, root) != root {
            self.nodes.clear();
        }
        if self.nodes.is_empty() && !is_partial {
            self.nodes.resize(scaffolding(self.process, self.functions, &self.sites), root);
        }
        self.nodes.truncate(depth);
        for last in self.nodes.len()..depth {
            let frames = shown_at(self.process, self.functions, &self.sites[..=last]);
            let parent = self.nodes.last().copied().unwrap_or(root);
            let step = |node, function| match is_echo(self.functions, tree[node].function, function)
            {
                true => node,
                false => tree.child(node, function),
            };
            self.nodes.push(frames.fold(parent, step));
        }
        self.nodes.last().copied().unwrap_or(root)
    }

    /// The same with the open regions in it.
    fn node_in_regions(&self, tree: &mut Tree, is_partial: bool, depth: usize) -> NodeId {
        let Stack { process, functions, .. } = *self;
        let start = if is_partial { 0 } else { scaffolding(process, functions, &self.sites) };
        let shown =
            (start..depth).flat_map(|last| shown_at(process, functions, &self.sites[..=last]));
        let mut sampled =
            Vec::from_iter(is_partial.then_some(FunctionId::PARTIAL).into_iter().chain(shown));
        sampled.dedup_by(|callee, caller| is_echo(functions, *caller, *callee));
        tree.descend(NodeId::ROOT, &with_regions(&sampled, &self.open, functions))
    }

    /// The present stack's path.
    fn node(&mut self, tree: &mut Tree, flags: u32) -> NodeId {
        if self.is_paused {
            return tree.child(NodeId::ROOT, FunctionId::PAUSED);
        }
        let is_errand = is_runtime_errand(self.process, self.functions, &self.sites);
        let in_openmp =
            depth_of_openmp(self.process, self.functions, &self.sites).filter(|_| !is_errand);
        let depth = in_openmp.unwrap_or(self.sites.len() - usize::from(is_errand));
        let is_partial = self.is_partial(flags);
        let node = match self.open.is_empty() {
            true => self.plain_node(tree, is_partial, depth),
            false => self.node_in_regions(tree, is_partial, depth),
        };
        match self.innermost() {
            Some(frame) if frame.function == FunctionId::RUNTIME => {
                tree.child(node, FunctionId::RUNTIME)
            }
            _ if is_errand => tree.child(node, FunctionId::RUNTIME),
            _ if in_openmp.is_some() => tree.child(node, FunctionId::OPENMP),
            _ if flags & sample_flags::KERNEL != 0 => tree.child(node, FunctionId::KERNEL),
            _ => node,
        }
    }

    fn record(&mut self, part: &mut Part, flags: u32, weight_ns: u64) -> NodeId {
        let (node, is_partial) = (self.node(&mut part.tree, flags), self.is_partial(flags));
        part.tree.add(node, Measures { samples: 1, cpu_ns: weight_ns, ..Measures::default() });
        let totals = &mut part.totals;
        totals.samples += 1;
        totals.partial_samples += u64::from(is_partial);
        totals.guessed_samples += u64::from(flags & sample_flags::GUESSED != 0);
        totals.kernel_ns = totals.kernel_ns.saturating_add(if flags & sample_flags::KERNEL != 0 {
            weight_ns
        } else {
            0
        });
        node
    }
}
