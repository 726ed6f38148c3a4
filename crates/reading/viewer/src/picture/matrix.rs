//! Who sent how much to whom, in a window of time.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;

use crate::index::{Layer, Sum};
use crate::view::View;

const MOST_SIDE: u32 = 64;

#[derive(Serialize)]
pub struct Matrix {
    ranks: u32,
    /// Neighbouring ranks share a cell if there are many.
    ranks_per_cell: u32,
    /// The row, the column, the messages and their bytes.
    cells: Vec<(u32, u32, u64, f64)>,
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
            layer.add_up(&view.index.store, window_ns, |to, sum| {
                let place = (mpi.rank / ranks_per_cell, to / ranks_per_cell);
                cells.extend((to < ranks).then_some((place, sum)));
            });
        }
        merged(BTreeMap::new(), cells)
    };
    let all = layers.par_iter().enumerate().map(sent).reduce(BTreeMap::new, merged);
    let cells = all.into_iter().map(|((from, to), sum)| (from, to, sum.count, sum.amount));
    Some(Matrix { ranks, ranks_per_cell, cells: cells.collect() })
}

type Cells = BTreeMap<(u32, u32), Sum>;

fn merged(mut all: Cells, more: impl IntoIterator<Item = ((u32, u32), Sum)>) -> Cells {
    more.into_iter().for_each(|(place, sum)| all.entry(place).or_default().add(sum));
    all
}
