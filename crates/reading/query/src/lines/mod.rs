//! Samples by source line and by loop.

mod tally;
mod work;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_model::accumulate;
use skewline_store::{FunctionId, Position};

pub(crate) use tally::Tally;
pub(crate) use work::WorkLines;

/// How much of each sampled stack is looked at. Each includes those before it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Reach {
    #[default]
    None,
    Innermost,
    /// So that there are totals.
    Callers,
    /// So that each call path is kept with its lines.
    Stacks,
}

/// A line, or all of a function's code that has none.
pub type Place = (FunctionId, Option<Position>);

/// The copies that a compiler has made of one loop are the same, if they have a line.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LoopPlace {
    pub place: Place,
    /// From 1, in its function.
    pub depth: u32,
    /// Only without a line.
    pub address: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Amounts {
    pub samples: u64,
    pub cpu_ns: u64,
    /// By counter.
    pub counts: BTreeMap<usize, i64>,
}

impl Amounts {
    fn add(&mut self, more: &Amounts) {
        self.samples += more.samples;
        accumulate(&mut self.cpu_ns, more.cpu_ns);
        for (&counter, &more) in &more.counts {
            let count = self.counts.entry(counter).or_default();
            *count = count.saturating_add(more);
        }
    }
}

/// What a line or a loop has had.
#[derive(Default, Serialize, Deserialize)]
pub struct Spent {
    pub own: Amounts,
    pub total: Amounts,
    /// A loop's own time by the width of its arithmetic, and by whether that has the baseline's encoding.
    pub arithmetic_ns: BTreeMap<(u32, bool), u64>,
    /// By the innermost function: a loop's own time, or the time for which a line is the innermost in
    /// the user's own code.
    pub functions_ns: BTreeMap<FunctionId, u64>,
}

impl Spent {
    fn add(&mut self, more: Spent) {
        self.own.add(&more.own);
        self.total.add(&more.total);
        for (kind, ns) in more.arithmetic_ns {
            accumulate(self.arithmetic_ns.entry(kind).or_default(), ns);
        }
        for (function, ns) in more.functions_ns {
            accumulate(self.functions_ns.entry(function).or_default(), ns);
        }
    }

    /// The width of most of a loop's sampled floating-point work: 0 if that is scalar, `None` without any.
    pub fn vector_bits(&self) -> Option<u32> {
        let ns_at = |bits| {
            let widths = self.arithmetic_ns.range((bits, false)..=(bits, true));
            widths.fold(0u64, |sum, (_, &ns)| sum.saturating_add(ns))
        };
        self.arithmetic_ns.keys().map(|&(bits, _)| bits).max_by_key(|&bits| ns_at(bits))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Lines {
    pub lines: FxHashMap<Place, Spent>,
    pub loops: FxHashMap<LoopPlace, Spent>,
    /// Each is a path of the profile's tree, outermost first.
    pub stacks: FxHashMap<Vec<Place>, Amounts>,
    /// Of the sampled processes: the narrowest processor's widest vectors.
    pub machine_bits: Option<u32>,
    /// One of them was stored without loops.
    pub(crate) lacks_loops: bool,
}

impl Lines {
    pub(crate) fn merge(&mut self, other: Lines) {
        other.lines.into_iter().for_each(|(at, more)| self.lines.entry(at).or_default().add(more));
        other.loops.into_iter().for_each(|(at, more)| self.loops.entry(at).or_default().add(more));
        other
            .stacks
            .into_iter()
            .for_each(|(at, more)| self.stacks.entry(at).or_default().add(&more));
        self.machine_bits = self.machine_bits.into_iter().chain(other.machine_bits).min();
        self.lacks_loops |= other.lacks_loops;
    }

    /// The line of the user's own code on `path` from which the most time in `callee` comes.
    pub(crate) fn called_from(&self, callee: FunctionId, path: &[FunctionId]) -> Option<&Position> {
        let on_path = self.lines.iter().filter(|it| path.contains(&it.0.0));
        let calling =
            on_path.filter_map(|(at, it)| Some((it.functions_ns.get(&callee)?, at.1.as_ref()?)));
        calling.max().map(|it| it.1)
    }

    /// The line of a function that has the most CPU time of its own.
    pub(crate) fn hottest(&self, function: FunctionId) -> Option<&Position> {
        let own = self.lines.iter().filter(|it| it.0.0 == function && it.1.own.cpu_ns > 0);
        own.filter_map(|(place, spent)| Some((spent.own.cpu_ns, place.1.as_ref()?)))
            .max()
            .map(|it| it.1)
    }
}
