//! The costliest functions, and how each rank or thread spent its time.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use skewline_model::{Activity, Charges, Measures, NodeId};
use skewline_store::FunctionId;

use super::breakdown::{Breakdown, breakdowns};
use super::finding::{Basis, Spot};
use super::places;
use crate::profile::Profile;

pub struct Summary {
    pub basis: Basis,
    pub total_ns: u64,
    /// Costliest first.
    pub spots: Vec<Spot>,
    /// Ranks or processes; the threads, if there is just one process.
    pub breakdowns: Vec<Breakdown>,
}

impl Summary {
    pub fn new(profile: &Profile) -> Summary {
        const ENOUGH_SAMPLES: u64 = 25;
        let is_instrumented = |id| {
            let function = profile.tree[id].function;
            profile.tree[id].own.is_timed
                && function != FunctionId::ASLEEP
                && !profile.run.functions[function].is_cuda_call()
                && !profile.run.functions[function].is_openmp_construct()
                && !places::is_call(&profile.run.functions[function])
        };
        let has_events = profile.tree.ids().any(is_instrumented);
        let basis = if has_events && profile.sum(|totals| totals.samples) < ENOUGH_SAMPLES {
            Basis::Timed
        } else {
            Basis::Cpu
        };
        let total_ns = profile
            .tree
            .ids()
            .fold(0u64, |sum, id| sum.saturating_add(basis.ns(profile.tree[id].own)));
        Summary {
            basis,
            total_ns,
            spots: spots(profile, basis),
            breakdowns: breakdowns(profile, basis),
        }
    }

    /// The kind of time for a picture of the stacks: that of the summary, unless there is none of it.
    pub fn basis_of_stacks(&self, profile: &Profile) -> Basis {
        if profile.sum(|totals| totals.cpu_ns) > 0 { self.basis } else { Basis::Timed }
    }

    pub fn spots_of(&self, activity: Activity) -> impl Iterator<Item = &Spot> {
        self.spots.iter().filter(move |spot| spot.activity == activity)
    }
}

fn spots(profile: &Profile, basis: Basis) -> Vec<Spot> {
    /// No summary shows more than this of one activity.
    const MOST: usize = 32;
    let (tree, functions) = (&profile.tree, &profile.run.functions);
    let mut by_path = FxHashMap::<(Activity, NodeId), Measures>::default();
    let charges = Charges::of(tree, functions);
    for node in tree.ids() {
        *by_path.entry((charges[node].activity, charges[node].node)).or_default() += tree[node].own;
    }
    let mut by_function =
        FxHashMap::<(Activity, FunctionId), (Measures, (u64, Reverse<NodeId>))>::default();
    for ((activity, node), measures) in by_path {
        let path = (basis.ns(measures), Reverse(node));
        let (sum, heaviest) = by_function
            .entry((activity, tree[node].function))
            .or_insert((Measures::default(), path));
        *sum += measures;
        *heaviest = path.max(*heaviest);
    }
    let mut sorted: Vec<_> =
        by_function.into_iter().filter(|(_, (sum, _))| basis.ns(*sum) > 0).collect();
    sorted.sort_unstable_by_key(|&((activity, function), (sum, _))| {
        (Reverse(basis.ns(sum)), &functions[function], function, activity)
    });
    let mut counts = FxHashMap::<Activity, usize>::default();
    sorted.retain(|&((activity, _), _)| {
        *counts.entry(activity).and_modify(|count| *count += 1).or_insert(1) <= MOST
    });
    let spot = |((activity, function), (sum, (_, Reverse(node)))): (_, (Measures, _))| Spot {
        activity,
        function,
        ns: basis.ns(sum),
        // The time of calls that were only counted is not all here.
        calls: (sum.is_timed && sum.untimed_calls == 0).then_some(sum.calls),
        path: tree.path(node),
    };
    sorted.into_iter().map(spot).collect()
}
