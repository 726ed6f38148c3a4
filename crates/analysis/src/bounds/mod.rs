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
    rows.retain(|row| {
        let function = &functions[row.function];
        row.own.calls > 0
            && function.module.is_some()
            && !function.is_annotation()
            && !functions.is_wrapped(row.function)
    });
    rows.sort_by_key(|row| std::cmp::Reverse(row.own.calls));
    // Calls that were never timed cannot have taken longer than this.
    let most_ns = profile.run.duration_ns.saturating_mul(profile.threads.len() as u64);
    let is_hot = |&FlatRow { function, own, .. }: &FlatRow| {
        let (calls, time_ns) = match own.calls.saturating_sub(own.untimed_calls) {
            0 => (own.calls, most_ns),
            timed_calls => (timed_calls, own.timed_ns),
        };
        profile.counted.hot.contains(&function)
            || own.calls >= settings.hot_calls && time_ns < calls.saturating_mul(settings.hot_ns)
    };
    rows.iter().map(|row| (row.function, is_hot(row))).collect()
}
