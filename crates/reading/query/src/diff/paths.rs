//! Two call trees as one, and the functions and paths in it that changed.

use std::collections::BTreeMap;

use skewline_store::FunctionId;

use super::change::{Change, Clock, Frame, Pair, Subject};
use super::names::Names;
use super::noise::{Cost, Judge};
use crate::profile::Profile;
use skewline_model::{Charges, NodeId, Tree};

/// Without callees.
#[derive(Clone, Copy, Default)]
struct Costs {
    elapsed: Pair<Cost>,
    cpu: Pair<Cost>,
}

impl Costs {
    fn add(&mut self, other: Costs) {
        for side in [0, 1] {
            self.elapsed[side] += other.elapsed[side];
            self.cpu[side] += other.cpu[side];
        }
    }

    /// Elapsed time is exact, and so is preferred.
    fn change(
        self,
        judge: &Judge,
        subject: Subject,
        tries: usize,
        path: impl Fn() -> Vec<FunctionId>,
    ) -> Option<Change> {
        let by = |clock, costs| judge.change(subject, clock, costs, tries, &path);
        by(Clock::Elapsed, self.elapsed).or_else(|| by(Clock::Cpu, self.cpu))
    }
}

#[derive(Clone, Copy, Default)]
struct Presence {
    is_seen: bool,
    is_timed: bool,
}

pub(super) struct Overlay {
    tree: Tree,
    /// By node.
    costs: Vec<Costs>,
    /// By function.
    presence: Vec<Pair<Presence>>,
}

impl Overlay {
    pub fn new(profiles: Pair<&Profile>, names: &Names) -> Overlay {
        let mut overlay = Overlay {
            tree: Tree::default(),
            costs: vec![Costs::default()],
            presence: vec![Pair::default(); names.functions.count()],
        };
        for (side, profile) in profiles.into_iter().enumerate() {
            overlay.lay(side, profile, names);
        }
        overlay.match_timing();
        overlay
    }

    /// The time of a call that one run does not time is, in that run, part of its timed caller's.
    fn match_timing(&mut self) {
        let mut timed_callers = vec![NodeId::ROOT];
        for node in self.tree.ids() {
            let (function, caller) =
                (self.tree[node].function, timed_callers[self.tree[node].parent.index()]);
            let is_timed = self.presence[function.0 as usize].iter().all(|run| run.is_timed);
            timed_callers.push(if is_timed { node } else { caller });
            if self.is_timed_in_one_run(function) {
                let own = std::mem::take(&mut self.costs[node.index()].elapsed);
                let elapsed = own.map(|cost| Cost { count: 0, ..cost });
                self.costs[caller.index()].add(Costs { elapsed, ..Costs::default() });
            }
        }
    }

    /// As in the summary, the kernel and the insides of MPI count for the call that led there.
    fn lay(&mut self, side: usize, profile: &Profile, names: &Names) {
        let mut joint = vec![NodeId::ROOT];
        let charges = Charges::of(&profile.tree, &profile.run.functions);
        for id in profile.tree.ids() {
            let (own, function) =
                (profile.tree[id].own, names.joint(side, profile.tree[id].function));
            let node = self.tree.child(joint[profile.tree[id].parent.index()], function);
            joint.push(node);
            self.costs.resize(self.costs.len().max(node.index() + 1), Costs::default());
            self.costs[node.index()].elapsed[side] += Cost { ns: own.timed_ns, count: own.calls };
            self.costs[joint[charges[id].node.index()].index()].cpu[side] +=
                Cost { ns: own.cpu_ns, count: own.samples };
            let presence = &mut self.presence[function.0 as usize][side];
            presence.is_seen = true;
            // A call that could have blocked is timed only if it did.
            presence.is_timed |= own.is_timed
                || profile.run.functions[profile.tree[id].function].is_synchronisation();
        }
    }

    /// Both runs have it, and one has only samples of it: it was filtered, or not instrumented.
    fn is_timed_in_one_run(&self, function: FunctionId) -> bool {
        let [before, after] = self.presence[function.0 as usize];
        before.is_seen && after.is_seen && before.is_timed != after.is_timed
    }

    pub fn timed_in_one_run(&self) -> u64 {
        let functions = (0..self.presence.len() as u32).map(FunctionId);
        functions.filter(|&function| self.is_timed_in_one_run(function)).count() as u64
    }

    /// With the number of sampled ones that could be listed by chance.
    fn by_function(&self, judge: &Judge) -> (BTreeMap<FunctionId, Costs>, usize) {
        let mut by_function = BTreeMap::<FunctionId, Costs>::new();
        for node in self.tree.ids() {
            by_function.entry(self.tree[node].function).or_default().add(self.costs[node.index()]);
        }
        let tries = judge.tries(by_function.values().map(|costs| costs.cpu));
        (by_function, tries)
    }

    /// The largest change of a function that has too few samples to be among the `listed`.
    pub fn largest_doubt(&self, judge: &Judge, listed: &[Change]) -> Option<Change> {
        let (by_function, tries) = self.by_function(judge);
        let doubt = |(function, costs): (FunctionId, Costs)| {
            let is_timed = costs.elapsed.iter().any(|cost| cost.ns > 0);
            let is_code = !matches!(
                function,
                FunctionId::RUNTIME
                    | FunctionId::NOT_SAMPLED
                    | FunctionId::START_AND_EXIT
                    | FunctionId::UNMEASURED
            );
            Some(Change {
                subject: Subject::Function,
                path: vec![function],
                clock: Clock::Cpu,
                time_ns: judge.times_ns(costs.cpu),
                noise_ns: judge.doubt_ns(costs.cpu, tries).filter(|_| is_code && !is_timed)?,
                count: None,
            })
        };
        let is_new = |doubt: &Change| listed.iter().all(|row| row.path.last() != doubt.path.last());
        by_function.into_iter().filter_map(doubt).filter(is_new).max_by_key(Change::size_ns)
    }

    /// Callers come before their callees.
    pub fn frames(&self, judge: &Judge) -> Vec<Frame> {
        let totals = self.totals();
        let tries = judge.tries(totals.iter().map(|costs| costs.cpu));
        let frame = |node: NodeId| {
            let Costs { elapsed, cpu } = totals[node.index()];
            let is_changed =
                |clock, costs| judge.change(Subject::Path, clock, costs, tries, Vec::new).is_some();
            Frame {
                node,
                parent: self.tree[node].parent,
                function: self.tree[node].function,
                cpu_ns: judge.times_ns(cpu),
                timed_ns: judge.times_ns(elapsed),
                is_changed: [is_changed(Clock::Cpu, cpu), is_changed(Clock::Elapsed, elapsed)],
            }
        };
        self.tree.ids().map(frame).collect()
    }

    /// By node, with callees.
    fn totals(&self) -> Vec<Costs> {
        let mut totals = self.costs.clone();
        for node in self.tree.ids().rev() {
            let total = totals[node.index()];
            totals[self.tree[node].parent.index()].add(total);
        }
        totals
    }

    pub fn changes(&self, judge: &Judge) -> Vec<Change> {
        let (by_function, tries) = self.by_function(judge);
        let mut changes =
            Vec::from_iter(by_function.into_iter().filter_map(|(function, costs)| {
                costs.change(judge, Subject::Function, tries, || vec![function])
            }));
        let tries = judge.tries(self.totals().iter().map(|costs| costs.cpu));
        // What is too small to be listed passes to the caller, so that a change which is spread
        // over many callees is found where they meet, and none is listed twice.
        let mut unlisted = self.costs.clone();
        for node in self.tree.ids().rev() {
            let costs = unlisted[node.index()];
            match costs.change(judge, Subject::Path, tries, || self.tree.path(node)) {
                Some(change) => changes.push(change),
                None => {
                    let elapsed = costs.elapsed.map(|cost| Cost { count: 0, ..cost });
                    unlisted[self.tree[node].parent.index()].add(Costs { elapsed, ..costs });
                }
            }
        }
        changes
    }
}
