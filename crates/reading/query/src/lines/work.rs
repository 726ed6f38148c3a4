//! The line at which a thread does more than the others.

use rustc_hash::FxHashMap;
use skewline_model::{Line, LocationId, ThreadTotals, accumulate};
use skewline_store::FunctionId;

use crate::profile::Profile;

pub(crate) struct WorkLines<'a> {
    threads: FxHashMap<LocationId, &'a ThreadTotals>,
    /// Over all threads.
    sums_ns: FxHashMap<&'a Line, u64>,
    /// How many have lines in each function.
    runners: FxHashMap<FunctionId, u64>,
}

impl<'a> WorkLines<'a> {
    pub(crate) fn new(profile: &'a Profile) -> WorkLines<'a> {
        let (threads, sums_ns, runners) = Default::default();
        let mut all = WorkLines { threads, sums_ns, runners };
        for (process, thread, totals) in &profile.threads {
            all.threads.insert(LocationId::of_thread(process, thread.number), totals);
            for (index, (line, ns)) in totals.lines.iter().enumerate() {
                accumulate(all.sums_ns.entry(line).or_default(), *ns);
                let is_new = totals.lines[..index].iter().all(|it| it.0.function != line.function);
                *all.runners.entry(line.function).or_default() += u64::from(is_new);
            }
        }
        all
    }

    /// Where a thread spends a delay of at least `delay_ns`, in the innermost function of `path` that has
    /// lines. The hottest line may be evenly spread, so it is the one where the thread is furthest above
    /// the mean. Totals do not show a delay that moves from thread to thread; then there is a line only
    /// if the others are too short to hold the delay.
    pub(crate) fn of_delay(
        &self,
        location: LocationId,
        path: &[FunctionId],
        delay_ns: u64,
    ) -> Option<&'a Line> {
        let totals = self.threads.get(&location)?;
        let function = path
            .iter()
            .rfind(|&&function| totals.lines.iter().any(|it| it.0.function == function))?;
        let own = Vec::from_iter(totals.lines.iter().filter(|it| it.0.function == *function));
        let sum = |value: &dyn Fn(&(Line, u64)) -> u64| {
            own.iter().fold(0u64, |sum, it| sum.saturating_add(value(it)))
        };
        let excess_ns = |(line, ns): &(Line, u64)| {
            ns.saturating_sub(self.sums_ns[line] / self.runners[function])
        };
        let (most, hottest) = (own.iter().max_by_key(|it| excess_ns(it))?, own.first()?);
        let error_ns = (most.1 as f64 * totals.cpu_ns as f64 / totals.samples.max(1) as f64).sqrt();
        if excess_ns(most) as f64 >= 2.0 * error_ns && sum(&excess_ns) >= delay_ns / 4 {
            return Some(&most.0);
        }
        let all_ns = sum(&|it| it.1);
        (all_ns - hottest.1 <= delay_ns / 2 || all_ns - all_ns / 5 <= delay_ns)
            .then_some(&hottest.0)
    }
}
