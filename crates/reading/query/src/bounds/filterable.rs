//! The functions to filter next time.

use skewline_model::Measures;
use skewline_store::FunctionId;

use super::outgrown;
use super::timeline_end::timeline_end_ns;
use crate::profile::Profile;

/// The functions that a filter can exclude, each with whether that is worth it; most calls first.
/// It is only for one that is known to be short over all its calls. The profile is of the whole run.
pub fn filterable(profile: &Profile) -> Vec<(FunctionId, bool)> {
    let (functions, settings) = (&profile.run.functions, profile.run.settings);
    let mut rows = Vec::from_iter(outgrown::by_recorded_function(&profile.tree));
    rows.retain(|&(id, _)| {
        let function = &functions[id];
        function.module.is_some() && !function.is_annotation() && !function.is_wrapped
    });
    rows.sort_by_key(|&(id, own)| (std::cmp::Reverse(own.calls), &functions[id], id));
    let has_all_samples = profile.is_sampled() && timeline_end_ns(profile.run).is_none();
    let lives_ns = profile.threads.iter().fold(0u64, |sum, (process, thread, _)| {
        let start_ns = process.clock.time_ns(thread.start_ticks);
        sum.saturating_add(process.end_ns_of(thread).saturating_sub(start_ns))
    });
    // A counted call that sleeps has no samples, and its time could be in any caller's.
    let sum =
        |ns: fn(&Measures) -> u64| rows.iter().map(|(_, own)| ns(own)).fold(0, u64::saturating_add);
    let off_cpu_ns = sum(|own| own.timed_ns).saturating_sub(sum(|own| own.cpu_ns));
    let is_short = |own: Measures| {
        let is_under =
            |ns: u64, calls: u64| calls == 0 || ns < calls.saturating_mul(settings.hot_ns);
        // Without samples, calls that were not timed may have taken all the time there was.
        let all_ns = if has_all_samples { own.cpu_ns.saturating_add(off_cpu_ns) } else { lives_ns };
        is_under(own.timed_ns, own.calls.saturating_sub(own.untimed_calls))
            && (own.untimed_calls == 0 || is_under(all_ns, own.calls))
    };
    let is_worth_it = |id, own: Measures| {
        own.calls >= settings.hot_calls && is_short(own) && !profile.counted.outgrown.contains(&id)
    };
    rows.into_iter().map(|(id, own)| (id, is_worth_it(id, own))).collect()
}
