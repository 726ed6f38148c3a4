//! What a function's control flow says about an address in it.

use std::ops::Range;
use std::sync::Arc;

use super::Resolver;
use crate::code::{Arithmetic, Cycle, Graph};
use crate::layout::Owner;
use crate::{Frame, Loop, TailCalls};

/// Enough for the largest generated functions; beyond it, a symbol's size is likely wrong.
const MOST_BYTES: u64 = 4 << 20;
const MOST_CONDITIONS: usize = 12;
const MOST_JUMPS_IN_A_ROW: usize = 4;
const MOST_CHAINS: usize = 32;
/// Parts of the names of functions that never return. What follows a call of one belongs elsewhere.
const FINAL: [&str; 12] = [
    "abort",
    "exit",
    "_fail",
    "_throw",
    "_rethrow",
    "_Unwind_Resume",
    "longjmp",
    "terminate",
    "_gfortran_runtime_error",
    "_gfortran_os_error",
    "_gfortran_stop",
    "_gfortran_error_stop",
];

/// Parts of names that only look final.
const RETURNING: [&str; 3] = ["atexit", "_func_exit", "guard_abort"];

impl Resolver {
    fn graph_at(&mut self, address: u64) -> Option<Arc<Graph>> {
        let (image, layout) = (&self.files.code, Resolver::layout(&self.layout, &self.files));
        let extent = layout.extent(address).filter(|it| it.end - it.start <= MOST_BYTES)?;
        let returns = |callee| match layout.owner(callee) {
            Owner::Stub(stub) => {
                let name = String::from_utf8_lossy(layout.target_symbol(stub.target));
                let is_reserved = name.starts_with('_') && !name.starts_with("_Z");
                let is_known = is_reserved || name.starts_with("_ZSt") || FINAL.contains(&&*name);
                !is_known
                    || RETURNING.iter().any(|it| name.contains(it))
                    || !FINAL.iter().any(|it| name.contains(it))
            }
            _ => true,
        };
        let (code, data) =
            (image.code_in(extent.clone()), |address| image.bytes_from(address, |_| true));
        let processor = image.processor?;
        let new = || Arc::new(Graph::new(processor, (code, extent.start), data, returns));
        Some(self.graphs.entry(extent.start).or_insert_with(new).clone())
    }

    pub(crate) fn loops_at(&mut self, address: u64) -> Vec<Loop> {
        let Some(graph) = self.graph_at(address) else { return Vec::new() };
        let mut all = Vec::from_iter(graph.cycles_at(address).map(|it| self.place_loop(it)));
        all.reverse();
        all
    }

    /// A condition may be an inlined comparison or a `break`. The loop is in the innermost function that
    /// has them all, and its own condition is the first in the file.
    fn place_loop(&mut self, Cycle { address, conditions }: Cycle) -> Loop {
        if let Some(known) = self.loops.get(&address) {
            return known.clone();
        }
        let some = conditions.into_iter().rev().take(MOST_CONDITIONS);
        let mut all = Vec::from_iter(some.map(|it| self.frames_at(it)));
        all.retain(|frames| frames.last().is_some_and(|frame| frame.line.is_some()));
        let depth = all
            .first()
            .map_or(0, |jump| all.iter().map(|it| shared_depth(jump, it)).min().unwrap_or(0));
        let candidates = all.into_iter().map(|mut frames| frames.swap_remove(depth));
        let candidates = Vec::from_iter(candidates);
        let in_file = candidates
            .iter()
            .filter(|it| it.file == candidates[0].file && it.line > it.function.line);
        let place = in_file.min_by_key(|it| it.line).or(candidates.first()).cloned();
        let found = Loop {
            address,
            place: place.unwrap_or_else(|| self.frames_at(address).swap_remove(0)),
        };
        self.loops.entry(address).or_insert(found).clone()
    }

    pub(crate) fn arithmetic_at(&mut self, address: u64) -> Option<Arithmetic> {
        self.graph_at(address)?.arithmetic_at(address, |range| self.files.code.code_in(range))
    }

    /// Where the ways to one callee differ, only the frames that they share are certain.
    pub(crate) fn tail_calls_at(&mut self, address: u64) -> Vec<TailCalls> {
        let call: Range<u64> = address.saturating_sub(4)..address.saturating_add(1);
        let image = &self.files.code;
        let Some(first) =
            image.processor.and_then(|it| it.call_before(image.code_in(call), address))
        else {
            return Vec::new();
        };
        if let Some(known) = self.tail_calls.get(&first) {
            return known.clone();
        }
        let (mut all, mut pending) = (Vec::<TailCalls>::new(), vec![(first, Vec::new(), 0)]);
        // The frames before each jump whose end is not known. It may lead to any of the callees.
        let (own, mut room, mut open) = (self.called_at(first), 0..MOST_CHAINS, Vec::new());
        while let Some((start, lost, jumps)) = pending.pop() {
            let Some(graph) = self.definition(start).and_then(|it| self.graph_at(it)) else {
                continue;
            };
            for &(jump, target) in &graph.exits {
                let frames = [&lost[..], &self.frames_at(jump)].concat();
                let Some((target, callee)) = target.map(|it| (it, self.called_at(it))) else {
                    open.push(frames);
                    continue;
                };
                // The function's cold part, or a recursion.
                if callee == own || frames.iter().any(|it| it.function == callee) {
                    continue;
                }
                match room.next().is_some() && jumps < MOST_JUMPS_IN_A_ROW {
                    true => pending.push((target, frames.clone(), jumps + 1)),
                    false => open.push(frames.clone()),
                }
                match all.iter_mut().find(|known| known.callee == callee) {
                    Some(known) => keep_common(&mut known.frames, &frames),
                    None => all.push(TailCalls { callee, frames }),
                }
            }
        }
        for known in &mut all {
            let is_before =
                |frames: &&Vec<Frame>| frames.iter().all(|it| it.function != known.callee);
            open.iter().filter(is_before).for_each(|frames| keep_common(&mut known.frames, frames));
        }
        self.tail_calls.entry(first).or_insert(all).clone()
    }

    /// The start of the code that a call of `address` runs, if that is in this module.
    fn definition(&mut self, address: u64) -> Option<u64> {
        match self.namer().layout.owner(address) {
            Owner::Stub(stub) => stub.definition,
            Owner::Symbol(start) | Owner::Unnamed(start) => (start == address).then_some(start),
            Owner::Uncovered(_) => None,
        }
    }

    fn called_at(&mut self, address: u64) -> crate::Function {
        let address = self.definition(address).unwrap_or(address);
        let mut namer = self.namer();
        match namer.layout.owner(address) {
            Owner::Stub(stub) => namer.stub(stub, ""),
            owner => namer.physical(owner, true),
        }
    }
}

/// The index of the innermost frame that two instructions share, whatever their lines in it.
fn shared_depth(first: &[Frame], second: &[Frame]) -> usize {
    let callees = first.iter().zip(second).skip(1);
    let calls = first.iter().zip(second).zip(callees);
    calls
        .take_while(|((first, second), (one, other))| {
            first == second && one.function == other.function
        })
        .count()
}

fn keep_common(known: &mut Vec<Frame>, other: &[Frame]) {
    let pairs = known.iter().zip(other);
    known.truncate(pairs.take_while(|(known, other)| known.function == other.function).count());
    for (known, _) in known.iter_mut().zip(other).filter(|(known, other)| known != other) {
        (known.file, known.line) = (None, None);
    }
}
