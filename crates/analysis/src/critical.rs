//! The critical path: the chain of work that the end of the run had to wait for.
//!
//! Each thread carries the chain that leads to its present moment. When it has waited, it takes
//! over the chain of the thread that it waited for. Links that hold no moment of the grid are
//! dropped, so a chain is never longer than the grid.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use skewline_store::FunctionId;

use crate::timeline::{Counts, Grid, Timeline};

/// Time on the critical path.
pub struct Stretch {
    pub rank: Option<u32>,
    pub thread: u32,
    pub path: Vec<FunctionId>,
    pub total_ns: u64,
}

/// The path has been on `thread` since `from_ns`.
pub(crate) struct Link {
    thread: usize,
    from_ns: u64,
    before: Option<Chain>,
}

pub(crate) type Chain = Rc<Link>;

/// Dropping link by link, since a recursion would overflow the stack.
impl Drop for Link {
    fn drop(&mut self) {
        while let Some(mut link) = self.before.take().and_then(Rc::into_inner) {
            self.before = link.before.take();
        }
    }
}

/// The chain of a thread that starts at `from_ns`, after the work of `before`.
pub(crate) fn start(thread: usize, from_ns: u64, before: Option<Chain>) -> Chain {
    Rc::new(Link { thread, from_ns, before })
}

/// The chain of `thread` after a wait that the owner of `cause` ended at `time_ns`.
pub(crate) fn hand_over(cause: &Chain, thread: usize, time_ns: u64, grid: Grid) -> Chain {
    let is_unseen = grid.moments(cause.from_ns..time_ns).is_empty();
    Rc::new(Link {
        thread,
        from_ns: time_ns,
        before: if is_unseen { cause.before.clone() } else { Some(cause.clone()) },
    })
}

/// Each thread that the chain which ends at `end_ns` is on, and when, in the order of time.
pub(crate) fn spans(chain: &Chain, mut end_ns: u64) -> Vec<(usize, Range<u64>)> {
    let mut spans = Vec::new();
    for link in std::iter::successors(Some(chain), |link| link.before.as_ref()) {
        if link.from_ns < end_ns {
            spans.push((link.thread, link.from_ns..end_ns));
            end_ns = link.from_ns;
        }
    }
    spans.reverse();
    spans
}

/// What happened within `window_ns` on the chain that ends at `end_ns`. `track` gives a thread's
/// rank, number and timeline.
pub(crate) fn stretches<'a>(
    (chain, mut end_ns): (&Chain, u64),
    track: impl Fn(usize) -> (Option<u32>, u32, &'a Timeline),
    window_ns: &Range<u64>,
    is_selected: &[bool],
) -> Vec<Stretch> {
    let mut counts = BTreeMap::<usize, Counts>::new();
    for link in std::iter::successors(Some(chain), |link| link.before.as_ref()) {
        if is_selected[link.thread] {
            let span_ns = link.from_ns.max(window_ns.start)..end_ns.min(window_ns.end);
            track(link.thread).2.count(span_ns, counts.entry(link.thread).or_default());
        }
        end_ns = end_ns.min(link.from_ns);
    }
    let mut all = Vec::new();
    for (index, counts) in counts {
        let (rank, thread, timeline) = track(index);
        let stretch = |(node, count)| Stretch {
            rank,
            thread,
            path: timeline.tree.path(node),
            total_ns: count * timeline.grid.0,
        };
        all.extend(counts.into_iter().map(stretch));
    }
    all.sort_by(|first, second| {
        let key =
            |stretch: &Stretch| (std::cmp::Reverse(stretch.total_ns), stretch.rank, stretch.thread);
        key(first).cmp(&key(second)).then_with(|| first.path.cmp(&second.path))
    });
    all
}
