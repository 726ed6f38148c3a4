//! Call paths that are numbered as they turn up.

use skewline_store::{FunctionId, Functions, Process};

use crate::charges::{Activity, call_activity};
use crate::stacks::place;
use crate::{NodeId, Tree};

#[derive(Clone, Copy)]
pub struct Path {
    pub parent: u32,
    pub function: FunctionId,
    /// The number of its functions.
    pub depth: u32,
    pub activity: Activity,
    /// The function that a summary holds responsible for the time on this path.
    pub charged: FunctionId,
    /// Whether it leads into a call of MPI or the like, whose insides are not the user's.
    pub is_in_call: bool,
}

/// Number 0 is the empty path, and a path's number is greater than its parent's.
pub struct Paths {
    tree: Tree,
    nodes: Vec<NodeId>,
    paths: Vec<Path>,
}

impl Default for Paths {
    fn default() -> Paths {
        let (function, activity) = (FunctionId::UNKNOWN, Activity::Other);
        let root =
            Path { parent: 0, function, depth: 0, activity, charged: function, is_in_call: false };
        Paths { tree: Tree::default(), nodes: vec![NodeId::ROOT], paths: vec![root] }
    }
}

impl Paths {
    pub fn all(&self) -> &[Path] {
        &self.paths
    }

    pub fn descend(&mut self, functions: &Functions, from: u32, path: &[FunctionId]) -> u32 {
        let node = self.tree.descend(self.nodes[from as usize], path);
        self.number(functions, node)
    }

    /// The path of a region that is entered inside another, which is given with its own path.
    pub fn enter(
        &mut self,
        (process, functions): (&Process, &Functions),
        (from, outer): (u32, u32),
        region: u32,
    ) -> u32 {
        let parent = (self.nodes[from as usize], outer);
        let node = place(&mut self.tree, (process, functions), parent, region);
        self.number(functions, node)
    }

    fn number(&mut self, functions: &Functions, node: NodeId) -> u32 {
        for id in self.tree.ids_from(self.nodes.len()) {
            let (parent, function) = (self.tree[id].parent.index(), self.tree[id].function);
            let outer = self.paths[parent];
            let call = match outer.is_in_call {
                true => Some((outer.activity, outer.charged)),
                false => call_activity(functions, function).map(|activity| (activity, function)),
            };
            let (activity, charged) = call.unwrap_or(match function {
                FunctionId::KERNEL if parent != 0 => (Activity::Kernel, outer.function),
                _ if function.is_stand_in() => (Activity::Other, function),
                _ => (Activity::Compute, function),
            });
            let (parent, depth, is_in_call) = (parent as u32, outer.depth + 1, call.is_some());
            self.paths.push(Path { parent, function, depth, activity, charged, is_in_call });
            self.nodes.push(id);
        }
        node.index() as u32
    }
}
