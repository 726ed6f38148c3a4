//! What follows from bounding a run's cost: calls and messages that were only counted, a timeline
//! that ends early, the overhead that is left, and the functions to filter next time.

mod counted;
mod overhead;
mod timeline_end;

use skewline_store::FunctionId;

use crate::{FlatRow, Profile, flat};
pub use counted::Counted;
pub use overhead::Overhead;
pub use timeline_end::timeline_end_ns;
pub(crate) use timeline_end::{add_waits, report_timeline_end};

/// The functions that a filter can exclude, each with whether that is worth it; most calls first.
pub fn filterable(profile: &Profile) -> Vec<(FunctionId, bool)> {
    let (functions, settings) = (&profile.run.functions, profile.run.settings);
    let mut rows = flat(&profile.tree, profile.run);
    let wrapped: rustc_hash::FxHashSet<FunctionId> = (profile.run.processes.iter())
        .flat_map(|process| process.call_regions().map(|region| process.function_of(region)))
        .collect();
    rows.retain(|row| {
        let function = &functions[row.function];
        row.own.calls > 0
            && function.module.is_some()
            && !function.is_annotation()
            && !wrapped.contains(&row.function)
    });
    rows.sort_by_key(|row| std::cmp::Reverse(row.own.calls));
    let is_hot = |&FlatRow { function, own, .. }: &FlatRow| {
        let timed_calls = own.calls.saturating_sub(own.untimed_calls);
        profile.counted.hot.contains(&function)
            || own.calls >= settings.hot_calls
                && own.timed_ns < timed_calls.saturating_mul(settings.hot_ns)
    };
    rows.iter().map(|row| (row.function, is_hot(row))).collect()
}
