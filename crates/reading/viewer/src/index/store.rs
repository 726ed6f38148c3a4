//! The index's file: blocks of numbers, each with a checksum.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use skewline_format::chunk::checksum;

use super::cell::{Block, Cell, Item, Sum, Sums};

/// A failure is kept and ends all answers, so those who read and write need not pass it on.
pub struct Store {
    pub(super) file: File,
    /// If it is an earlier viewer's.
    saved: Option<PathBuf>,
    pub(super) length: AtomicU64,
    failure: OnceLock<String>,
}

fn encode(numbers: impl Iterator<Item = u64>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for mut number in numbers {
        while number >= 0x80 {
            bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        bytes.push(number as u8);
    }
    bytes
}

/// Whole amounts end in zeros, and so are short in reverse.
fn pack(amount: f64) -> u64 {
    amount.to_bits().reverse_bits()
}

fn unpack(number: u64) -> f64 {
    f64::from_bits(number.reverse_bits())
}

impl Store {
    pub fn new(file: File, saved: Option<PathBuf>) -> Store {
        Store { file, saved, length: AtomicU64::new(0), failure: OnceLock::new() }
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    pub fn fail(&self, reason: String) {
        let _ = self.failure.set(reason);
    }

    fn append(&self, bytes: &[u8]) -> Block {
        let offset = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        if let Err(error) = self.file.write_all_at(bytes, offset) {
            let advice = "Give TMPDIR a folder with more room, and start again.";
            self.fail(format!("The index cannot be written: {error}. {advice}"));
        }
        Block { offset, bytes: bytes.len() as u32, checksum: checksum(bytes) }
    }

    fn read<T, const N: usize>(&self, block: Block, make: impl Fn([u64; N]) -> T) -> Vec<T> {
        let mut bytes = vec![0; block.bytes as usize];
        if self.file.read_exact_at(&mut bytes, block.offset).is_err()
            || checksum(&bytes) != block.checksum
        {
            let advice = match self.saved.as_ref().map(std::fs::remove_file) {
                Some(Err(_)) => "Have `view.index` removed from the run, and start again.",
                _ => "Start `skewline view` again, and it builds a new one.",
            };
            self.fail(format!("The index is damaged. {advice}"));
            return Vec::new();
        }
        let (mut all, mut numbers, mut place, mut shift) = (Vec::new(), [0; N], 0, 0);
        for byte in bytes {
            numbers[place] |= u64::from(byte & 0x7f).wrapping_shl(shift);
            (place, shift) = if byte < 0x80 { (place + 1, 0) } else { (place, (shift + 7) % 70) };
            if place == N {
                all.push(make(numbers));
                (numbers, place) = ([0; N], 0);
            }
        }
        all
    }

    pub fn add_cell(&self, span_ns: Range<u64>, sums: &Sums, events: u64) -> Cell {
        let numbers = |(&key, sum): (&u32, &Sum)| [key.into(), sum.ns, sum.count, pack(sum.amount)];
        let (sums, items) = (self.append(&encode(sums.iter().flat_map(numbers))), Block::default());
        let end_ns = span_ns.end.max(span_ns.start.saturating_add(1));
        Cell { start_ns: span_ns.start, end_ns, events, sums, items }
    }

    pub fn sums(&self, cell: &Cell) -> Vec<(u32, Sum)> {
        self.read(cell.sums, |[key, ns, count, amount]: [u64; 4]| {
            (key as u32, Sum { ns, count, amount: unpack(amount) })
        })
    }

    /// None starts before `base_ns`.
    pub fn add_items(&self, base_ns: u64, items: &[Item]) -> Block {
        let numbers = |item: &Item| {
            let [a, b] = item.details.map(u64::from);
            [item.start_ns - base_ns, item.length_ns, item.key.into(), pack(item.amount), a, b]
        };
        self.append(&encode(items.iter().flat_map(numbers)))
    }

    pub fn items(&self, leaf: &Cell) -> Vec<Item> {
        self.read(leaf.items, |[start, length_ns, key, amount, a, b]: [u64; 6]| Item {
            start_ns: leaf.start_ns.saturating_add(start),
            length_ns,
            key: key as u32,
            amount: unpack(amount),
            details: [a, b].map(|detail| detail as u32),
        })
    }
}
