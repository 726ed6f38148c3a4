//! Reducing a rank's last moments to what was still pending at its end.
//!
//! The ranks' last moments start at different times, so their operations cannot be matched in order.
//! Those that never completed can be matched with one another.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::mpi::visit::{Operation, OperationId, Step, Visit};

/// Each thread's last call that returned, moved to the start of time, and then the calls that did not.
/// The first begins all that is pending. The last step comes first, and each has its time.
pub(super) fn steps(all: impl Iterator<Item = Step>) -> Vec<(u64, Step)> {
    let (mut pending, mut last, mut stuck) =
        (BTreeMap::<OperationId, Operation>::new(), BTreeMap::new(), Vec::new());
    for step in all {
        match step {
            Step::Enter(visit) if visit.has_returned => {
                pending.extend(visit.begins.iter().copied());
                visit.ends.iter().chain(&visit.abandons).for_each(|id| _ = pending.remove(id));
                last.insert(visit.thread, (visit.region, visit.is_call));
            }
            Step::Enter(visit) => stuck.push(visit),
            Step::Exit(_) => {}
        }
    }
    let mut turns = FxHashMap::default();
    for operation in pending
        .values_mut()
        .chain(stuck.iter_mut().flat_map(|it| &mut it.begins).map(|it| &mut it.1))
    {
        if let Operation::Collective { turn: (group, series, turn), .. } = operation {
            *turn = *turns.entry((*group, *series)).and_modify(|it| *it += 1).or_insert(1);
        }
    }
    let (mut begins, mut steps) = (Vec::from_iter(pending), Vec::new());
    for (thread, (region, is_call)) in last {
        let visit = Visit {
            thread,
            region,
            is_call,
            has_returned: true,
            begins: std::mem::take(&mut begins),
            ..Visit::default()
        };
        steps.extend([(0, Step::Enter(Box::new(visit))), (0, Step::Exit(thread))]);
    }
    steps.extend(stuck.into_iter().map(|visit| (visit.enter_ns, Step::Enter(visit))));
    steps.reverse();
    steps
}
