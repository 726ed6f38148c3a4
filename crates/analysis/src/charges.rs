//! Who a summary holds responsible for the time on a path.

use skewline_store::{Function, FunctionId, Functions};

use crate::{NodeId, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Activity {
    Compute,
    /// In the kernel, for the function that is charged.
    Kernel,
    /// Anywhere below the MPI call that is charged, since its insides are not the user's to mend.
    Mpi,
    /// Measuring, sleeping, and time without a stack.
    Other,
}

/// The frame of the call itself is gone where the library's function ended in a jump.
fn is_mpi(function: &Function) -> bool {
    let is_library = function.module.as_ref().is_some_and(|module| module.starts_with("libmpi"));
    (function.is_mpi() || is_library) && !function.name.starts_with("MPI_Wti")
}

/// Each node with its activity, and the node that is charged for its own time.
pub(crate) fn charges<'a>(
    tree: &'a Tree,
    functions: &'a Functions,
) -> impl Iterator<Item = (NodeId, Activity, NodeId)> + 'a {
    let mut mpi_calls = vec![None];
    tree.ids().map(move |id| {
        let (parent, function) = (tree[id].parent, tree[id].function);
        let mpi_call =
            mpi_calls[parent.index()].or_else(|| is_mpi(&functions[function]).then_some(id));
        mpi_calls.push(mpi_call);
        match (function, mpi_call) {
            (FunctionId::RUNTIME | FunctionId::NOT_SAMPLED | FunctionId::ASLEEP, _) => {
                (id, Activity::Other, id)
            }
            (FunctionId::PAUSED, _) => (id, Activity::Other, id),
            (_, Some(call)) => (id, Activity::Mpi, call),
            (FunctionId::KERNEL, None) if parent != NodeId::ROOT => (id, Activity::Kernel, parent),
            _ => (id, Activity::Compute, id),
        }
    })
}
