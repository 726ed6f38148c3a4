//! The timeline. A track shows one row, or several that are folded together. It is given as a range
//! of positions in the order of the rows.

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::columns::{Columns, Grid};
use super::paint::{self, Label, Labels, Painter, Rectangle};
use super::request::{Effort, Request};
use crate::index::{Cover, Exchanges, Item, Layer, NOBODY, Row, RowKind, kind_and_target};
use crate::view::{View, label};
use skewline_model::common;
use skewline_query::causality::mpi::flow;

/// CPU time for all tracks together.
const QUICK_NS: u64 = 20_000_000;
const FINE_NS: u64 = 3_000_000_000;
/// A quick picture lets about this many rows stand for all that are folded.
const QUICK_ROWS: usize = 48;

#[derive(Default, Serialize)]
struct Track {
    columns: usize,
    /// Whether more effort would give a better one.
    is_coarse: bool,
    labels: Vec<Label>,
    band: Vec<Rectangle>,
    stack: Vec<Vec<Rectangle>>,
    waits: Vec<Rectangle>,
    critical: Vec<Rectangle>,
    /// The time and the innermost function of each, if they are few.
    samples: Vec<(u64, u32)>,
    /// A counter's mean in each column, or its growth in a second.
    values: Vec<Option<f64>>,
}

#[derive(Serialize)]
struct Arrow {
    kind: &'static str,
    from: usize,
    to: usize,
    from_ns: u64,
    to_ns: u64,
    bytes: f64,
    tag: u32,
}

#[derive(Serialize)]
pub struct Timeline {
    tracks: Vec<Track>,
    /// `None` if they are too many to tell apart.
    arrows: Option<Vec<Arrow>>,
}

struct Job<'a> {
    view: &'a View<'a>,
    request: &'a Request,
    grid: Grid,
    budget_ns: u64,
    most_rows: usize,
}

pub fn timeline(view: &View, request: &Request, tracks: &[(Range<usize>, bool)]) -> Timeline {
    let count = tracks.len().max(1);
    let (budget_ns, most_rows) = match request.effort {
        Effort::Quick => (QUICK_NS, QUICK_ROWS.div_ceil(count)),
        Effort::Fine => (FINE_NS, usize::MAX),
    };
    // Wider columns keep a screen full of tracks light for the browser.
    let grid = Grid::new(&request.window_ns, request.pixels / count.div_ceil(10).min(4));
    let job = Job { view, request, grid, budget_ns: budget_ns / count as u64, most_rows };
    Timeline {
        tracks: tracks.par_iter().map(|(rows, is_nested)| job.track(rows, *is_nested)).collect(),
        arrows: view.index.exchanges.get().map_or(Some(Vec::new()), |all| job.arrows(all, tracks)),
    }
}

impl Job<'_> {
    fn track(&self, rows: &Range<usize>, is_nested: bool) -> Track {
        let threads = self.view.threads.len();
        let end = if rows.start < threads { rows.end.min(threads) } else { rows.end };
        // An odd step does not keep meeting the same thread of each rank.
        let step = match (end - rows.start).div_ceil(self.most_rows) {
            1 => 1,
            step => step | 1,
        };
        let chosen =
            Vec::from_iter(self.request.order[rows.start..end].iter().copied().step_by(step));
        let mut labels = Labels::default();
        let track = match rows.start < threads {
            true => self.threads(&chosen, is_nested, &mut labels),
            false => {
                let others = self.view.index.other_rows();
                let rows = Vec::from_iter(chosen.iter().map(|row| &others[row - threads]));
                let track =
                    self.others(&rows, (end - chosen[0]) as f64 / rows.len() as f64, &mut labels);
                Track {
                    critical: self.critical(
                        &Grid::new(&self.grid.window_ns, track.columns),
                        &chosen,
                        &mut labels,
                    ),
                    ..track
                }
            }
        };
        let is_coarse = track.is_coarse || step > 1 || track.columns < self.grid.count;
        Track { is_coarse, labels: labels.all, ..track }
    }

    fn threads(&self, rows: &[usize], is_nested: bool, labels: &mut Labels) -> Track {
        let (view, exchanges) = (self.view, self.view.index.exchanges.get());
        let [waits, critical] =
            [exchanges.map(|all| &all.waits), exchanges.map(|all| &all.critical)]
                .map(|layers| Vec::from_iter(rows.iter().filter_map(|&row| layers?.get(row))));
        // Nested calls take about as long again to paint.
        let grid = self.grid.clone().within(self.budget_ns >> u32::from(is_nested), |grid| {
            let items = waits.iter().chain(&critical).map(|layer| grid.cost_of_items(layer));
            rows.iter().map(|&row| grid.cost_of_calls(view, row)).chain(items).sum()
        });
        let mut calls = Columns::new(grid.clone());
        rows.iter().for_each(|&row| calls.add_calls(view, row));
        let waits = self.gather(&grid, &waits);
        let samples = match *rows {
            [row] if is_nested => view.index.threads[row].samples.get(),
            _ => None,
        };
        let samples = samples.and_then(|layer| self.few_items(layer, self.request.pixels / 5));
        let (paths, functions) = (view.paths(), &view.run.functions);
        let painter = Painter { view, paths: &paths, find: &self.request.find };
        let mut reasons = FxHashMap::<u32, u32>::default();
        Track {
            columns: grid.count,
            is_coarse: calls.is_estimate,
            band: painter.band(&calls, rows.len(), labels),
            stack: if is_nested { painter.stack(&calls, labels) } else { Vec::new() },
            waits: paint::subtrack(&waits, rows.len(), labels, |key, sum, labels| {
                let (kind, cause) = exchanges?.reasons.get(key as usize)?;
                let index = *reasons.entry(key).or_insert_with(|| {
                    let cause = view.threads.get(*cause as usize).filter(|_| rows.len() == 1);
                    let cause = cause.map(|&cause| format!(" for {}", label(view.run, cause)));
                    let name = format!("Waits{} ({kind})", cause.unwrap_or_default());
                    labels.index(&name, "wait", false)
                });
                Some((index, sum.amount))
            }),
            critical: self.critical(&grid, rows, labels),
            samples: Vec::from_iter(samples.into_iter().flatten().filter_map(|sample| {
                let name = &functions[paths.tree[paths.node(sample.key)?].function].name;
                Some((sample.start_ns, labels.index(name, "sample", false)))
            })),
            ..Track::default()
        }
    }

    fn critical(&self, grid: &Grid, rows: &[usize], labels: &mut Labels) -> Vec<Rectangle> {
        let exchanges = self.view.index.exchanges.get();
        let layers = Vec::from_iter(rows.iter().filter_map(|&row| exchanges?.critical.get(row)));
        paint::subtrack(&self.gather(grid, &layers), 1, labels, |_, sum, labels| {
            Some((labels.index("On the critical path", "critical", false), sum.ns as f64))
        })
    }

    fn gather(&self, grid: &Grid, layers: &[&Layer]) -> Columns {
        let mut columns = Columns::new(grid.clone());
        layers.iter().for_each(|layer| columns.add_items(&self.view.index.store, layer));
        columns
    }

    /// Each of the rows stands for `weight` of them.
    fn others(&self, rows: &[&Row], weight: f64, labels: &mut Labels) -> Track {
        let cost_ns = |grid: &Grid| rows.iter().map(|row| grid.cost_of_items(&row.layer)).sum();
        let grid = self.grid.clone().within(self.budget_ns, cost_ns);
        let (mut all, find) = (Columns::new(grid.clone()), self.request.find.as_str());
        // The rows' own keys become labels.
        for row in rows {
            let mut known = FxHashMap::<u32, u32>::default();
            for (sums, own) in all.sums.iter_mut().zip(self.gather(&grid, &[&row.layer]).sums) {
                for (key, sum) in own {
                    let index = *known.entry(key).or_insert_with(|| {
                        row.names.get(key as usize).map_or(0, |(name, is_copy)| {
                            let is_found = !find.is_empty() && name.to_lowercase().contains(find);
                            labels.index(name, if *is_copy { "copy" } else { "gpu" }, is_found)
                        })
                    });
                    sums.entry(index).or_default().add(sum);
                }
            }
        }
        let mut track = Track { columns: grid.count, ..Track::default() };
        let sums = all.sums.iter().map(|sums| sums.get(&0));
        match rows[0].kind {
            RowKind::Stream => {
                let known = labels.all.len() as u32;
                let describe = |key, ns: u64| (key < known).then_some((key, ns as f64));
                track.band =
                    paint::subtrack(&all, rows.len(), labels, |key, sum, _| describe(key, sum.ns));
            }
            RowKind::Level => {
                track.values.extend(sums.map(|sum| sum.map(|sum| sum.amount / sum.ns as f64)))
            }
            RowKind::Rate => {
                let factor = weight * 1e9 / grid.column_ns();
                track.values.extend(sums.map(|sum| sum.map(|sum| sum.amount * factor)));
            }
        }
        track
    }

    /// Those that touch the window, unless they are more than `most`.
    fn few_items(&self, layer: &Layer, most: usize) -> Option<Vec<Item>> {
        let (store, window_ns) = (&self.view.index.store, &self.request.window_ns);
        let Cover { whole, .. } = layer.cover(window_ns, |cell| cell.is_within(window_ns));
        if whole.iter().map(|cell| cell.events).sum::<u64>() > most as u64 {
            return None;
        }
        let leaves = layer.cover(window_ns, |_| false).opened;
        let items = leaves.into_iter().flat_map(|leaf| store.items(leaf));
        let shown = items.filter(|item| !common(&item.span_ns(), window_ns).is_empty());
        Some(Vec::from_iter(shown.take(most + 1))).filter(|items| items.len() <= most)
    }

    /// All of them, or failing that those between the threads that have a track to themselves.
    fn arrows(&self, exchanges: &Exchanges, tracks: &[(Range<usize>, bool)]) -> Option<Vec<Arrow>> {
        let threads = 0..self.view.threads.len();
        let alone = tracks
            .iter()
            .filter(|track| track.0.len() == 1)
            .map(|track| self.request.order[track.0.start]);
        let alone = BTreeSet::from_iter(alone.filter(|row| threads.contains(row)));
        self.sent_by(exchanges, threads).or_else(|| {
            let mut arrows = self.sent_by(exchanges, alone.iter().copied())?;
            arrows.retain(|arrow| alone.contains(&arrow.from) && alone.contains(&arrow.to));
            Some(arrows).filter(|arrows| !arrows.is_empty())
        })
    }

    fn sent_by(
        &self,
        exchanges: &Exchanges,
        rows: impl Iterator<Item = usize>,
    ) -> Option<Vec<Arrow>> {
        let (most, mut arrows) = (self.request.pixels / 4, Vec::new());
        for origin in rows {
            for item in self.few_items(exchanges.messages.get(origin)?, most - arrows.len())? {
                let ([target, tag], kind) = (item.details, kind_and_target(item.key).0);
                let (from, to) = flow(kind, origin, target as usize);
                let Range { start: from_ns, end: to_ns } = item.span_ns();
                let arrow = Arrow { kind, from, to, from_ns, to_ns, bytes: item.amount, tag };
                arrows.extend((target != NOBODY).then_some(arrow));
            }
        }
        Some(arrows)
    }
}
