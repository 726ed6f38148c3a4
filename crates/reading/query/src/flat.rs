//! A profile by function, whatever the path.

use rustc_hash::FxHashMap;
use skewline_store::{FunctionId, Run};

use skewline_model::{Measures, Tree};

pub struct FlatRow {
    pub function: FunctionId,
    pub own: Measures,
    /// With callees. Time in a recursion counts once.
    pub total: Measures,
    /// By counter: without callees, and with them.
    pub counts: Vec<[i64; 2]>,
}

/// The function with the most time of its own first.
pub fn flat(tree: &Tree, run: &Run) -> Vec<FlatRow> {
    flat_by(tree, run, |function| function)
}

/// The same by groups of functions, each of which is known by one of them.
pub(crate) fn flat_by(
    tree: &Tree,
    run: &Run,
    group: impl Fn(FunctionId) -> FunctionId,
) -> Vec<FlatRow> {
    let (functions, totals, counts) =
        (&run.functions, tree.totals(), tree.total_counts(run.counters.len()));
    let mut rows = FxHashMap::<FunctionId, FlatRow>::default();
    let (mut path, mut open) = (Vec::<FunctionId>::new(), vec![0u32; functions.count()]);
    for (id, depth) in tree.in_order(&totals, functions) {
        path.drain(depth..).for_each(|left| open[left.0 as usize] -= 1);
        let function = group(tree[id].function);
        let row = rows.entry(function).or_insert_with(|| FlatRow {
            counts: vec![[0; 2]; counts.len()],
            function,
            own: Measures::default(),
            total: Measures::default(),
        });
        row.own += tree[id].own;
        let is_outermost = open[function.0 as usize] == 0;
        if is_outermost {
            row.total += totals[id.index()];
        }
        for (counter, [own, total]) in row.counts.iter_mut().enumerate() {
            *own = own.saturating_add(tree.own_count(id, counter));
            *total =
                total.saturating_add(if is_outermost { counts[counter][id.index()] } else { 0 });
        }
        open[function.0 as usize] += 1;
        path.push(function);
    }
    rows.remove(&FunctionId::COUNTED);
    let mut rows: Vec<_> = rows.into_values().collect();
    let cost = |measures: Measures| std::cmp::Reverse(measures.timed_ns.max(measures.cpu_ns));
    rows.sort_unstable_by_key(|row| {
        (cost(row.own), cost(row.total), &functions[row.function], row.function)
    });
    rows
}
