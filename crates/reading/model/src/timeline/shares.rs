//! Giving each sample the same number of moments, where calls cut a thread's time into short gaps.
//!
//! A moment takes the path of the nearest sample in its gap. That alone would favour the work in the
//! middle of a gap, whose samples are more often the only ones there.

use crate::tree::NodeId;

/// Older samples' moments are given up, so that a path stays near its own time.
const MOST_KEPT: usize = 8;

/// What the samples in the gaps between two calls have left over for other such gaps.
#[derive(Default)]
pub(super) struct Shares {
    /// The latest last, each with its moments.
    left: Vec<(NodeId, u64)>,
    latest: Option<NodeId>,
}

impl Shares {
    pub fn add(&mut self, node: NodeId, moments: u64) {
        self.latest = Some(node);
        self.left.extend((moments > 0).then_some((node, moments)));
        self.left.drain(..self.left.len().saturating_sub(MOST_KEPT));
    }

    /// One moment's path.
    pub fn take(&mut self) -> Option<NodeId> {
        let (node, moments) = self.left.pop()?;
        self.left.extend((moments > 1).then_some((node, moments - 1)));
        Some(node)
    }

    pub fn latest(&self) -> Option<NodeId> {
        self.latest
    }
}
