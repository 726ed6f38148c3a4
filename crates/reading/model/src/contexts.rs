//! A cursor's stack that adds up time and calls by calling context, and knows each one's path.

use rustc_hash::FxHashMap;
use skewline_format::payload::{Decoder, EXIT, WORD_BYTES};
use skewline_store::{Functions, Process};

use crate::cursor::Stack;
use crate::stacks::place;
use crate::tree::{NodeId, Tree};

/// What a context has had, without its callees.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    pub ticks: u64,
    pub calls: u64,
}

/// In the process's own ids, and laid out for the inner loop.
#[derive(Clone, Copy, Default)]
struct Node {
    spent: Spent,
    parent: u32,
    region: u32,
    /// The latest callee's region and node, which spare most enters a hash lookup.
    last_region: u32,
    last_child: u32,
    is_touched: bool,
}

/// Contexts are numbered from 0, which has no open call.
pub struct Contexts {
    nodes: Vec<Node>,
    children: FxHashMap<(u32, u32), u32>,
    /// Those that may have something spent.
    touched: Vec<u32>,
    /// By context, as far as they have been needed.
    paths: Vec<Option<NodeId>>,
    pub current: u32,
    /// The ticks up to which time has been spent.
    pub now: u64,
    /// Enters and exits.
    pub events: u64,
    /// The quick way pauses once there are so many.
    pub most_events: u64,
}

impl Default for Contexts {
    fn default() -> Contexts {
        let (nodes, paths) = (vec![Node::default()], vec![Some(NodeId::ROOT)]);
        let (children, touched) = Default::default();
        Contexts {
            nodes,
            children,
            touched,
            paths,
            current: 0,
            now: 0,
            events: 0,
            most_events: u64::MAX,
        }
    }
}

impl Contexts {
    #[inline(always)]
    pub fn child(&mut self, parent: u32, region: u32) -> u32 {
        let node = &self.nodes[parent as usize];
        if node.last_region == region {
            return node.last_child;
        }
        let known = self.children.get(&(parent, region)).copied();
        let child = known.unwrap_or_else(|| self.add_child(parent, region));
        let node = &mut self.nodes[parent as usize];
        (node.last_region, node.last_child) = (region, child);
        child
    }

    #[cold]
    fn add_child(&mut self, parent: u32, region: u32) -> u32 {
        let child = self.nodes.len() as u32;
        self.nodes.push(Node { parent, region, ..Node::default() });
        self.children.insert((parent, region), child);
        child
    }

    #[inline(always)]
    pub fn spent(&mut self, context: u32) -> &mut Spent {
        let node = &mut self.nodes[context as usize];
        if !node.is_touched {
            std::hint::cold_path();
            node.is_touched = true;
            self.touched.push(context);
        }
        &mut node.spent
    }

    /// Takes out what one of the contexts has had since it was last taken.
    pub fn take(&mut self) -> Option<(u32, Spent)> {
        let context = self.touched.pop()?;
        let node = &mut self.nodes[context as usize];
        node.is_touched = false;
        Some((context, std::mem::take(&mut node.spent)))
    }

    pub fn touched(&self) -> usize {
        self.touched.len()
    }

    pub fn parent(&self, context: u32) -> u32 {
        self.nodes[context as usize].parent
    }

    pub fn region(&self, context: u32) -> u32 {
        self.nodes[context as usize].region
    }

    /// After this, paths may be asked for in another tree.
    pub fn forget_paths(&mut self) {
        self.paths.truncate(1);
    }

    pub fn known_path(&self, context: u32) -> Option<NodeId> {
        *self.paths.get(context as usize)?
    }

    /// It must be the same tree each time. Calls below `max_depth` count for their caller there.
    pub fn path(
        &mut self,
        context: u32,
        (tree, max_depth): (&mut Tree, u32),
        names: (&Process, &Functions),
    ) -> NodeId {
        self.paths.resize(self.nodes.len(), None);
        let (mut outer, mut unknown) = (context, Vec::new());
        let mut path = loop {
            match self.paths[outer as usize] {
                Some(path) => break path,
                None => unknown.push(outer),
            }
            outer = self.parent(outer);
        };
        for inner in unknown.into_iter().rev() {
            if tree[path].depth < max_depth {
                path = place(tree, names, (path, self.region(outer)), self.region(inner));
            }
            (self.paths[inner as usize], outer) = (Some(path), inner);
        }
        path
    }
}

impl Stack for Contexts {
    fn regions(&self) -> Vec<u32> {
        let outwards =
            std::iter::successors(Some(self.current), |&context| Some(self.parent(context)));
        let mut regions =
            Vec::from_iter(outwards.take_while(|&it| it != 0).map(|it| self.region(it)));
        regions.reverse();
        regions
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.events >= self.most_events
    }

    #[inline]
    fn pass_to(&mut self, ticks: u64) {
        let step = ticks.saturating_sub(self.now);
        let spent = self.spent(self.current);
        spent.ticks = spent.ticks.wrapping_add(step);
        self.now += step;
    }

    #[inline]
    fn enter(&mut self, region: u32, is_resumed: bool) {
        self.current = self.child(self.current, region);
        self.spent(self.current).calls += u64::from(!is_resumed);
        self.events += u64::from(!is_resumed);
    }

    #[inline]
    fn exit(&mut self) -> Option<u32> {
        let Node { parent, region, .. } = self.nodes[self.current as usize];
        self.events += 1;
        (std::mem::replace(&mut self.current, parent) != 0).then_some(region)
    }

    #[inline]
    fn follow(&mut self, words: &mut Decoder, ticks: u64, until: u64) -> u64 {
        // Part of the next step has been spent already, so that one goes the slow way.
        if self.now != ticks {
            return ticks;
        }
        let (mut current, mut left) = (self.current, until - ticks);
        // Loaded one exit ahead, so that a run of short calls does not wait on each lookup in turn.
        let mut caller = self.parent(current);
        // A copy stays in registers.
        let mut rest = words.first(self.most_events.saturating_sub(self.events));
        let length = rest.remaining_bytes();
        rest.words(|region, step| {
            if step >= left {
                return false;
            }
            left -= step;
            let spent = self.spent(current);
            spent.ticks = spent.ticks.wrapping_add(step);
            if region == EXIT {
                (current, caller) = (caller, self.parent(caller));
            } else {
                (caller, current) = (current, self.child(current, region));
                self.nodes[current as usize].spent.calls += 1;
            }
            true
        });
        let events = ((length - rest.remaining_bytes()) / WORD_BYTES) as u64;
        words.skip_words(events);
        self.spent(current);
        (self.current, self.now, self.events) = (current, until - left, self.events + events);
        self.now
    }
}
