//! An estimate of the time that measuring has added, from costs that were timed where it ran.

use rustc_hash::FxHashSet;
use skewline_format::bounds::CALIBRATION_COUNT;
use skewline_model::accumulate;
use skewline_store::{Costs, FunctionId, Paradigm};
use skewline_text::units::{duration, percent, share};

use crate::profile::Profile;

const MAX_LOADING_NS: u64 = 300_000;
const WITHOUT_PYTHON: &str = "`-x python`, which leaves out Python's functions and its sleeps";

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
                    [
                        events.saturating_add(totals.events.saturating_sub(totals.untimed_events)),
                        samples.saturating_add(totals.samples),
                    ]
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
                samples_ns: (samples_ns.saturating_add(ns(costs.sample_ticks))).saturating_add(
                    samples
                        .saturating_add(costs.skipped_samples)
                        .saturating_mul(run.settings.interrupt_ns),
                ),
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

    /// A sentence, and another if it is high.
    pub fn describe(self, profile: &Profile) -> String {
        let part = match self.cpu_ns {
            0 => String::new(),
            cpu_ns => format!(" ({} of CPU time)", percent(self.total_ns().min(cpu_ns), cpu_ns)),
        };
        let mut text = format!("Measuring overhead: about {}{part}.", duration(self.total_ns()));
        if self.is_high(profile) {
            text += " That is high, and distorts the other times.";
            text.extend(self.remedy(profile).map(|it| format!(" Lower it with {it}.")));
        }
        text
    }

    fn is_high(self, profile: &Profile) -> bool {
        const HIGH: f64 = 0.05;
        const LEAST_NS: u64 = 20_000_000;
        // What is added to a loop of polls that waits delays nothing.
        let polls = profile
            .communication()
            .into_iter()
            .flat_map(|it| it.functions.values())
            .filter(|it| it.is_estimate);
        // Past the size limit their waits are not known, but a deadlock is.
        let is_stuck = !profile.causality.deadlock.is_empty();
        let harmless_ns = polls
            .map(|it| if is_stuck { it.total_ns } else { it.wait_ns } / 2)
            .fold(0, u64::saturating_add)
            .min(self.calls_ns);
        let felt_ns = self.total_ns() - harmless_ns;
        felt_ns >= LEAST_NS && share(felt_ns, self.cpu_ns) > HIGH
    }

    /// The option that would lower it the most, if one is known to.
    fn remedy(self, profile: &Profile) -> Option<String> {
        if self.samples_ns > self.calls_ns {
            return Some("a lower rate of sampling, as with `-e cpu@100Hz`".to_owned());
        }
        let runs_python = profile.run.processes.iter().any(|it| it.runs_python());
        let rows = crate::flat::flat(&profile.tree, profile.run);
        let Some(most) =
            rows.iter().filter(|row| row.own.calls > 0).max_by_key(|row| row.own.calls)
        else {
            return match is_mostly_for_mpi(profile) {
                true => Some(without("mpi")),
                false => runs_python.then(|| WITHOUT_PYTHON.to_owned()),
            };
        };
        let function = &profile.run.functions[most.function];
        let source = match function.paradigm {
            _ if runs_python
                && (most.function == FunctionId::ASLEEP
                    || function.paradigm == Paradigm::Python) =>
            {
                return Some(WITHOUT_PYTHON.to_owned());
            }
            _ if function.is_annotation() => "regions",
            _ if function.is_mpi() => "mpi",
            Paradigm::OpenMp => "openmp",
            Paradigm::Threads => "pthreads",
            Paradigm::GlobalArrays => "ga",
            Paradigm::Cuda => "cuda",
            Paradigm::OpenAcc => "openacc",
            _ if function.is_wrapped => return None,
            _ => return Some("`--filter`, with a file from `report --write-filter`".to_owned()),
        };
        Some(without(source))
    }

    pub fn total_ns(self) -> u64 {
        self.calls_ns.saturating_add(self.samples_ns)
    }
}

fn without(source: &str) -> String {
    format!("`-x {source}`, which leaves those calls to the samples")
}

/// Judges by samples alone: whether the runtime mostly works for functions that call a recorded MPI.
fn is_mostly_for_mpi(profile: &Profile) -> bool {
    let (run, tree) = (profile.run, &profile.tree);
    let nodes = || tree.ids().map(|node| &tree[node]);
    let callers = FxHashSet::from_iter(
        nodes().filter(|node| run.functions[node.function].is_mpi()).map(|node| node.parent),
    );
    let mut times_ns = [0u64; 2];
    for node in nodes().filter(|node| node.function == FunctionId::RUNTIME) {
        accumulate(&mut times_ns[usize::from(callers.contains(&node.parent))], node.own.cpu_ns);
    }
    run.processes.iter().any(|it| it.mpi.is_some()) && times_ns[1] > times_ns[0]
}
