//! The call paths of several runs as one tree, with what each costs all ranks and threads.

use rustc_hash::FxHashMap;
use skewline_causality::Kind;
use skewline_model::{Activity, Charges, NodeId, Tree, accumulate};
use skewline_store::{FunctionId, Functions, Role};

use crate::profile::Profile;
use crate::summary::{Basis, Summary};

/// A path with less than this part of every run's time counts for its caller.
const NOTABLE: f64 = 0.01;

#[derive(Default)]
pub(super) struct Paths {
    pub functions: Functions,
    ids: FxHashMap<String, FunctionId>,
    tree: Tree,
    /// By run and node.
    costs_ns: Vec<FxHashMap<NodeId, u64>>,
}

impl Paths {
    fn child(&mut self, profile: &Profile, parent: NodeId, own: FunctionId) -> NodeId {
        let function = &profile.run.functions[own];
        let joint = || {
            if own.is_stand_in() {
                own
            } else {
                self.functions.intern_name(&function.name, function)
            }
        };
        let joint = self.ids.get(&function.name).copied().unwrap_or_else(joint);
        self.ids.entry(function.name.clone()).or_insert(joint);
        self.tree.child(parent, joint)
    }

    /// Calls of MPI and waits count with their elapsed time, and work with its CPU time. While a team's
    /// first thread is outside parallel regions, the idle members count for what that one does.
    /// Likewise for the outermost function of a `joiner`, with the number of threads that it starts.
    pub fn add(&mut self, profile: &Profile, joiner: Option<(FunctionId, u64)>) {
        let (tree, functions, basis) =
            (&profile.tree, &profile.run.functions, Summary::new(profile).basis);
        let (charges, mut costs_ns) =
            (Charges::of(tree, functions), FxHashMap::<NodeId, u64>::default());
        let members =
            profile.causality.serial.iter().map(|it| it.members as u64).max().unwrap_or(1).max(1);
        let (mut joint, mut weights) = (vec![NodeId::ROOT], vec![members]);
        let has_calls = profile.communication().is_some();
        for id in tree.ids() {
            let (node, function, charge) = (&tree[id], &functions[tree[id].function], charges[id]);
            joint.push(self.child(profile, joint[node.parent.index()], node.function));
            weights.push(if function.is_openmp_construct() {
                1
            } else if let Some((_, size)) = joiner.filter(|it| it.0 == node.function) {
                size
            } else {
                weights[node.parent.index()]
            });
            let cost_ns = match charge.activity {
                // Starting and ending MPI is no part of the runtime.
                Activity::Mpi
                    if matches!(
                        functions[tree[charge.node].function].role,
                        Role::Init | Role::Finalize
                    ) =>
                {
                    0
                }
                Activity::Mpi if has_calls => node.own.timed_ns,
                Activity::Other if node.function == FunctionId::ASLEEP && basis == Basis::Cpu => {
                    node.own.timed_ns
                }
                Activity::Synchronisation if charge.call.is_some() => 0,
                Activity::Other => 0,
                _ => basis.ns(node.own),
            };
            accumulate(
                costs_ns.entry(joint[charge.node.index()]).or_default(),
                cost_ns.saturating_mul(weights[id.index()]),
            );
        }
        let is_final = |path: &[FunctionId]| {
            path.last().is_some_and(|&it| functions[it].role == Role::Finalize)
        };
        for wait in profile.causality.waits.iter().filter(|it| {
            matches!(it.kind, Kind::Lock | Kind::Gil | Kind::Barrier | Kind::Tasks)
                || is_final(&it.path)
        }) {
            let node =
                wait.path.iter().fold(NodeId::ROOT, |node, &it| self.child(profile, node, it));
            accumulate(costs_ns.entry(node).or_default(), wait.wait_ns);
        }
        self.costs_ns.push(costs_ns);
    }

    /// Each notable path with its cost in each run.
    pub fn notable(&self) -> Vec<(Vec<FunctionId>, Vec<u64>)> {
        let least_ns = Vec::from_iter(
            self.costs_ns.iter().map(|it| it.values().map(|&ns| ns as f64).sum::<f64>() * NOTABLE),
        );
        let (mut left_ns, mut all) = (self.costs_ns.clone(), Vec::new());
        for node in self.tree.ids().rev() {
            let (costs_ns, parent) = (
                Vec::from_iter(left_ns.iter().map(|it| it.get(&node).copied().unwrap_or(0))),
                self.tree[node].parent,
            );
            if costs_ns
                .iter()
                .zip(&least_ns)
                .any(|(&ns, &least_ns)| ns > 0 && ns as f64 >= least_ns)
            {
                all.push((self.tree.path(node), costs_ns));
            } else {
                left_ns
                    .iter_mut()
                    .zip(costs_ns)
                    .for_each(|(left_ns, ns)| accumulate(left_ns.entry(parent).or_default(), ns));
            }
        }
        all
    }
}
