//! Who sent how much to whom, in a window of time.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;
use skewline_query::causality::mpi::flow;

use crate::index::{Layer, Sum, kind_and_target};
use crate::view::View;

const MOST_SIDE: u32 = 64;

#[derive(Serialize)]
pub struct Matrix {
    ranks: u32,
    /// Neighbouring ranks share a cell if there are many.
    ranks_per_cell: u32,
    /// By the kind of message: the row, the column, the messages and their bytes. The data goes
    /// from the row's ranks to the column's.
    cells: BTreeMap<&'static str, Vec<(u32, u32, u64, f64)>>,
}

/// `None` until the messages are indexed.
pub fn matrix(view: &View, window_ns: &Range<u64>) -> Option<Matrix> {
    let layers = &view.index.exchanges.get()?.messages;
    let worlds = view.run.processes.iter().filter_map(|process| process.mpi.as_ref());
    let ranks = worlds.map(|mpi| mpi.ranks).max().unwrap_or(0);
    let ranks_per_cell = ranks.div_ceil(MOST_SIDE).max(1);
    let sent = |(row, layer): (usize, &Layer)| {
        let mut cells = Vec::new();
        if let Some(mpi) = view.threads.get(row).and_then(|location| location.process.mpi.as_ref())
        {
            layer.add_up(&view.index.store, window_ns, |key, sum| {
                let (kind, target) = kind_and_target(key);
                let ends = target.filter(|&it| it < ranks).map(|it| flow(kind, mpi.rank, it));
                cells.extend(
                    ends.map(|(from, to)| {
                        ((kind, from / ranks_per_cell, to / ranks_per_cell), sum)
                    }),
                );
            });
        }
        merged(BTreeMap::new(), cells)
    };
    let all = layers.par_iter().enumerate().map(sent).reduce(BTreeMap::new, merged);
    let mut cells = BTreeMap::<_, Vec<_>>::new();
    for ((kind, from, to), sum) in all {
        cells.entry(kind).or_default().push((from, to, sum.count, sum.amount));
    }
    Some(Matrix { ranks, ranks_per_cell, cells })
}

/// A kind, a row and a column.
type Key = (&'static str, u32, u32);
type Cells = BTreeMap<Key, Sum>;

fn merged(mut all: Cells, more: impl IntoIterator<Item = (Key, Sum)>) -> Cells {
    more.into_iter().for_each(|(place, sum)| all.entry(place).or_default().add(sum));
    all
}
