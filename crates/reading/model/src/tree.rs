//! The calling-context tree: call paths, with what was measured on each.

use std::collections::VecDeque;
use std::ops::AddAssign;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_store::{FunctionId, Functions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

/// Outermost first.
pub type Path = Vec<FunctionId>;

impl NodeId {
    /// The empty path.
    pub const ROOT: NodeId = NodeId(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measures {
    /// Whether enter and exit events were seen; if not, `calls` and `timed_ns` mean nothing.
    pub is_timed: bool,
    pub calls: u64,
    /// Those of `calls` that were only counted.
    pub untimed_calls: u64,
    pub timed_ns: u64,
    pub samples: u64,
    pub cpu_ns: u64,
}

impl Measures {
    /// Whether `timed_ns` was measured, if only for some of the calls.
    pub fn has_times(self) -> bool {
        self.is_timed
            && (self.untimed_calls == 0 || self.untimed_calls < self.calls || self.timed_ns > 0)
    }
}

impl AddAssign for Measures {
    fn add_assign(&mut self, other: Measures) {
        self.is_timed |= other.is_timed;
        self.calls = self.calls.saturating_add(other.calls);
        self.untimed_calls = self.untimed_calls.saturating_add(other.untimed_calls);
        self.timed_ns = self.timed_ns.saturating_add(other.timed_ns);
        self.samples += other.samples;
        self.cpu_ns = self.cpu_ns.saturating_add(other.cpu_ns);
    }
}

#[derive(Serialize, Deserialize)]
pub struct Node {
    pub parent: NodeId,
    pub function: FunctionId,
    /// The length of its path.
    pub depth: u32,
    /// Without callees.
    pub own: Measures,
}

/// A node always comes after its parent.
#[derive(Serialize, Deserialize)]
pub struct Tree {
    nodes: Vec<Node>,
    children: FxHashMap<(NodeId, FunctionId), NodeId>,
    /// By node and counter, without callees. Most runs have none.
    counts: FxHashMap<(NodeId, usize), i64>,
    /// The counters and the metrics that follow them, if there are metrics.
    columns: usize,
}

impl Default for Tree {
    fn default() -> Tree {
        let root = Node {
            parent: NodeId::ROOT,
            function: FunctionId::UNKNOWN,
            depth: 0,
            own: Measures::default(),
        };
        Tree {
            nodes: vec![root],
            children: FxHashMap::default(),
            counts: FxHashMap::default(),
            columns: 0,
        }
    }
}

impl std::ops::Index<NodeId> for Tree {
    type Output = Node;
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Tree {
    pub fn child(&mut self, parent: NodeId, function: FunctionId) -> NodeId {
        *self.children.entry((parent, function)).or_insert_with(|| {
            let depth = self.nodes[parent.index()].depth + 1;
            self.nodes.push(Node { parent, function, depth, own: Measures::default() });
            NodeId(self.nodes.len() as u32 - 1)
        })
    }

    pub fn descend(&mut self, from: NodeId, path: &[FunctionId]) -> NodeId {
        path.iter().fold(from, |node, &function| self.child(node, function))
    }

    pub fn find(&self, path: impl IntoIterator<Item = FunctionId>) -> Option<NodeId> {
        path.into_iter().try_fold(NodeId::ROOT, |node, it| self.children.get(&(node, it)).copied())
    }

    pub fn add(&mut self, node: NodeId, measures: Measures) {
        self.nodes[node.index()].own += measures;
    }

    pub fn count(&mut self, node: NodeId, counter: usize, change: i64) {
        let count = self.counts.entry((node, counter)).or_default();
        *count = count.saturating_add(change);
    }

    pub fn widen(&mut self, columns: usize) {
        self.columns = self.columns.max(columns);
    }

    /// What a counter has counted in a node itself.
    pub fn own_count(&self, node: NodeId, counter: usize) -> i64 {
        self.counts.get(&(node, counter)).copied().unwrap_or(0)
    }

    /// For each of so many counters, and then each metric, each node's count with its callees'.
    pub fn total_counts(&self, counters: usize) -> Vec<Vec<i64>> {
        let column = |counter| {
            let mut totals = vec![0i64; self.nodes.len()];
            for id in self.ids().rev() {
                let total = totals[id.index()].saturating_add(self.own_count(id, counter));
                let parent = self[id].parent.index();
                (totals[id.index()], totals[parent]) =
                    (total, totals[parent].saturating_add(total));
            }
            totals
        };
        (0..counters.max(self.columns)).map(column).collect()
    }

    /// Every node but the root, parents first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        self.ids_from(1)
    }

    /// With the root.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn ids_from(&self, index: usize) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (index as u32..self.nodes.len() as u32).map(NodeId)
    }

    pub fn merge(&mut self, other: &Tree) {
        let mut ours = vec![NodeId::ROOT];
        for node in &other.nodes[1..] {
            let id = self.child(ours[node.parent.index()], node.function);
            self.add(id, node.own);
            ours.push(id);
        }
        other
            .counts
            .iter()
            .for_each(|(&(node, counter), &count)| self.count(ours[node.index()], counter, count));
    }

    /// The same with ids that follow from its paths alone, whatever order they were added in.
    pub fn renumbered(self) -> Tree {
        let mut sorted: Vec<NodeId> = self.ids().collect();
        sorted.sort_unstable_by_key(|&id| (self[id].parent, self[id].function));
        let (mut tree, mut ids) = (Tree::default(), vec![NodeId::ROOT; self.nodes.len()]);
        let mut pending = VecDeque::from([NodeId::ROOT]);
        while let Some(parent) = pending.pop_front() {
            let later = &sorted[sorted.partition_point(|&id| self[id].parent < parent)..];
            for &id in later.iter().take_while(|&&id| self[id].parent == parent) {
                ids[id.index()] = tree.child(ids[parent.index()], self[id].function);
                tree.add(ids[id.index()], self[id].own);
                pending.push_back(id);
            }
        }
        let moved =
            |((node, counter), count): ((NodeId, _), _)| ((ids[node.index()], counter), count);
        Tree { counts: self.counts.into_iter().map(moved).collect(), columns: self.columns, ..tree }
    }

    pub(crate) fn common_ancestor(&self, mut first: NodeId, mut second: NodeId) -> NodeId {
        // A parent has a lower id than its children.
        while first != second {
            (first, second) = (first.min(second), self[first.max(second)].parent);
        }
        first
    }

    /// The node and then its callers, without the root.
    pub fn outwards(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let all = std::iter::successors(Some(node), |&node| Some(self[node].parent));
        all.take_while(|&node| node != NodeId::ROOT)
    }

    pub fn path(&self, node: NodeId) -> Path {
        let mut path = Vec::from_iter(self.outwards(node).map(|node| self[node].function));
        path.reverse();
        path
    }

    /// Each node's measures with those of its callees, by [`NodeId::index`].
    pub fn totals(&self) -> Vec<Measures> {
        let mut totals: Vec<_> = self.nodes.iter().map(|node| node.own).collect();
        for id in self.ids().rev() {
            let total = totals[id.index()];
            totals[self[id].parent.index()] += total;
        }
        totals
    }

    /// Every node but the root with its depth from 0, depth first, and the costliest callee first.
    pub fn in_order(&self, totals: &[Measures], functions: &Functions) -> Vec<(NodeId, usize)> {
        let mut sorted: Vec<NodeId> = self.ids().collect();
        sorted.sort_unstable_by_key(|&id| {
            let total = totals[id.index()];
            (
                self[id].parent,
                total.timed_ns.max(total.cpu_ns),
                std::cmp::Reverse(&functions[self[id].function]),
                self[id].function,
            )
        });
        let children = |parent| {
            sorted[sorted.partition_point(|&id| self[id].parent < parent)..]
                .iter()
                .take_while(move |&&id| self[id].parent == parent)
        };
        let mut pending: Vec<_> = children(NodeId::ROOT).map(|&id| (id, 0)).collect();
        let mut order = Vec::with_capacity(sorted.len());
        while let Some((id, depth)) = pending.pop() {
            order.push((id, depth));
            pending.extend(children(id).map(|&child| (child, depth + 1)));
        }
        order
    }
}
