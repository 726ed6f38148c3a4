//! Comparing the two sides of a pool, and telling differences from noise.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use skewline_model::{LocationId, NodeId, Path, Tree};
use skewline_store::FunctionId;

use super::pool::{Delay, Evidence, Nature, PoolId};

/// A difference counts from this many standard deviations on.
pub(super) const SIGNIFICANCE: f64 = 3.5;
/// The wait shows that there is some difference, so the clearest needs less.
const FIRST_SIGNIFICANCE: f64 = 2.5;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Spent {
    pub path: Path,
    pub nature: Nature,
    pub location: LocationId,
    pub moments: u64,
    pub runs: u64,
    /// That of the samples from which the moments come; 0 if they come from recorded calls.
    pub period_ns: u64,
}

/// What one side did in all intervals of a pool.
#[derive(Serialize, Deserialize)]
pub(super) struct Side {
    pub spent: Vec<Spent>,
    pub waits: Vec<(PoolId, f64)>,
}

/// One side's time on some paths.
#[derive(Clone, Copy, Default)]
struct Amount {
    ns: f64,
    sampled_ns: f64,
    runs: f64,
    period_ns: f64,
}

impl Amount {
    fn add(&mut self, more: Amount) {
        *self = Amount {
            ns: self.ns + more.ns,
            sampled_ns: self.sampled_ns + more.sampled_ns,
            runs: self.runs + more.runs,
            period_ns: self.period_ns.max(more.period_ns),
        };
    }

    /// The time between recorded calls is exact, and samples only divide it. Both they and the
    /// moments err by chance if runs are short, and only at the ends of runs if those are long.
    fn variance(self, all: Amount, grid_ns: f64) -> f64 {
        let of = |step_ns: f64, ns: f64| (step_ns * ns).min(self.runs * step_ns * step_ns / 3.0);
        let others = 1.0 - self.sampled_ns / all.sampled_ns.max(1.0);
        // Samples come at steady intervals, which a steady loop can partly keep step with.
        2.0 * of(self.period_ns, self.sampled_ns * others.max(0.0)) + of(grid_ns, self.ns)
    }
}

pub(super) fn between(late: Side, early: Side, grid_ns: f64) -> Evidence {
    let sides = [&late.spent, &early.spent];
    // Threads come to the same code by different ways, so paths start where both sides have been.
    let common = common_functions(sides);
    let start_of =
        |path: &[FunctionId]| path.iter().position(|it| common.contains(it)).unwrap_or(0);
    let (mut tree, mut all) = (Tree::default(), [Amount::default(); 2]);
    // With the late side's largest part, which says where and by what way.
    let mut open = BTreeMap::<(NodeId, Nature), ([Amount; 2], Option<&Spent>)>::new();
    for (index, spent) in sides
        .into_iter()
        .enumerate()
        .flat_map(|(index, side)| side.iter().map(move |it| (index, it)))
    {
        let (ns, period_ns) = (spent.moments as f64 * grid_ns, spent.period_ns as f64);
        let amount = Amount {
            ns,
            sampled_ns: if period_ns > 0.0 { ns } else { 0.0 },
            runs: spent.runs as f64,
            period_ns,
        };
        let node = tree.descend(NodeId::ROOT, &spent.path[start_of(&spent.path)..]);
        let (amounts, largest) = open.entry((node, spent.nature)).or_default();
        amounts[index].add(amount);
        all[index].add(amount);
        *largest = larger(*largest, (index == 0).then_some(spent));
    }
    let (mut totals_ns, mut shared_ns) = (vec![[0.0; 2]; tree.size()], 0.0);
    for (&(node, _), (amounts, _)) in &open {
        shared_ns += amounts[0].ns.min(amounts[1].ns);
        tree.outwards(node)
            .for_each(|it| (0..2).for_each(|side| totals_ns[it.index()][side] += amounts[side].ns));
    }
    let is_exclusive = |node: &NodeId| {
        let [late_ns, early_ns] = totals_ns[node.index()];
        early_ns <= late_ns / 20.0 && !tree[*node].function.is_stand_in()
    };
    // Without work in common, all of the late side's path is its own, and only the end tells anything.
    let reach = if shared_ns >= (all[1].ns / 2.0).max(all[0].ns / 20.0) { usize::MAX } else { 1 };
    let compare = |[late, early]: &[Amount; 2]| {
        (
            late.ns - early.ns,
            (late.variance(all[0], grid_ns) + early.variance(all[1], grid_ns)).sqrt(),
        )
    };
    let clear = open
        .iter()
        .map(|(&key, it)| (key, compare(&it.0)))
        .filter(|(_, (ns, error_ns))| *ns > FIRST_SIGNIFICANCE * error_ns);
    let clearest = clear.max_by(|first, second| first.1.0.total_cmp(&second.1.0)).map(|it| it.0);
    let mut evidence = Evidence::default();
    // Callees come before their callers. What is too small to tell may add up in the caller.
    while let Some(((node, nature), (amounts, largest))) = open.pop_last() {
        let (ns, error_ns) = compare(&amounts);
        let is_first =
            ns > 0.0 && clearest.map_or(evidence.delays.is_empty(), |it| it == (node, nature));
        if ns.abs() <= if is_first { FIRST_SIGNIFICANCE } else { SIGNIFICANCE } * error_ns {
            // The outermost function has everything, and explains nothing.
            if nature == Nature::Work && tree[node].depth > 2 {
                let (outer, outers_largest) = open.entry((tree[node].parent, nature)).or_default();
                (0..2).for_each(|side| outer[side].add(amounts[side]));
                *outers_largest = larger(*outers_largest, largest);
            }
        } else if let Some(spent) = largest.filter(|_| ns > 0.0) {
            let length = |node: NodeId| start_of(&spent.path) + tree[node].depth as usize;
            let exclusive = tree
                .outwards(node)
                .take(reach)
                .filter(|&it| it != NodeId::ROOT)
                .filter(is_exclusive)
                .last()
                .map(length);
            let path = spent.path[..length(node)].to_vec();
            evidence.delays.push(Delay {
                location: spent.location,
                path,
                nature,
                exclusive,
                ns,
                error_ns,
            });
        } else {
            evidence.surplus.push((tree.path(node), -ns));
        }
    }
    // Waits of no account would only make the flow of costs slow.
    let notable = |waits: &[(PoolId, f64)]| {
        let least_ns = waits.iter().map(|it| it.1).sum::<f64>() / 1000.0;
        Vec::from_iter(waits.iter().copied().filter(|it| it.1 >= least_ns))
    };
    Evidence { cause_waits: notable(&late.waits), own_waits: notable(&early.waits), ..evidence }
}

/// Those that have much of what the two sides have in common.
fn common_functions(sides: [&Vec<Spent>; 2]) -> FxHashSet<FunctionId> {
    let mut totals = FxHashMap::<FunctionId, [u64; 2]>::default();
    for (index, side) in sides.into_iter().enumerate() {
        for spent in side {
            let named = FxHashSet::from_iter(spent.path.iter().filter(|it| !it.is_stand_in()));
            named.into_iter().for_each(|&it| totals.entry(it).or_default()[index] += spent.moments);
        }
    }
    let shared = totals.into_iter().map(|(function, [late, early])| (function, late.min(early)));
    let shared = Vec::from_iter(shared);
    let least = shared.iter().map(|it| it.1).max().unwrap_or(0).div_ceil(4).max(1);
    shared.into_iter().filter(|it| it.1 >= least).map(|it| it.0).collect()
}

fn larger<'a>(first: Option<&'a Spent>, second: Option<&'a Spent>) -> Option<&'a Spent> {
    first.into_iter().chain(second).max_by_key(|it| it.moments)
}
