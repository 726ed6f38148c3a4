//! Finding the moments at which a thread slept or lacked a core. Records say only how many a span has.

use std::cmp::Reverse;
use std::ops::Range;

use skewline_store::FunctionId;

use super::moments::{State, Timeline};
use crate::tree::NodeId;

impl Timeline {
    /// Each span comes with its CPU time, and samples can speak for no more moments than that. The
    /// others are taken from the ends of the longest runs.
    pub(super) fn place_absences(&mut self, spans: impl Iterator<Item = (Range<u64>, u64)>) {
        // The thread is sure to have stayed only in what all its calls have in common.
        let callers = self.calls.iter().map(|&call| self.tree[call].parent);
        let caller = callers.reduce(|first, second| self.tree.common_ancestor(first, second));
        let mut reached = 0;
        for (span_ns, cpu_ns) in spans {
            let Range { start, end } = self.grid.moments(span_ns);
            let mut runs = Vec::from_iter(self.runs(start.max(reached)..end));
            reached = reached.max(end);
            let known = runs.iter().map(|it| it.0).find(|&it| self.state_of(it) == State::Absent);
            runs.retain(|it| self.is_estimated(it.0) && self.state_of(it.0) == State::InProgram);
            runs.sort_by_key(|(_, moments)| Reverse(moments.len()));
            let all: usize = runs.iter().map(|it| it.1.len()).sum();
            let mut left = all.saturating_sub(cpu_ns.div_ceil(self.grid.0) as usize);
            for (node, moments) in runs {
                let count = left.min(moments.len());
                if count == 0 {
                    break;
                }
                let outermost = self.tree.outwards(node).filter(|&it| it != NodeId::ROOT).last();
                let base = self.tree.common_ancestor(node, caller.or(outermost).unwrap_or(node));
                let asleep = known.unwrap_or_else(|| self.tree.child(base, FunctionId::ASLEEP));
                self.moments[moments.end - count - self.first..moments.end - self.first]
                    .fill(asleep);
                left -= count;
            }
        }
    }

    /// Each span comes with its runnable time. A later one may overlap earlier ones.
    pub(super) fn place_runnable(&mut self, spans: Vec<(Range<u64>, u64)>) {
        let mut marks = vec![false; if spans.is_empty() { 0 } else { self.moments.len() }];
        // Damaged spans might each cover the whole life, so old ground is gone over only once.
        let mut covered = [0; 2];
        for (span_ns, ns) in spans {
            let Range { start, end } = self.grid.moments(span_ns);
            let start = start.max(covered[0]).min(end);
            if start.midpoint(end) < covered[1] {
                covered[0] = covered[0].max(end);
            }
            covered[1] = covered[1].max(end);
            let count = (ns.saturating_add(self.grid.0 / 2) / self.grid.0) as usize;
            self.mark(start..end, count, &mut marks);
        }
        let mut next = self.first;
        for same in marks.chunk_by(|first, second| first == second) {
            next += same.len();
            self.runnable.extend(same[0].then_some(next - same.len()..next));
        }
    }

    /// A wait for a core comes in one piece, and ends a sleep or interrupts a call. So it is put at
    /// the ends of the longest runs, as far as their samples leave room. A sleep that the program
    /// asked for gets only the rest.
    fn mark(&mut self, span: Range<usize>, mut left: usize, marks: &mut [bool]) {
        let is_sleep = |node: NodeId| {
            self.tree[node].function == FunctionId::ASLEEP && self.calls.contains(&node)
        };
        let mut runs = Vec::from_iter(self.runs(span));
        runs.sort_by_key(|(node, moments)| {
            (is_sleep(*node), self.state_of(*node) != State::Absent, Reverse(moments.len()))
        });
        for (node, moments) in runs {
            let [before, until] = [moments.start, moments.end].map(|moment| {
                self.samples.partition_point(|sample| sample.0 < moment as u64 * self.grid.0)
            });
            let busy = (until - before).saturating_sub(1) * (self.period_ns / self.grid.0) as usize;
            let own = moments.start - self.first..moments.end - self.first;
            let free = Vec::from_iter(own.rev().filter(|&index| !marks[index]));
            let taken = &free[..free.len().saturating_sub(busy).min(left)];
            left -= taken.len();
            let is_absent = self.state_of(node) == State::Absent && !taken.is_empty();
            let node = if is_absent {
                self.tree.child(self.tree[node].parent, FunctionId::RUNNABLE)
            } else {
                node
            };
            taken.iter().for_each(|&index| (marks[index], self.moments[index]) = (true, node));
            if left == 0 {
                break;
            }
        }
    }
}
