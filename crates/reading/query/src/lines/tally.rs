//! Adding up one thread's samples by line and by loop.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use skewline_model::samples::{Amount, Taken};
use skewline_model::{Activity, Charges, Line, NodeId, Tree, accumulate, stacks};
use skewline_store::{Frame, FunctionId, Functions, Loop, Process};

use super::{Amounts, Lines, LoopPlace, Place, Reach};

/// Equal stacks are summed first, up to so many different ones.
const MOST_PENDING: usize = 1 << 14;
/// Of each thread.
const KEPT_LINES: usize = 32;

pub(crate) struct Tally<'a> {
    process: &'a Process,
    functions: &'a Functions,
    reach: Reach,
    /// If there is one, only the paths through a function that it accepts count.
    keeps: Option<&'a dyn Fn(FunctionId) -> bool>,
    /// By the sites and then the node.
    pending: FxHashMap<Vec<u32>, Amounts>,
    key: Vec<u32>,
    charges: Charges,
    lines: Lines,
    work_ns: FxHashMap<Line, u64>,
}

fn place_of(frame: &Frame) -> Place {
    (frame.function, frame.position.clone())
}

/// The loops around a site, innermost first. One that was inlined from a library, like that of
/// `std::transform`, is at the user's line that has called it.
fn loops_at(process: &Process, functions: &Functions, site: u32) -> Vec<LoopPlace> {
    let mut all = Vec::<LoopPlace>::new();
    let inwards = Vec::from_iter(process.structure().loops_at(site)).into_iter().rev();
    for Loop { place, address, .. } in inwards {
        let outer = process.frames_of(site).iter().take_while(|it| it.function != place.function);
        let own = outer.chain([place]).filter(|it| functions[it.function].is_own_code()).last();
        let place = place_of(own.unwrap_or(place));
        let depth = 1 + all.iter().filter(|it| it.place.0 == place.0).count() as u32;
        all.push(LoopPlace { address: place.1.is_none().then_some(*address), place, depth });
    }
    all.reverse();
    all
}

/// A recursion counts once.
fn distinct<T: Ord>(all: impl Iterator<Item = T>) -> std::collections::BTreeSet<T> {
    all.collect()
}

impl<'a> Tally<'a> {
    pub(crate) fn new(
        (process, functions): (&'a Process, &'a Functions),
        reach: Reach,
        keeps: Option<&'a dyn Fn(FunctionId) -> bool>,
    ) -> Tally<'a> {
        let (pending, key, charges, lines, work_ns) = Default::default();
        Tally { process, functions, reach, keeps, pending, key, charges, lines, work_ns }
    }

    pub(crate) fn add(&mut self, Taken { amount, tree, node, sites, .. }: Taken) {
        if self.reach == Reach::None {
            return;
        }
        self.key.clear();
        self.key.extend(sites);
        self.key.push(node.0);
        let amounts = match self.pending.get_mut(&self.key) {
            Some(known) => known,
            None => self.pending.entry(self.key.clone()).or_default(),
        };
        amounts.add(&match amount {
            Amount::CpuNs(cpu_ns) => Amounts { samples: 1, cpu_ns, ..Amounts::default() },
            Amount::Count(counter, it) => {
                Amounts { counts: [(counter, it)].into(), ..Amounts::default() }
            }
        });
        if self.pending.len() >= MOST_PENDING {
            self.settle(tree);
        }
    }

    /// Also gives the lines at which the thread works the most.
    pub(crate) fn finish(mut self, tree: &Tree) -> (Lines, Vec<(Line, u64)>) {
        self.settle(tree);
        if !self.lines.lines.is_empty() {
            let structure = self.process.structure();
            (self.lines.machine_bits, self.lines.lacks_loops) =
                (structure.vector_bits, !structure.has_loops);
        }
        let mut work = Vec::from_iter(self.work_ns);
        work.sort_unstable_by_key(|(line, ns)| (Reverse(*ns), line.clone()));
        work.truncate(KEPT_LINES);
        (self.lines, work)
    }

    fn settle(&mut self, tree: &Tree) {
        self.charges.update(tree, self.functions);
        for (mut sites, amounts) in std::mem::take(&mut self.pending) {
            let node = NodeId(sites.pop().unwrap_or(0));
            if self.keeps.is_none_or(|keeps| tree.outwards(node).any(|it| keeps(tree[it].function)))
            {
                let sites = stacks::whole_sites(self.process, self.functions, &sites);
                let own = self.add_innermost(tree[node].function, node, &sites, &amounts);
                self.add_callers(own, (tree, node), &sites, &amounts);
            }
        }
    }

    fn add_innermost(
        &mut self,
        function: FunctionId,
        node: NodeId,
        sites: &[u32],
        amounts: &Amounts,
    ) -> Place {
        let Tally { process, functions, .. } = *self;
        // The kernel's time is not that of the line that has called it. The interpreter's is.
        let last = stacks::frames(process, functions, sites).next_back();
        let own = last.filter(|it| it.function == function).map_or((function, None), place_of);
        let is_own = |&&site: &&u32| {
            process.frames_of(site).last().is_some_and(|it| it.function == function)
        };
        self.lines.lines.entry(own.clone()).or_default().own.add(amounts);
        if let Some(&site) = sites.last().filter(is_own)
            && let Some(place) = loops_at(process, functions, site).into_iter().next()
        {
            let spent = self.lines.loops.entry(place).or_default();
            spent.own.add(amounts);
            accumulate(spent.functions_ns.entry(function).or_default(), amounts.cpu_ns);
            if let Some(it) =
                process.structure().arithmetic_at(site).filter(|_| amounts.samples > 0)
            {
                let ns = spent.arithmetic_ns.entry((it.vector_bits, it.is_baseline)).or_default();
                accumulate(ns, amounts.cpu_ns);
            }
        }
        let mut outwards = stacks::frames(process, functions, sites).rev();
        if let Some(line) = outwards.find_map(|frame| Line::own(frame, functions)) {
            let place = (line.function, Some(line.position.clone()));
            let spent = self.lines.lines.entry(place).or_default();
            accumulate(spent.functions_ns.entry(function).or_default(), amounts.cpu_ns);
            if matches!(self.charges[node].activity, Activity::Compute | Activity::Kernel) {
                accumulate(self.work_ns.entry(line).or_default(), amounts.cpu_ns);
            }
        }
        own
    }

    fn add_callers(
        &mut self,
        own: Place,
        (tree, node): (&Tree, NodeId),
        sites: &[u32],
        amounts: &Amounts,
    ) {
        if self.reach < Reach::Callers {
            return;
        }
        let (process, lines) = (self.process, &mut self.lines);
        let frames = Vec::from_iter(stacks::frames(process, self.functions, sites));
        for place in distinct(frames.iter().copied().map(place_of).chain([own])) {
            lines.lines.entry(place).or_default().total.add(amounts);
        }
        let is_ours = |&&site: &&u32| process.frames_of(site)[0].function == FunctionId::RUNTIME;
        let around = |&site: &u32| loops_at(process, self.functions, site);
        for place in distinct(sites.iter().filter(|site| !is_ours(site)).flat_map(around)) {
            lines.loops.entry(place).or_default().total.add(amounts);
        }
        if self.reach == Reach::Stacks {
            // The path also has regions and stand-ins, which are in no frame.
            let mut rest = &frames[..];
            let mut stack = Vec::from_iter(tree.outwards(node).map(|node| {
                let function = tree[node].function;
                let found = rest.iter().rposition(|frame| frame.function == function);
                let frame = found.and_then(|index| rest.split_off(index..)?.first());
                frame.map_or((function, None), |frame| place_of(frame))
            }));
            stack.reverse();
            lines.stacks.entry(stack).or_default().add(amounts);
        }
    }
}
