//! Whether two times differ by more than chance.

use std::ops::AddAssign;

use skewline_store::FunctionId;

use super::change::{Change, Clock, Pair, Subject, Totals};
use crate::profile::Profile;

/// That sampling alone lists anything, in two runs that did the same.
const FALSE_ALARM_CHANCE: f64 = 0.01;
/// Two runs cannot show how steady the machine is. These shares of a row and of the run, and this
/// time, allow for that.
const OF_THE_ROW: f64 = 0.05;
const OF_THE_RUN: f64 = 0.01;
const LEAST_NS: f64 = 1e6;
/// A change of this share of the CPU time is not passed over in silence, even if sampling can explain it.
const OF_THE_RUN_IN_DOUBT: f64 = 0.05;

#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub ns: u64,
    /// Samples, calls or waits.
    pub count: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        self.ns = self.ns.saturating_add(other.ns);
        self.count = self.count.saturating_add(other.count);
    }
}

pub(super) struct Judge {
    divisors: Pair<u64>,
    /// What a sample usually stands for. `None` unless both runs are sampled.
    weights_ns: Option<Pair<f64>>,
    /// Each run's CPU time, which is exact.
    cpu_ns: Pair<u64>,
    floor_ns: f64,
}

impl Judge {
    pub fn new(profiles: Pair<&Profile>, totals: &Pair<Totals>, divisors: Pair<u64>) -> Judge {
        let weight_ns = |profile: &Profile| {
            profile.sum(|totals| totals.cpu_ns) as f64
                / profile.sum(|totals| totals.samples).max(1) as f64
        };
        let runs_ns = totals.iter().map(|run| run.elapsed_ns.max(run.cpu_ns.unwrap_or(0)));
        Judge {
            divisors,
            weights_ns: profiles
                .iter()
                .all(|run| run.is_sampled())
                .then(|| profiles.map(weight_ns)),
            cpu_ns: totals.each_ref().map(|run| run.cpu_ns.unwrap_or(0)),
            floor_ns: (OF_THE_RUN * runs_ns.max().unwrap_or(0) as f64).max(LEAST_NS),
        }
    }

    /// How many of these rows are large enough to be listed by chance.
    pub fn tries(&self, rows: impl Iterator<Item = Pair<Cost>>) -> usize {
        let is_large = |costs: &Pair<Cost>, side: usize| {
            (costs[side].ns / self.divisors[side]) as f64 > self.floor_ns
        };
        rows.filter(|costs| is_large(costs, 0) || is_large(costs, 1)).count()
    }

    /// `tries` counts the comparisons like this one.
    pub fn change(
        &self,
        subject: Subject,
        clock: Clock,
        costs: Pair<Cost>,
        tries: usize,
        path: impl FnOnce() -> Vec<FunctionId>,
    ) -> Option<Change> {
        let time_ns = self.times_ns(costs);
        let mut noise_ns = self.floor_ns.max(OF_THE_ROW * time_ns[0].max(time_ns[1]) as f64);
        if clock == Clock::Cpu {
            noise_ns = noise_ns.max(self.sampling_error_ns(costs, time_ns, tries)?);
        }
        let count = [0, 1].map(|side| costs[side].count.div_ceil(self.divisors[side]));
        (time_ns[0].abs_diff(time_ns[1]) as f64 > noise_ns).then(|| Change {
            subject,
            path: path(),
            clock,
            time_ns,
            noise_ns: noise_ns as u64,
            count: (clock == Clock::Elapsed).then_some(count),
        })
    }

    /// The sampling error, if it hides a change that would matter.
    pub fn doubt_ns(&self, costs: Pair<Cost>, tries: usize) -> Option<u64> {
        let time_ns = self.times_ns(costs);
        let (change_ns, error_ns) = (
            time_ns[0].abs_diff(time_ns[1]) as f64,
            self.sampling_error_ns(costs, time_ns, tries)?,
        );
        let [before_ns, after_ns] = self.weights_ns?;
        let least_ns = (OF_THE_RUN_IN_DOUBT * self.cpu_ns[0].max(self.cpu_ns[1]) as f64)
            .max(self.floor_ns)
            .max(OF_THE_ROW * time_ns[0].max(time_ns[1]) as f64)
            // Each end of a stretch of time gains or loses a sample.
            .max(2.0 * before_ns.max(after_ns));
        (least_ns < change_ns && change_ns <= error_ns).then_some(error_ns as u64)
    }

    pub fn times_ns(&self, costs: Pair<Cost>) -> Pair<u64> {
        [0, 1].map(|side| costs[side].ns / self.divisors[side])
    }

    /// Samples are taken as independent draws, which errs towards silence. The bound is Bernstein's,
    /// which also holds where they are few.
    fn sampling_error_ns(
        &self,
        costs: Pair<Cost>,
        time_ns: Pair<u64>,
        tries: usize,
    ) -> Option<f64> {
        let usual_ns = self.weights_ns?;
        let weights_ns = [0, 1].map(|side| {
            let Cost { ns, count } = costs[side];
            usual_ns[side].max(ns as f64 / count.max(1) as f64) / self.divisors[side] as f64
        });
        let mean_ns = (time_ns[0] as f64).midpoint(time_ns[1] as f64);
        let share = mean_ns / self.cpu_ns[0].max(self.cpu_ns[1]).max(1) as f64;
        let variance = mean_ns * (1.0 - share).max(0.0) * (weights_ns[0] + weights_ns[1]);
        // Either sign, and both by function and by path.
        let level = (4.0 * tries.max(1) as f64 / FALSE_ALARM_CHANCE).ln();
        let step_ns = level * weights_ns[0].max(weights_ns[1]) / 3.0;
        Some(step_ns + (step_ns * step_ns + 2.0 * level * variance).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FUNCTIONS: usize = 200;

    /// Two seconds at this weight, among functions whose shares fall off as 1/n.
    fn sampled(weight_ns: u64, state: &mut u64) -> Vec<Cost> {
        let mut costs = vec![Cost::default(); FUNCTIONS];
        for _ in 0..2_000_000_000 / weight_ns {
            *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let uniform = (*state >> 11) as f64 / (1u64 << 53) as f64;
            costs[(FUNCTIONS as f64).powf(uniform) as usize - 1] +=
                Cost { ns: weight_ns, count: 1 };
        }
        costs
    }

    #[test]
    fn chance_is_no_change_and_a_doubling_is() {
        let (mut state, mut alarms) = (1, 0);
        for weights_ns in [[2_000_000; 2], [500_000, 10_000_000]].repeat(100) {
            let judge = Judge {
                divisors: [1, 1],
                weights_ns: Some(weights_ns.map(|ns| ns as f64)),
                cpu_ns: [2_000_000_000; 2],
                floor_ns: 0.0,
            };
            let differs =
                |costs| judge.change(Subject::Function, Clock::Cpu, costs, FUNCTIONS, Vec::new);
            let [before, after] = weights_ns.map(|weight_ns| sampled(weight_ns, &mut state));
            alarms += before.iter().zip(&after).filter_map(|(&a, &b)| differs([a, b])).count();
            let costs = |times_ns: Pair<u64>| {
                [0, 1].map(|side| Cost {
                    ns: times_ns[side],
                    count: times_ns[side] / weights_ns[side],
                })
            };
            assert!(differs(costs([1_000_000_000, 2_000_000_000])).is_some());
        }
        assert!(alarms <= 2, "{alarms} in 200 pairs of runs");
    }
}
