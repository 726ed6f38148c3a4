//! A profile by function, whatever the path.

use rustc_hash::FxHashMap;
use skewline_store::{FunctionId, Functions};

use crate::{Measures, Tree};

pub struct FlatRow {
    pub function: FunctionId,
    pub own: Measures,
    /// With callees. Time in a recursion counts once.
    pub total: Measures,
}

/// The function with the most time of its own first.
pub fn flat(tree: &Tree, functions: &Functions) -> Vec<FlatRow> {
    let totals = tree.totals();
    let mut rows = FxHashMap::<FunctionId, FlatRow>::default();
    let (mut path, mut open) = (Vec::<FunctionId>::new(), vec![0u32; functions.count()]);
    for (id, depth) in tree.in_order(&totals, functions) {
        path.drain(depth..).for_each(|left| open[left.0 as usize] -= 1);
        let function = tree[id].function;
        let row = rows.entry(function).or_insert(FlatRow {
            function,
            own: Measures::default(),
            total: Measures::default(),
        });
        row.own += tree[id].own;
        if open[function.0 as usize] == 0 {
            row.total += totals[id.index()];
        }
        open[function.0 as usize] += 1;
        path.push(function);
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    let cost = |measures: Measures| std::cmp::Reverse(measures.timed_ns.max(measures.cpu_ns));
    rows.sort_unstable_by_key(|row| {
        (cost(row.own), cost(row.total), &functions[row.function], row.function)
    });
    rows
}
