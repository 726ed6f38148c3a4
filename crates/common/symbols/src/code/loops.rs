//! Finds the loops of a graph and how they nest.
//!
//! A loop is a strongly connected component. Without the edges back to its header, the components that
//! remain are its inner loops. That also serves for loops with several entries.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// It bounds the time for a tangle like an interpreter's.
const MOST_DEPTH: usize = 16;

pub(super) struct Nest {
    pub header: usize,
    /// Its own blocks that lead back to the header or out of the loop.
    pub deciding: Vec<usize>,
    outer: Option<usize>,
}

pub(super) struct Nesting {
    nests: Vec<Nest>,
    /// By block.
    innermost: Vec<Option<usize>>,
}

impl Nesting {
    pub(super) fn new(successors: &[Vec<usize>]) -> Nesting {
        let mut predecessors = vec![Vec::new(); successors.len()];
        for (block, all) in successors.iter().enumerate() {
            all.iter().for_each(|&next| predecessors[next].push(block));
        }
        let mut nesting = Nesting { nests: Vec::new(), innermost: vec![None; successors.len()] };
        let mut pending = vec![(Vec::from_iter(0..successors.len()), None::<usize>, 0)];
        while let Some((blocks, outer, depth)) = pending.pop() {
            let cut = outer.map(|outer| nesting.nests[outer].header);
            for members in components(successors, &blocks, cut).filter(|_| depth < MOST_DEPTH) {
                let is_outside = |block: &usize| members.binary_search(block).is_err();
                let is_entry = |&&it: &&usize| it == 0 || predecessors[it].iter().any(is_outside);
                let header = *members.iter().find(is_entry).unwrap_or(&members[0]);
                let decides = |&it: &usize| {
                    successors[it].iter().any(|next| *next == header || is_outside(next))
                };
                let (deciding, index) =
                    (members.iter().copied().filter(decides).collect(), nesting.nests.len());
                nesting.nests.push(Nest { header, deciding, outer });
                members.iter().for_each(|&block| nesting.innermost[block] = Some(index));
                pending.push((members, Some(index), depth + 1));
            }
        }
        for (index, nest) in nesting.nests.iter_mut().enumerate() {
            let is_own = |&block: &usize| nesting.innermost[block] == Some(index);
            if nest.deciding.iter().any(is_own) {
                nest.deciding.retain(is_own);
            }
        }
        nesting
    }

    /// Innermost first.
    pub(super) fn around(&self, block: usize) -> impl Iterator<Item = &Nest> {
        let indices = std::iter::successors(self.innermost[block], |&it| self.nests[it].outer);
        indices.map(|index| &self.nests[index])
    }
}

/// The cycles among the sorted `blocks`, without the edges into `cut`. Each is sorted too.
fn components(
    successors: &[Vec<usize>],
    blocks: &[usize],
    cut: Option<usize>,
) -> impl Iterator<Item = Vec<usize>> {
    let edges = blocks.iter().enumerate().flat_map(|(from, &block)| {
        let kept = successors[block].iter().filter(move |&&next| Some(next) != cut);
        kept.filter_map(move |next| Some((from as u32, blocks.binary_search(next).ok()? as u32)))
    });
    let graph = DiGraph::<(), ()>::from_edges(edges);
    let components = kosaraju_scc(&graph).into_iter();
    components.filter(move |it| it.len() > 1 || graph.contains_edge(it[0], it[0])).map(|nodes| {
        let mut members = Vec::from_iter(nodes.into_iter().map(|it: NodeIndex| blocks[it.index()]));
        members.sort_unstable();
        members
    })
}

#[test]
fn loops_nest_also_where_they_have_two_entries() {
    let headers = |successors: &[&[usize]]| {
        let nesting = Nesting::new(&Vec::from_iter(successors.iter().map(|it| it.to_vec())));
        let around = |block| Vec::from_iter(nesting.around(block).map(|nest| nest.header));
        Vec::from_iter((0..successors.len()).map(around))
    };
    let nested = headers(&[&[3], &[1, 2], &[3, 4], &[1], &[]]);
    assert_eq!(nested, [&[][..], &[1, 3], &[3], &[3], &[]]);
    assert_eq!(headers(&[&[1, 2], &[2], &[1, 3], &[]]), [&[][..], &[1], &[1], &[]]);
}
