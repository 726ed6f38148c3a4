//! An estimate of the time that measuring has added, from costs that were timed where it ran.

use skewline_format::bounds::CALIBRATION_COUNT;
use skewline_store::{Costs, FunctionId};

use crate::profile::Profile;

const MAX_LOADING_NS: u64 = 300_000;

/// Times are summed over threads.
#[derive(Clone, Copy, Default)]
pub struct Overhead {
    /// Starting, and recording or counting calls.
    pub calls_ns: u64,
    pub samples_ns: u64,
    /// What it is a part of; 0 if CPU time was not measured.
    pub cpu_ns: u64,
}

impl Overhead {
    /// `None` for a part of a process, or a run that does not say what its events cost.
    pub fn new(profile: &Profile) -> Option<Overhead> {
        let (run, mut overhead) = (profile.run, None::<Overhead>);
        profile.selection.has_whole_processes().then_some(())?;
        for threads in profile.threads.chunk_by(|first, second| std::ptr::eq(first.0, second.0)) {
            let process = threads[0].0;
            // Loading the runtime cannot be timed from within. It is about a third of a tiny program's start.
            let loading_ns = (process.unrecorded_cpu.start_and_exit_ns / 3).min(MAX_LOADING_NS);
            let Some(costs) = process.bounds.costs.or((loading_ns > 0).then(Costs::default)) else {
                continue;
            };
            let [events, samples] =
                threads.iter().fold([0u64; 2], |[events, samples], (.., totals)| {
                    [events.saturating_add(totals.events), samples.saturating_add(totals.samples)]
                });
            let counted = profile.counted.process_calls.get(&process.index).copied().unwrap_or(0);
            let hook_ticks = (events.saturating_mul(costs.event_ticks))
                .saturating_add(counted.saturating_mul(costs.count_ticks))
                / CALIBRATION_COUNT;
            let ns = |ticks| process.clock.duration_ns(ticks);
            let Overhead { calls_ns, samples_ns, cpu_ns } = overhead.unwrap_or_default();
            overhead = Some(Overhead {
                calls_ns: calls_ns
                    .saturating_add(loading_ns)
                    .saturating_add(ns(hook_ticks.saturating_add(costs.file_ticks))),
                samples_ns: (samples_ns.saturating_add(ns(costs.sample_ticks)))
                    .saturating_add(samples.saturating_mul(run.settings.interrupt_ns)),
                cpu_ns: cpu_ns.saturating_add(process.cpu_ns()),
            });
        }
        // Samples also see what has no calibration: wrappers, counters and filtered calls.
        let nodes = profile.tree.ids().map(|node| &profile.tree[node]);
        let sampled_ns = nodes
            .filter(|node| node.function == FunctionId::RUNTIME)
            .fold(0u64, |sum, node| sum.saturating_add(node.own.cpu_ns));
        overhead
            .map(|overhead| Overhead { calls_ns: overhead.calls_ns.max(sampled_ns), ..overhead })
    }

    pub fn total_ns(self) -> u64 {
        self.calls_ns.saturating_add(self.samples_ns)
    }
}
