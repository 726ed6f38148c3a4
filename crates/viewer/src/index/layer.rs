//! Sums over stretches of time, at every scale.
//!
//! A leaf covers a bounded number of events or items, and each cell above it four cells. A picture
//! descends only until cells are narrower than its columns, so it costs pixels and not events.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::store::{Block, Store};

const FAN_OUT: usize = 4;
const LEAF_ITEMS: usize = 128;

#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub ns: u64,
    pub count: u64,
    pub amount: f64,
}

/// What a key and an amount are depends on the layer.
pub type Sums = FxHashMap<u32, Sum>;

impl Sum {
    pub fn add(&mut self, other: Sum) {
        self.ns = self.ns.saturating_add(other.ns);
        self.count = self.count.saturating_add(other.count);
        self.amount += other.amount;
    }

    pub fn scaled(self, share: f64) -> Sum {
        let scaled = |value: u64| (value as f64 * share).round() as u64;
        Sum { ns: scaled(self.ns), count: scaled(self.count), amount: self.amount * share }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Item {
    pub start_ns: u64,
    pub length_ns: u64,
    pub key: u32,
    pub amount: f64,
    pub details: [u32; 3],
}

impl Item {
    pub fn over(span_ns: Range<u64>, key: u32, amount: f64) -> Item {
        let length_ns = span_ns.end.saturating_sub(span_ns.start);
        Item { start_ns: span_ns.start, length_ns, key, amount, details: [0; 3] }
    }

    /// Never empty.
    pub fn span_ns(&self) -> Range<u64> {
        self.start_ns..self.start_ns.saturating_add(self.length_ns.max(1))
    }

    pub fn sum(&self) -> Sum {
        Sum { ns: self.length_ns, count: 1, amount: self.amount }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(from = "[u64; 9]", into = "[u64; 9]")]
pub struct Cell {
    pub start_ns: u64,
    pub end_ns: u64,
    /// Or items.
    pub events: u64,
    pub sums: Block,
    /// Only a leaf has them, and not one of calls, whose events are in the run.
    pub items: Block,
}

impl From<[u64; 9]> for Cell {
    fn from(all: [u64; 9]) -> Cell {
        let [sums, items] = [3, 6].map(|at| Block {
            offset: all[at],
            bytes: all[at + 1] as u32,
            checksum: all[at + 2] as u32,
        });
        Cell { start_ns: all[0], end_ns: all[1], events: all[2], sums, items }
    }
}

impl From<Cell> for [u64; 9] {
    fn from(cell: Cell) -> [u64; 9] {
        let [[a, b, c], [d, e, f]] = [cell.sums, cell.items]
            .map(|block| [block.offset, block.bytes.into(), block.checksum.into()]);
        [cell.start_ns, cell.end_ns, cell.events, a, b, c, d, e, f]
    }
}

impl Cell {
    pub fn new(store: &Store, span_ns: Range<u64>, sums: &Sums, events: u64) -> Cell {
        let (sums, items) = (store.add_sums(sums), Block::default());
        let end_ns = span_ns.end.max(span_ns.start.saturating_add(1));
        Cell { start_ns: span_ns.start, end_ns, events, sums, items }
    }

    pub fn span_ns(&self) -> Range<u64> {
        self.start_ns..self.end_ns
    }

    pub fn length_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns)
    }

    pub fn is_within(&self, window_ns: &Range<u64>) -> bool {
        window_ns.start <= self.start_ns && self.end_ns <= window_ns.end
    }
}

/// What two spans have in common.
pub fn common(first: &Range<u64>, second: &Range<u64>) -> Range<u64> {
    let start = first.start.max(second.start);
    start..first.end.min(second.end).max(start)
}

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
            Cell::new(store, hull(cells.iter().map(Cell::span_ns)), &sums, events)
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
            let cell = Cell::new(store, span_ns, &sums, items.len() as u64);
            self.leaves.push(Cell { items: store.add_items(cell.start_ns, &items), ..cell });
        }
    }

    pub fn finish(mut self, store: &Store) -> Layer {
        self.flush(store);
        Layer::new(store, self.leaves)
    }
}
