//! Who a summary holds responsible for the time on a path.

use serde::{Deserialize, Serialize};
use skewline_store::{Function, FunctionId, Functions, Paradigm, Role};

use crate::tree::{NodeId, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Activity {
    Compute,
    /// In the kernel, for the function that is charged.
    Kernel,
    /// Anywhere below the call of MPI or Global Arrays that is charged, since its insides are not the user's to mend.
    Mpi,
    /// Likewise below a call that locks, waits or makes a thread, and in an OpenMP runtime.
    Synchronisation,
    /// Measuring, sleeping, and time without a stack.
    Other,
}

/// `None` unless the function is charged for everything below it.
fn call_activity(id: FunctionId, function: &Function) -> Option<Activity> {
    match (function.paradigm, function.role) {
        (_, Role::Query) => None,
        // The frame of the call itself is gone where the library's function ended in a jump.
        (Paradigm::Mpi | Paradigm::GlobalArrays, _) => Some(Activity::Mpi),
        _ if function.is_synchronisation() || id == FunctionId::OPENMP => {
            Some(Activity::Synchronisation)
        }
        _ if !function.is_cuda_call() => None,
        (_, Role::Flush) => Some(Activity::Other),
        (_, Role::Synchronisation) => Some(Activity::Synchronisation),
        _ => Some(Activity::Compute),
    }
}

/// What a node's own time counts as, and for which node.
#[derive(Clone, Copy)]
pub struct Charge {
    pub activity: Activity,
    pub node: NodeId,
    /// The outermost call of MPI or the like on its path, whose insides are not the user's.
    pub call: Option<(Activity, NodeId)>,
}

/// One for each node of a tree.
#[derive(Default)]
pub struct Charges(Vec<Charge>);

impl Charges {
    pub fn of(tree: &Tree, functions: &Functions) -> Charges {
        let mut charges = Charges::default();
        charges.update(tree, functions);
        charges
    }

    /// Takes in the nodes that the tree has gained.
    pub fn update(&mut self, tree: &Tree, functions: &Functions) {
        if self.0.is_empty() {
            self.0.push(Charge { activity: Activity::Other, node: NodeId::ROOT, call: None });
        }
        for id in tree.ids_from(self.0.len()) {
            let (parent, function) = (tree[id].parent, tree[id].function);
            let own = || Some((call_activity(function, &functions[function])?, id));
            let call = self[parent].call.or_else(own);
            let (activity, node) = match (function, call) {
                (FunctionId::RUNTIME | FunctionId::NOT_SAMPLED | FunctionId::ASLEEP, _)
                | (FunctionId::RUNNABLE, _)
                | (FunctionId::PAUSED | FunctionId::START_AND_EXIT | FunctionId::UNMEASURED, _) => {
                    (Activity::Other, id)
                }
                (_, Some(call)) => call,
                // A pool's loop also calls the work, so only its own time is spinning.
                _ if functions[function].role == Role::Spin => (Activity::Synchronisation, id),
                (FunctionId::KERNEL, None)
                    if functions[tree[parent].function].role == Role::Spin =>
                {
                    (Activity::Synchronisation, parent)
                }
                (FunctionId::KERNEL, None) if parent != NodeId::ROOT => (Activity::Kernel, parent),
                _ => (Activity::Compute, id),
            };
            self.0.push(Charge { activity, node, call });
        }
    }
}

impl std::ops::Index<NodeId> for Charges {
    type Output = Charge;

    fn index(&self, id: NodeId) -> &Charge {
        &self.0[id.index()]
    }
}
