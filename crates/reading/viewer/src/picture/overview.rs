//! All working threads against the whole run's time. Neighbours share a band, whose mean would hide
//! one late rank, so each band also has the critical path and its worst culprit.

use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;

use super::columns::{Columns, Grid};
use crate::index::Layer;
use crate::view::View;

const MOST_BANDS: usize = 32;
const COLUMNS: usize = 200;

#[derive(Serialize)]
pub struct Band {
    rows: Range<usize>,
    /// In each column: the share of the rows' time that is waiting.
    waiting: Vec<f32>,
    /// In each column: the row that has the most of the critical path, and the band's share of that.
    critical: Vec<(usize, f32)>,
    /// The row whose work makes others wait the longest, and how long.
    culprit: (usize, u64),
}

/// `None` until the run is diagnosed.
pub fn overview(view: &View) -> Option<Vec<Band>> {
    let (exchanges, diagnosis) = (view.index.exchanges.get()?, view.index.diagnosis.get()?);
    let grid = Grid::new(&view.all_time(), COLUMNS);
    let columns = |layers: &[Layer]| {
        let mut all = Columns::new(grid.clone());
        layers.iter().for_each(|layer| all.add_items(&view.index.store, layer));
        all.sums
    };
    let band = |rows: Range<usize>| {
        let share = |ns: f64| (ns / grid.column_ns()).min(1.0) as f32;
        let waits = columns(&exchanges.waits[rows.clone()]).into_iter();
        let waiting = waits
            .map(|sums| share(sums.values().map(|it| it.amount).sum::<f64>() / rows.len() as f64));
        // The longest stretch, its row, and the sum of all.
        let mut critical = vec![(0, rows.start, 0); grid.count];
        for row in rows.clone().filter(|&row| exchanges.critical[row].root().is_some()) {
            for (all, sums) in critical.iter_mut().zip(columns(&exchanges.critical[row..=row])) {
                let ns = sums.values().map(|it| it.ns).fold(0, u64::saturating_add);
                (all.0, all.1) = (all.0, all.1).max((ns, row));
                all.2 = ns.saturating_add(all.2);
            }
        }
        let culprit = rows.clone().map(|row| (row, diagnosis.caused_ns[row])).max_by_key(|it| it.1);
        Band {
            waiting: waiting.collect(),
            critical: critical.into_iter().map(|(_, row, ns)| (row, share(ns as f64))).collect(),
            culprit: culprit.unwrap_or_default(),
            rows,
        }
    };
    let (count, size) = (view.first_quiet, view.first_quiet.div_ceil(MOST_BANDS).max(1));
    let starts = (0..count).into_par_iter().step_by(size);
    Some(starts.map(|start| band(start..(start + size).min(count))).collect())
}
