//! The critical path: the chain of work that the end of the run had to wait for.
//!
//! Each thread carries the chain that leads to its present moment. When it has waited, it takes
//! over the chain of the thread that it waited for. Links that hold no moment of the grid are
//! dropped, so a chain is never longer than the grid.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::timeline::{Counts, Grid, Timeline};
use crate::mpi::Stretch;
use crate::mpi::job::Job;

/// The path has been on `thread` since `from_ns`.
pub(super) struct Link {
    thread: usize,
    from_ns: u64,
    before: Option<Chain>,
}

pub(super) type Chain = Rc<Link>;

/// Dropping link by link, since a recursion would overflow the stack.
impl Drop for Link {
    fn drop(&mut self) {
        while let Some(mut link) = self.before.take().and_then(Rc::into_inner) {
            self.before = link.before.take();
        }
    }
}

/// A thread that started later takes up from the first one of its process.
pub(super) fn first_chain(job: &Job, thread: usize) -> Chain {
    let (member, own) = job.threads[thread];
    let first = job.members[member].threads.start;
    let from_ns = job.process_of(thread).clock.time_ns(own.start_ticks);
    Rc::new(Link { thread, from_ns, before: (first != thread).then(|| first_chain(job, first)) })
}

/// The chain of `thread` after a wait that the owner of `cause` ended at `time_ns`.
pub(super) fn hand_over(cause: &Chain, thread: usize, time_ns: u64, grid: Grid) -> Chain {
    let is_unseen = grid.moments(cause.from_ns..time_ns).is_empty();
    Rc::new(Link {
        thread,
        from_ns: time_ns,
        before: if is_unseen { cause.before.clone() } else { Some(cause.clone()) },
    })
}

/// What happened within `window_ns` on the chain that ends at `end_ns`.
pub(super) fn stretches(
    job: &Job,
    (chain, mut end_ns): (&Chain, u64),
    (timelines, grid): (&[Timeline], Grid),
    window_ns: &Range<u64>,
    is_selected: &[bool],
) -> Vec<Stretch> {
    let mut counts = BTreeMap::<usize, Counts>::new();
    for link in std::iter::successors(Some(chain), |link| link.before.as_ref()) {
        if is_selected[link.thread] {
            let moments =
                grid.moments(link.from_ns.max(window_ns.start)..end_ns.min(window_ns.end));
            timelines[link.thread].count(moments, counts.entry(link.thread).or_default());
        }
        end_ns = end_ns.min(link.from_ns);
    }
    let mut all = Vec::new();
    for (index, counts) in counts {
        let (rank, thread) = job.name_of(index);
        let stretch = |(node, count)| Stretch {
            rank,
            thread,
            path: timelines[index].tree.path(node),
            total_ns: count * grid.0,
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
