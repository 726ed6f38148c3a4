//! What samples say about a thread's time outside its recorded calls.

use rustc_hash::FxHashSet;
use skewline_model::NodeId;
use skewline_store::FunctionId;

use crate::view::View;

/// A thread that spins in a call for an hour must not make a reader look that far ahead.
const MOST_SKIPPED: usize = 64;

/// It speaks for the time since the one before.
#[derive(Clone, Copy)]
pub struct Fill {
    pub until_ns: u64,
    /// `None` if no sample is near.
    pub path: Option<u32>,
    /// Time outside calls beyond this was spent asleep.
    pub awake_ns: u64,
    /// Samples come unevenly, so it takes over up to this much that earlier ones have left.
    pub slack_ns: u64,
}

impl Fill {
    pub const LAST: Fill = Fill { until_ns: u64::MAX, path: None, awake_ns: u64::MAX, slack_ns: 0 };
}

/// From shortly before `from_ns` on. Samples within recorded calls say nothing about the time
/// between those, except that the thread was awake.
pub fn fills<'a>(view: &'a View, row: usize, from_ns: u64) -> impl Iterator<Item = Fill> + 'a {
    let process = view.threads[row].process;
    let calls = process.call_regions().filter(|&region| process.is_call(region));
    let recorded: FxHashSet<FunctionId> = calls.map(|region| process.function_of(region)).collect();
    let leaves = view.index.threads[row].samples.get().map_or(&[][..], |layer| layer.leaves());
    let first = leaves.partition_point(|leaf| leaf.end_ns < from_ns).saturating_sub(1);
    let mut samples = leaves[first..].iter().flat_map(move |leaf| {
        let (items, paths) = (view.index.store.items(leaf), view.paths());
        let is_outside = |key: u32| {
            let is_recorded =
                |(_, call): (_, NodeId)| recorded.contains(&paths.tree[call].function);
            paths.node(key).is_some_and(|node| !paths.charges[node].call.is_some_and(is_recorded))
        };
        Vec::from_iter(items.into_iter().map(|item| (is_outside(item.key), item)))
    });
    std::iter::from_fn(move || {
        let mut fill: Option<Fill> = None;
        for (is_outside, sample) in samples.by_ref().take(MOST_SKIPPED) {
            // Interrupts and timers' slack make a busy thread's period a little longer than its weight.
            let awake_ns =
                ((1.1 * sample.amount) as u64).saturating_add(fill.map_or(0, |fill| fill.awake_ns));
            let path = is_outside.then_some(sample.key);
            fill = Some(Fill {
                until_ns: sample.start_ns,
                path,
                awake_ns,
                slack_ns: (3.0 * sample.amount) as u64,
            });
            if is_outside {
                break;
            }
        }
        fill
    })
}
