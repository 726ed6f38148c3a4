//! How compute time divides among libraries, where the list of functions would hide that.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use skewline_model::{Activity, Charges, accumulate};

use crate::profile::Profile;

/// The modules by their CPU time, costliest first. It is empty unless a library has a fifth of all
/// compute time, and none of its functions has a third of that.
pub fn libraries<'a>(profile: &'a Profile) -> Vec<(&'a str, u64)> {
    const LEAST_SAMPLES: u64 = 100;
    let (tree, functions) = (&profile.tree, &profile.run.functions);
    let (charges, mut modules) =
        (Charges::of(tree, functions), BTreeMap::<&str, BTreeMap<_, u64>>::new());
    for node in tree.ids().filter(|&node| charges[node].activity == Activity::Compute) {
        let function = tree[node].function;
        if let Some(module) =
            functions[function].module.as_deref().filter(|_| tree[node].own.cpu_ns > 0)
        {
            accumulate(
                modules.entry(module).or_default().entry(function).or_default(),
                tree[node].own.cpu_ns,
            );
        }
    }
    let sum = |all: &mut dyn Iterator<Item = u64>| all.fold(0, u64::saturating_add);
    let mut all =
        Vec::from_iter(modules.iter().map(|(&name, it)| (name, sum(&mut it.values().copied()))));
    all.sort_by_key(|it| Reverse(it.1));
    let compute_ns = sum(&mut all.iter().map(|it| it.1));
    let is_news = |&(name, ns): &(&str, u64)| {
        name.contains(".so")
            && ns >= compute_ns / 5
            && modules[name].values().all(|&it| it < ns / 3)
    };
    let is_shown = all.iter().any(is_news) && profile.sum(|it| it.samples) >= LEAST_SAMPLES;
    all.retain(|it| is_shown && it.1 >= compute_ns / 50);
    all
}
