//! What the index holds: items, and their sums over a stretch of time.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default)]
pub struct Block {
    pub offset: u64,
    pub bytes: u32,
    pub checksum: u32,
}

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
    pub details: [u32; 2],
}

impl Item {
    pub fn over(span_ns: Range<u64>, key: u32, amount: f64) -> Item {
        let length_ns = span_ns.end.saturating_sub(span_ns.start);
        Item { start_ns: span_ns.start, length_ns, key, amount, details: [0; 2] }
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
