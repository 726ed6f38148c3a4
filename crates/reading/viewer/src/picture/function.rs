//! One function in a window of time: who calls it, what it calls, and which threads run it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;
use skewline_model::{NodeId, overlap};

use super::profile::{QUICK_THREADS, own_sums};
use super::request::Effort;
use crate::index::{Sum, Sums};
use crate::view::{Paths, View};

/// Times are summed over threads, with callees unless they say otherwise.
#[derive(Default, Serialize)]
pub struct Function {
    is_coarse: bool,
    is_sampled: bool,
    /// They are CPU times, since it runs inside recorded calls, which keep all their elapsed time.
    is_cpu: bool,
    calls: u64,
    self_ns: u64,
    total_ns: u64,
    callers: BTreeMap<String, u64>,
    callees: BTreeMap<String, u64>,
    /// Each row that lives in the window and belongs to a program that runs the function, with its time.
    spread: Vec<(usize, u64)>,
}

fn name_of<'a>(view: &View<'a>, paths: &Paths, node: NodeId) -> &'a str {
    &view.run.functions[paths.tree[node].function].name
}

/// Of the paths that pass through a function of that name.
fn time_under(view: &View, name: &str, sums: &Sums) -> Sum {
    let paths = view.paths();
    let passes = |node| paths.tree.outwards(node).any(|it| name_of(view, &paths, it) == name);
    let under = sums.iter().filter(|(key, _)| paths.node(**key).is_some_and(passes));
    under.fold(Sum::default(), |mut all, (_, &sum)| {
        all.add(sum);
        all
    })
}

pub fn time_in(view: &View, row: usize, name: &str, window_ns: &Range<u64>) -> u64 {
    own_sums(view, row, window_ns, false).map_or(0, |sums| time_under(view, name, &sums).ns)
}

/// `None` until the threads are indexed.
pub fn function(
    view: &View,
    name: &str,
    rows: &[usize],
    window_ns: &Range<u64>,
    effort: Effort,
) -> Option<Function> {
    let is_coarse = effort == Effort::Quick && rows.len() > QUICK_THREADS;
    let of_row = |&row: &usize| {
        let sums = own_sums(view, row, window_ns, is_coarse)?;
        Some((vec![(row, time_under(view, name, &sums))], sums))
    };
    let (spread, sums) =
        rows.par_iter().map(of_row).try_reduce(Default::default, |mut all, part| {
            all.0.extend(part.0);
            part.1.into_iter().for_each(|(key, sum)| all.1.entry(key).or_default().add(sum));
            Some(all)
        })?;
    let whole = time_under(view, name, &sums);
    let is_cpu = whole.amount > 2.0 * whole.ns as f64 && whole.count == 0;
    let timed = |sum: Sum| Sum { ns: if is_cpu { sum.amount as u64 } else { sum.ns }, ..sum };
    let mut spread = Vec::from_iter(spread.into_iter().map(|(row, sum)| (row, timed(sum).ns)));
    let program = |row: usize| &view.threads[row].process.program;
    let programs = BTreeSet::from_iter(spread.iter().filter(|it| it.1 > 0).map(|it| program(it.0)));
    spread.retain(|&(row, _)| {
        programs.contains(program(row)) && overlap(window_ns, view.threads[row].life_ns()) > 0
    });
    let (mut all, paths) =
        (Function { is_coarse, is_cpu, spread, ..Function::default() }, view.paths());
    for (node, sum) in
        sums.into_iter().filter_map(|(key, sum)| Some((paths.node(key)?, timed(sum))))
    {
        let outwards =
            Vec::from_iter(paths.tree.outwards(node).map(|it| name_of(view, &paths, it)));
        if outwards.first() == Some(&name) {
            all.calls = all.calls.saturating_add(sum.count);
            all.self_ns = all.self_ns.saturating_add(sum.ns);
        }
        if outwards.contains(&name) {
            all.total_ns = all.total_ns.saturating_add(sum.ns);
        }
        // Time in a recursion counts once for each neighbour.
        for (own, neighbours) in [(0, &mut all.callers), (1, &mut all.callees)] {
            let pairs = outwards.windows(2).filter(|pair| pair[own] == name && sum.ns > 0);
            for neighbour in BTreeSet::from_iter(pairs.map(|pair| pair[1 - own])) {
                skewline_model::accumulate(
                    neighbours.entry(neighbour.to_owned()).or_default(),
                    sum.ns,
                );
            }
        }
    }
    let mut named = view.run.functions.iter().filter(|(_, function)| function.name == name);
    Some(Function { is_sampled: named.all(|(id, _)| view.is_sampled(id)), ..all })
}
