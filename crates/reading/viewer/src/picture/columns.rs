//! Sharing out what happened among the columns of a picture, at a bounded cost.

use std::ops::Range;

use crate::index::{Cover, Layer, Store, Sum, Sums};
use crate::replay::{self, Cuts, EVENTS_PER_SAMPLE};
use crate::view::View;
use skewline_model::{Location, chunks, common};

/// Rough costs, by which a plan is made before anything is read.
const NS_PER_READ: u64 = 1500;
const NS_PER_BYTE: u64 = 12;
const NS_PER_EVENT: u64 = 8;
const NS_PER_CHUNK: u64 = 500_000;
/// A picture is never coarser, whatever it costs.
const LEAST_COLUMNS: usize = 8;

#[derive(Clone)]
pub struct Grid {
    pub window_ns: Range<u64>,
    pub count: usize,
}

impl Grid {
    pub fn new(window_ns: &Range<u64>, count: usize) -> Grid {
        let count = (count as u64).min(window_ns.end - window_ns.start).max(1) as usize;
        Grid { window_ns: window_ns.clone(), count }
    }

    fn length_ns(&self) -> u128 {
        (self.window_ns.end - self.window_ns.start).into()
    }

    pub fn column_ns(&self) -> f64 {
        self.length_ns() as f64 / self.count as f64
    }

    fn edge_ns(&self, column: usize) -> u64 {
        self.window_ns.start
            + (column as u128 * self.length_ns()).div_ceil(self.count as u128) as u64
    }

    pub fn span_ns(&self, column: usize) -> Range<u64> {
        self.edge_ns(column)..self.edge_ns(column + 1)
    }

    fn column_of(&self, time_ns: u64) -> usize {
        let since_ns = u128::from(time_ns.saturating_sub(self.window_ns.start));
        (since_ns * self.count as u128 / self.length_ns()).min(self.count as u128 - 1) as usize
    }

    /// The finest grid that is no finer than this one and costs no more than the budget.
    pub fn within(mut self, budget_ns: u64, cost_ns: impl Fn(&Grid) -> u64) -> Grid {
        while self.count >= 2 * LEAST_COLUMNS && cost_ns(&self) > budget_ns {
            self.count /= 2;
        }
        self
    }

    fn cover<'a>(&self, layer: &'a Layer) -> Cover<'a> {
        let column_ns = self.column_ns() as u64;
        layer.cover(&self.window_ns, |cell| cell.length_ns() <= column_ns)
    }

    pub fn cost_of_items(&self, layer: &Layer) -> u64 {
        let Cover { whole, opened } = self.cover(layer);
        let blocks = whole.iter().map(|cell| cell.sums).chain(opened.iter().map(|leaf| leaf.items));
        blocks.map(|block| NS_PER_READ + u64::from(block.bytes) * NS_PER_BYTE).sum()
    }

    pub fn cost_of_calls(&self, view: &View, row: usize) -> u64 {
        let Some(layer) = view.index.threads[row].calls.get() else {
            let probes = 2 * self.count as u64;
            return self.unindexed_chunks(view, row).min(probes) * NS_PER_CHUNK;
        };
        let Cover { whole, opened } = self.cover(layer);
        // A replay starts with its chunk, which in a short thread is far from full.
        let lead_ns = NS_PER_CHUNK.min(layer.root().map_or(0, |root| root.events) * NS_PER_EVENT);
        let sums = whole.iter().map(|cell| NS_PER_READ + u64::from(cell.sums.bytes) * NS_PER_BYTE);
        let replays =
            replays(&opened).into_iter().map(|(_, events)| lead_ns + events * NS_PER_EVENT);
        sums.chain(replays).sum()
    }

    /// About how many chunks a replay of the window would read.
    fn unindexed_chunks(&self, view: &View, row: usize) -> u64 {
        const EXACT_CHUNKS: usize = 128;
        let (Location { process, thread }, window_ns) = (view.threads[row], &self.window_ns);
        let few = chunks(process, &thread.events, &process.clock.window(window_ns))
            .take(EXACT_CHUNKS)
            .count();
        let within = thread.events.iter().filter(|chunk| {
            few == EXACT_CHUNKS
                && window_ns.contains(&process.clock.time_ns(chunk.header.first_ticks))
        });
        let samples = view.index.threads[row].samples.get().map_or(0, |layer| {
            let Cover { whole, opened } = layer.cover(window_ns, |cell| cell.is_within(window_ns));
            whole.iter().chain(&opened).map(|cell| cell.events).sum::<u64>()
        });
        few.max(within.map(|chunk| chunk.count()).sum()) as u64
            + samples * EVENTS_PER_SAMPLE * NS_PER_EVENT / NS_PER_CHUNK
    }
}

/// Leaves that lie close together are replayed in one go, with the cells between them.
fn replays(leaves: &[&crate::index::Cell]) -> Vec<(Range<u64>, u64)> {
    let mut all = Vec::<(Range<u64>, u64)>::new();
    for leaf in leaves {
        match all.last_mut() {
            Some((span_ns, events))
                if leaf.start_ns <= span_ns.end.saturating_add(leaf.length_ns()) =>
            {
                (span_ns.end, *events) = (leaf.end_ns.max(span_ns.end), *events + leaf.events)
            }
            _ => all.push((leaf.span_ns(), leaf.events)),
        }
    }
    all
}

pub struct Columns {
    pub grid: Grid,
    pub sums: Vec<Sums>,
    /// Whether only a part of the events was read.
    pub is_estimate: bool,
}

impl Columns {
    pub fn new(grid: Grid) -> Columns {
        Columns { sums: vec![Sums::default(); grid.count], grid, is_estimate: false }
    }

    /// Spreads the sums evenly over their span. The counts go to its start.
    fn spread(&mut self, span_ns: Range<u64>, sums: &[(u32, Sum)]) {
        let shown_ns = common(&span_ns, &self.grid.window_ns);
        if shown_ns.is_empty() {
            return;
        }
        for column in self.grid.column_of(shown_ns.start)..=self.grid.column_of(shown_ns.end - 1) {
            let part_ns = common(&self.grid.span_ns(column), &span_ns);
            let share = (part_ns.end - part_ns.start) as f64 / (span_ns.end - span_ns.start) as f64;
            for &(key, sum) in sums {
                let count = if part_ns.start == span_ns.start { sum.count } else { 0 };
                self.sums[column].entry(key).or_default().add(Sum { count, ..sum.scaled(share) });
            }
        }
    }

    pub fn add_items(&mut self, store: &Store, layer: &Layer) {
        let Cover { whole, opened } = self.grid.cover(layer);
        whole.into_iter().for_each(|cell| self.spread(cell.span_ns(), &store.sums(cell)));
        for item in opened.into_iter().flat_map(|leaf| store.items(leaf)) {
            self.spread(item.span_ns(), &[(item.key, item.sum())]);
        }
    }

    pub fn add_calls(&mut self, view: &View, row: usize) {
        let Some(layer) = view.index.threads[row].calls.get() else {
            return self.probe(view, row);
        };
        let Cover { whole, opened } = self.grid.cover(layer);
        let replays = replays(&opened);
        for cell in whole {
            let next = replays.partition_point(|(span_ns, _)| span_ns.end <= cell.start_ns);
            if !replays.get(next).is_some_and(|(span_ns, _)| cell.is_within(span_ns)) {
                self.spread(cell.span_ns(), &view.index.store.sums(cell));
            }
        }
        for (span_ns, _) in replays {
            self.replay(view, row, common(&span_ns, &self.grid.window_ns), 1.0);
        }
    }

    /// Until a thread is indexed, a short replay in each column stands for all of it.
    fn probe(&mut self, view: &View, row: usize) {
        let (grid, chunks) = (self.grid.clone(), self.grid.unindexed_chunks(view, row));
        self.is_estimate = true;
        if chunks <= 2 * grid.count as u64 {
            return self.replay(view, row, grid.window_ns, 1.0);
        }
        let probe_ns = ((grid.length_ns() / u128::from(4 * chunks)) as u64).max(1);
        for column in 0..grid.count {
            let start_ns = grid.edge_ns(column).midpoint(grid.edge_ns(column + 1));
            self.replay(
                view,
                row,
                start_ns..start_ns + probe_ns,
                grid.column_ns() / probe_ns as f64,
            );
        }
    }

    fn replay(&mut self, view: &View, row: usize, window_ns: Range<u64>, weight: f64) {
        let Columns { grid, sums: all, .. } = self;
        let next_ns = |ns| grid.edge_ns(grid.column_of(ns) + 1);
        let cuts = Cuts { window_ns, next_ns: &next_ns, most_events: u64::MAX };
        replay::stretches(view, row, cuts, &mut |span_ns, sums, _| {
            let column = &mut all[grid.column_of(span_ns.start)];
            sums.iter()
                .for_each(|(&key, sum)| column.entry(key).or_default().add(sum.scaled(weight)));
        });
    }
}
