//! The flame graph and the table of functions, for a window of time.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;
use skewline_store::FunctionId;

use super::request::{Effort, family};
use crate::index::{Cover, Sum, Sums};
use crate::replay::{self, Cuts};
use crate::view::View;
use skewline_model::common;

/// With more threads, a quick answer does not replay the ends of the window.
pub(super) const QUICK_THREADS: usize = 32;
/// A frame with less than one part in this many is left out of the flame graph.
const FINEST_PART: f64 = 4000.0;

#[derive(Default, Serialize)]
struct Function {
    name: String,
    module: Option<String>,
    family: &'static str,
    /// Its elapsed times are inferred from samples.
    is_sampled: bool,
    calls: u64,
    self_ns: u64,
    total_ns: u64,
    self_cpu_ns: f64,
    total_cpu_ns: f64,
}

#[derive(Serialize)]
struct Frame {
    path: u32,
    parent: u32,
    /// An index of the functions.
    function: usize,
    family: &'static str,
    self_ns: u64,
    total_ns: u64,
    self_cpu_ns: f64,
    total_cpu_ns: f64,
}

#[derive(Serialize)]
pub struct Profile {
    is_coarse: bool,
    total_ns: u64,
    total_cpu_ns: f64,
    functions: Vec<Function>,
    frames: Vec<Frame>,
}

/// By path: its own time, its calls, and as the amount its CPU time. `None` before it is indexed.
pub(super) fn own_sums(
    view: &View,
    row: usize,
    window_ns: &Range<u64>,
    is_coarse: bool,
) -> Option<Sums> {
    let (thread, store, mut sums) = (&view.index.threads[row], &view.index.store, Sums::default());
    let mut add = |key: u32, sum: Sum| sums.entry(key).or_default().add(sum);
    let Cover { whole, opened } =
        thread.calls.get()?.cover(window_ns, |cell| cell.is_within(window_ns));
    whole.into_iter().flat_map(|cell| store.sums(cell)).for_each(|(key, sum)| add(key, sum));
    for leaf in opened {
        let window_ns = common(&leaf.span_ns(), window_ns);
        if is_coarse {
            let share = (window_ns.end - window_ns.start) as f64 / leaf.length_ns() as f64;
            store.sums(leaf).into_iter().for_each(|(key, sum)| add(key, sum.scaled(share)));
        } else {
            let cuts = Cuts { window_ns, next_ns: &|_| u64::MAX, most_events: u64::MAX };
            replay::stretches(view, row, cuts, &mut |_, sums, _| {
                sums.iter().for_each(|(&key, &sum)| add(key, sum))
            });
        }
    }
    thread.samples.get()?.add_up(store, window_ns, |key, sum| add(key, Sum { count: 0, ..sum }));
    Some(sums)
}

/// `None` until the threads are indexed.
pub fn profile(
    view: &View,
    rows: &[usize],
    window_ns: &Range<u64>,
    effort: Effort,
) -> Option<Profile> {
    let is_coarse = effort == Effort::Quick && rows.len() > QUICK_THREADS;
    let parts = rows.par_iter().map(|&row| own_sums(view, row, window_ns, is_coarse));
    let own = parts.try_reduce(Sums::default, |mut all: Sums, part: Sums| {
        part.into_iter().for_each(|(key, sum)| all.entry(key).or_default().add(sum));
        Some(all)
    })?;
    let paths = view.paths();
    let mut pending = BTreeMap::from_iter(own.iter().map(|(&key, &sum)| (key, sum)));
    let (mut totals, mut whole) = (Vec::new(), Sum::default());
    while let Some((key, total)) = pending.pop_last() {
        match paths.node(key) {
            Some(_) if key == 0 => whole = total,
            Some(node) => {
                pending.entry(paths.tree[node].parent.0).or_default().add(total);
                totals.push((key, node, total));
            }
            None => {}
        }
    }
    let (mut functions, mut frames) = (Vec::<Function>::new(), Vec::new());
    let mut indices = BTreeMap::<FunctionId, usize>::new();
    for (key, node, total) in totals.into_iter().rev() {
        let (path, family) = (&paths.tree[node], family(paths.charges[node].activity));
        let index = *indices.entry(path.function).or_insert_with(|| {
            let known = &view.run.functions[path.function];
            let (name, module) = (known.name.clone(), known.module.clone());
            functions.push(Function {
                name,
                module,
                family,
                is_sampled: view.is_sampled(path.function),
                ..Function::default()
            });
            functions.len() - 1
        });
        let (function, own) = (&mut functions[index], own.get(&key).copied().unwrap_or_default());
        function.calls = function.calls.saturating_add(own.count);
        function.self_ns = function.self_ns.saturating_add(own.ns);
        function.self_cpu_ns += own.amount;
        // Time in a recursion counts once.
        if paths
            .tree
            .outwards(path.parent)
            .all(|caller| paths.tree[caller].function != path.function)
        {
            function.total_ns = function.total_ns.saturating_add(total.ns);
            function.total_cpu_ns += total.amount;
        }
        if total.ns as f64 * FINEST_PART > whole.ns as f64
            || total.amount * FINEST_PART > whole.amount
        {
            let (parent, total_ns, total_cpu_ns) = (path.parent.0, total.ns, total.amount);
            frames.push(Frame {
                path: key,
                parent,
                function: index,
                family,
                self_ns: own.ns,
                self_cpu_ns: own.amount,
                total_ns,
                total_cpu_ns,
            });
        }
    }
    Some(Profile { is_coarse, total_ns: whole.ns, total_cpu_ns: whole.amount, functions, frames })
}
