//! Sums over stretches of time, at every scale.
//!
//! A leaf covers a bounded number of events or items, and each cell above it four cells. A picture
//! descends only until cells are narrower than its columns, so it costs pixels and not events.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use skewline_model::common;

use super::cell::{Cell, Item, Sum, Sums};
use super::store::Store;

const FAN_OUT: usize = 4;
const LEAF_ITEMS: usize = 128;

fn hull(spans: impl Iterator<Item = Range<u64>>) -> Range<u64> {
    spans.reduce(|all, span| all.start.min(span.start)..all.end.max(span.end)).unwrap_or(0..0)
}

/// Cells may overlap, as items that come out of order make them.
#[derive(Default, Serialize, Deserialize)]
pub struct Layer {
    /// The leaves first, and last the root alone.
    levels: Vec<Vec<Cell>>,
}

/// The cells that cover a window.
#[derive(Default)]
pub struct Cover<'a> {
    pub whole: Vec<&'a Cell>,
    /// Leaves whose sums are too coarse.
    pub opened: Vec<&'a Cell>,
}

impl Layer {
    pub fn new(store: &Store, leaves: Vec<Cell>) -> Layer {
        let parent = |cells: &[Cell]| {
            let mut sums = Sums::default();
            for (key, sum) in cells.iter().flat_map(|cell| store.sums(cell)) {
                sums.entry(key).or_default().add(sum);
            }
            let events = cells.iter().map(|cell| cell.events).fold(0, u64::saturating_add);
            store.add_cell(hull(cells.iter().map(Cell::span_ns)), &sums, events)
        };
        let above = |cells: &Vec<Cell>| {
            (cells.len() > 1).then(|| Vec::from_iter(cells.chunks(FAN_OUT).map(parent)))
        };
        let leaves = Some(leaves).filter(|leaves| !leaves.is_empty());
        Layer { levels: std::iter::successors(leaves, above).collect() }
    }

    pub fn leaves(&self) -> &[Cell] {
        self.levels.first().map_or(&[], |leaves| &leaves[..])
    }

    pub fn root(&self) -> Option<&Cell> {
        self.levels.last()?.first()
    }

    fn children(&self, level: usize, index: usize) -> Range<usize> {
        index * FAN_OUT..((index + 1) * FAN_OUT).min(self.levels[level - 1].len())
    }

    /// Descends until a cell's sums suffice.
    pub fn cover(&self, window_ns: &Range<u64>, suffices: impl Fn(&Cell) -> bool) -> Cover<'_> {
        let mut cover = Cover::default();
        let mut pending = Vec::from_iter(self.root().map(|_| (self.levels.len() - 1, 0)));
        while let Some((level, index)) = pending.pop() {
            let cell = &self.levels[level][index];
            match level {
                _ if common(&cell.span_ns(), window_ns).is_empty() => {}
                _ if suffices(cell) => cover.whole.push(cell),
                0 => cover.opened.push(cell),
                _ => pending.extend(self.children(level, index).rev().map(|at| (level - 1, at))),
            }
        }
        cover
    }

    /// The sums of the items that start within the window.
    pub fn add_up(&self, store: &Store, window_ns: &Range<u64>, mut each: impl FnMut(u32, Sum)) {
        let Cover { whole, opened } = self.cover(window_ns, |cell| cell.is_within(window_ns));
        whole.into_iter().flat_map(|cell| store.sums(cell)).for_each(|(key, sum)| each(key, sum));
        let items = opened.into_iter().flat_map(|leaf| store.items(leaf));
        items
            .filter(|item| window_ns.contains(&item.start_ns))
            .for_each(|item| each(item.key, item.sum()));
    }

    /// Follows the child with the most time, until that fills half a cell or a leaf is reached.
    pub fn densest(&self, time_ns: impl Fn(&Cell) -> u64) -> Option<&Cell> {
        let mut index = 0;
        for level in (1..self.levels.len()).rev() {
            let cell = &self.levels[level][index];
            if level < 3 && time_ns(cell) > cell.length_ns() / 2 {
                return Some(cell);
            }
            let below = &self.levels[level - 1];
            index = self.children(level, index).max_by_key(|&child| time_ns(&below[child]))?;
        }
        self.leaves().get(index)
    }
}

/// Makes a layer of items.
#[derive(Default)]
pub struct Collector {
    items: Vec<Item>,
    leaves: Vec<Cell>,
}

impl Collector {
    pub fn push(&mut self, store: &Store, item: Item) {
        self.items.push(item);
        if self.items.len() == LEAF_ITEMS {
            self.flush(store);
        }
    }

    fn flush(&mut self, store: &Store) {
        let (items, mut sums) = (std::mem::take(&mut self.items), Sums::default());
        items.iter().for_each(|item| sums.entry(item.key).or_default().add(item.sum()));
        if !items.is_empty() {
            let span_ns = hull(items.iter().map(Item::span_ns));
            let cell = store.add_cell(span_ns, &sums, items.len() as u64);
            self.leaves.push(Cell { items: store.add_items(cell.start_ns, &items), ..cell });
        }
    }

    pub fn finish(mut self, store: &Store) -> Layer {
        self.flush(store);
        Layer::new(store, self.leaves)
    }
}
