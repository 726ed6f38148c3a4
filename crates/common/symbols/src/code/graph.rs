//! A function's basic blocks, and the ways from one to another.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::loops::{Nest, Nesting};
use super::{Arithmetic, Flow, Table};
use crate::arch::Processor;

/// Of each switch, by the address after its jump.
type Cases = BTreeMap<u64, Vec<u64>>;

struct Block {
    range: Range<u64>,
    /// The address and the flow of its last instruction.
    last: (u64, Flow),
    /// The addresses of the two before that; a jump often has no line of its own.
    before_last: [u64; 2],
    is_padding: bool,
}

pub(crate) struct Graph {
    processor: &'static dyn Processor,
    blocks: Vec<Block>,
    nesting: Nesting,
    /// The jumps that leave the function, or may, and their targets where those are known.
    pub exits: Vec<(u64, Option<u64>)>,
}

/// A loop as the machine code has it.
pub(crate) struct Cycle {
    pub address: u64,
    /// The last instructions before each way round or out, apart from those in inner loops.
    pub conditions: Vec<u64>,
}

impl Graph {
    /// `data` gives the module's bytes from an address on, and `returns` says whether the function at an
    /// address ever does.
    pub(crate) fn new<'a>(
        processor: &'static dyn Processor,
        (code, start): (&[u8], u64),
        data: impl Fn(u64) -> &'a [u8],
        returns: impl Fn(u64) -> bool,
    ) -> Graph {
        let mut flows = processor.flows(code, start);
        let mut cases = Cases::new();
        for index in 0..flows.len() {
            let is_instruction = |address| flows.binary_search_by_key(&address, |it| it.1).is_ok();
            let (flow, next) = flows[index];
            flows[index].0 = match flow {
                Flow::Call(callee) if returns(callee) => Flow::Next,
                Flow::Call(_) => Flow::End,
                Flow::Switch(table) => {
                    let found = cases
                        .entry(next)
                        .or_insert(table.cases(data(table.address), is_instruction));
                    if found.is_empty() { Flow::Computed } else { flow }
                }
                _ => flow,
            };
        }
        let (blocks, range) =
            (blocks(&flows, start, &cases), start..start.saturating_add(code.len() as u64));
        let exits = blocks.iter().filter_map(|block| match block.last {
            (at, Flow::Jump(to) | Flow::Branch(to)) if !range.contains(&to) => Some((at, Some(to))),
            (at, Flow::Computed) => Some((at, None)),
            _ => None,
        });
        Graph {
            processor,
            exits: exits.collect(),
            nesting: Nesting::new(&successors(&blocks, &cases)),
            blocks,
        }
    }

    fn block_at(&self, address: u64) -> Option<usize> {
        let index = self.blocks.partition_point(|block| block.range.end <= address);
        self.blocks.get(index)?.range.contains(&address).then_some(index)
    }

    /// The loops around an address, innermost first.
    pub(crate) fn cycles_at(&self, address: u64) -> impl Iterator<Item = Cycle> {
        let nests = self.block_at(address).into_iter().flat_map(|it| self.nesting.around(it));
        nests.map(|Nest { header, deciding, .. }| Cycle {
            address: self.blocks[*header].range.start,
            conditions: (deciding.iter().map(|&block| &self.blocks[block]))
                .filter(|block| matches!(block.last.1, Flow::Branch(_) | Flow::Jump(_)))
                .flat_map(|block| block.before_last.into_iter().chain([block.last.0]))
                .collect(),
        })
    }

    /// The kind that works on the most numbers in the block around `address`. A sample falls a little
    /// after the instruction that took the time, so that one alone would mislead.
    pub(crate) fn arithmetic_at<'a>(
        &self,
        address: u64,
        code: impl FnOnce(Range<u64>) -> &'a [u8],
    ) -> Option<Arithmetic> {
        let mut bits = BTreeMap::<Arithmetic, u32>::new();
        for found in
            self.processor.arithmetic(code(self.blocks[self.block_at(address)?].range.clone()))
        {
            *bits.entry(found).or_default() += found.vector_bits.clamp(64, 512);
        }
        bits.into_iter().max_by_key(|&(_, bits)| bits).map(|(most, _)| most)
    }
}

fn blocks(flows: &[(Flow, u64)], start: u64, cases: &Cases) -> Vec<Block> {
    let mut targets = Vec::from_iter(flows.iter().filter_map(|it| match it.0 {
        Flow::Jump(target) | Flow::Branch(target) => Some(target),
        _ => None,
    }));
    targets.extend(cases.values().flatten());
    targets.sort_unstable();
    let (mut blocks, mut address) = (Vec::<Block>::new(), start);
    for &(flow, next) in flows {
        let goes_on = |block: &&mut Block| {
            matches!(block.last.1, Flow::Next | Flow::Nothing)
                && (flow == Flow::Nothing || !block.is_padding)
                && targets.binary_search(&address).is_err()
        };
        match blocks.last_mut().filter(goes_on) {
            Some(block) => {
                block.before_last = [block.before_last[1], block.last.0];
                (block.range.end, block.last) = (next, (address, flow));
            }
            None => blocks.push(Block {
                range: address..next,
                last: (address, flow),
                before_last: [address; 2],
                is_padding: flow == Flow::Nothing,
            }),
        }
        address = next;
    }
    blocks
}

fn successors(blocks: &[Block], cases: &Cases) -> Vec<Vec<usize>> {
    let index_of = |address| blocks.binary_search_by_key(&address, |it| it.range.start).ok();
    let of_block = |block: &Block| {
        let addresses = match block.last.1 {
            Flow::Jump(target) => vec![target],
            Flow::Branch(target) => vec![target, block.range.end],
            Flow::Switch(_) => cases[&block.range.end].clone(),
            Flow::Computed | Flow::End => Vec::new(),
            _ => vec![block.range.end],
        };
        Vec::from_iter(addresses.into_iter().filter_map(index_of))
    };
    blocks.iter().map(of_block).collect()
}

impl Table {
    /// Those in the function. Without a range check, the table ends at the first that is not.
    fn cases(self, bytes: &[u8], is_instruction: impl Fn(u64) -> bool) -> Vec<u64> {
        const MOST: usize = 1 << 12;
        let unused_bits = 64 - 8 * self.entry_bytes as u32;
        let case = |entry: &[u8]| {
            let high = entry.iter().fold(0u64, |sum, &byte| sum >> 8 | u64::from(byte) << 56);
            let value = if self.is_signed {
                (high as i64 >> unused_bits) as u64
            } else {
                high >> unused_bits
            };
            self.base.wrapping_add(value << self.shift)
        };
        let all = bytes
            .chunks_exact(self.entry_bytes)
            .take(self.entries.unwrap_or(MOST).min(MOST))
            .map(case);
        let all = all.take_while(|&it| self.entries.is_some() || is_instruction(it));
        Vec::from_iter(BTreeSet::from_iter(all.filter(|&it| is_instruction(it))))
    }
}
