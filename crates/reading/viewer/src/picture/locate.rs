//! Where a function is busiest.

use skewline_model::Activity;
use skewline_store::FunctionId;

use crate::index::{Cell, Layer, Place};
use crate::view::View;

/// In that row, or else in the one that has most of the wanted functions' time, with their callees' but for locks and barriers.
pub fn locate(view: &View, only: Option<usize>, is_wanted: &dyn Fn(&str) -> bool) -> Option<Place> {
    let (functions, index) = (&view.run.functions, &view.index);
    let names = (0..functions.count() as u32).map(|id| &functions[FunctionId(id)].name);
    let (wanted, mut paths) = (Vec::from_iter(names.map(|name| is_wanted(name))), vec![false]);
    let known = view.paths();
    for id in known.tree.ids() {
        let (node, is_waiting) =
            (&known.tree[id], known.charges[id].activity == Activity::Synchronisation);
        paths.push(wanted[node.function.0 as usize] || paths[node.parent.index()] && !is_waiting);
    }
    drop(known);
    let streams = Vec::from_iter(index.other_rows().iter().map(|row| {
        (&row.layer, Vec::from_iter(row.names.iter().map(|(name, _)| is_wanted(name))))
    }));
    let threads = index.threads.iter().map(|thread| (thread.calls.get(), &paths[..]));
    let rows = threads.chain(streams.iter().map(|(layer, keys)| (Some(*layer), &keys[..])));
    let time_ns = |cell: &Cell, keys: &[bool]| {
        let sums = index.store.sums(cell).into_iter();
        let found = sums.filter(|(key, _)| keys.get(*key as usize) == Some(&true));
        // A marker has calls but no time.
        found.map(|(_, sum)| sum.ns.max(sum.count)).fold(0, u64::saturating_add)
    };
    let (_, row, layer, keys) = rows
        .enumerate()
        .filter(|(row, _)| only.is_none_or(|only| only == *row))
        .filter_map(|(row, (layer, keys))| {
            let layer: &Layer = layer?;
            Some((time_ns(layer.root()?, keys), row, layer, keys))
        })
        .filter(|candidate| candidate.0 > 0)
        .max_by_key(|candidate| candidate.0)?;
    let cell = layer.densest(|cell| time_ns(cell, keys))?;
    Some(Place { row, cause: None, from_ns: cell.start_ns, to_ns: cell.end_ns })
}
