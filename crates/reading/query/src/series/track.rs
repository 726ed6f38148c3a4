//! The values of one counter in one thread, which may be added in any order.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use skewline_format::annotation::series_flags::{
    ACCUMULATED, INTERVAL, MODE, POINT, SINCE_LAST, UNTIL_NEXT,
};

use skewline_store::{Process, Run};

use skewline_model::{Number, Selection};

const STEPS: usize = 24;

/// A value for each equal step of the selected time in which the counter has one.
pub type Course = [Option<f64>; STEPS];

/// The selected time.
#[derive(Clone)]
pub(crate) struct Axis {
    pub window_ns: Range<u64>,
    /// The end of the window or of the run.
    pub end_ns: u64,
}

impl Axis {
    pub fn new(run: &Run, selection: &Selection) -> Axis {
        let window_ns = selection.window_ns();
        Axis { end_ns: window_ns.end.min(run.duration_ns), window_ns }
    }

    /// Those that a span of a process's time touches.
    pub fn steps(&self, process: &Process, ticks: Range<u64>) -> Range<usize> {
        let step = |ticks| self.step(process.clock.time_ns(ticks));
        step(ticks.start)..step(ticks.end) + 1
    }

    fn step(&self, time_ns: u64) -> usize {
        let since = |time_ns: u64| u128::from(time_ns.saturating_sub(self.window_ns.start));
        (since(time_ns) * STEPS as u128 / since(self.end_ns).max(1)).min(STEPS as u128 - 1) as usize
    }
}

/// A time in nanoseconds and a value.
type Reading = (u64, Number);

fn later(known: Option<Reading>, new: Reading) -> Option<Reading> {
    known.filter(|known| known.0 > new.0).or(Some(new))
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub count: u64,
    /// Of the values that are numbers.
    pub bounds: Option<[Number; 2]>,
    pub last: Option<Reading>,
}

impl Totals {
    pub fn merge(&mut self, other: Totals) {
        self.count += other.count;
        self.last = other.last.map_or(self.last, |last| later(self.last, last));
        self.bounds = match (self.bounds, other.bounds) {
            (Some([min, max]), Some([low, high])) => {
                Some([if low < min { low } else { min }, if high > max { high } else { max }])
            }
            (first, second) => first.or(second),
        };
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Step {
    count: u64,
    sum: f64,
    last: Option<Reading>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Track {
    pub(super) totals: Totals,
    pub sum: Option<Number>,
    first: Option<Reading>,
    /// The last one before the selected time.
    before: Option<Reading>,
    steps: [Step; STEPS],
}

impl Track {
    pub fn add(&mut self, axis: &Axis, time_ns: u64, value: Number) {
        let reading = (time_ns, value);
        if time_ns < axis.window_ns.start {
            self.before = later(self.before, reading);
        }
        if !axis.window_ns.contains(&time_ns) {
            return;
        }
        let bounds = (!value.real().is_nan()).then_some([value; 2]);
        self.totals.merge(Totals { count: 1, bounds, last: Some(reading) });
        self.sum = Some(self.sum.map_or(value, |sum| sum.plus(value)));
        if value.real().is_finite() {
            self.first = self.first.filter(|first| first.0 <= time_ns).or(Some(reading));
            let step = &mut self.steps[axis.step(time_ns)];
            *step = Step {
                count: step.count + 1,
                sum: step.sum + value.real(),
                last: later(step.last, reading),
            };
        }
    }

    /// What an accumulated counter has counted in the selected time.
    pub fn total(&self, flags: u32) -> Option<Number> {
        match (flags & MODE, flags & INTERVAL) {
            (ACCUMULATED, SINCE_LAST | UNTIL_NEXT) => self.sum,
            (ACCUMULATED, _) => {
                let (_, last) = self.totals.last?;
                Some(self.before.map_or(last, |(_, before)| last.minus(before)))
            }
            _ => None,
        }
    }

    /// The mean in each step or, for an accumulated counter, the growth. A value also speaks for the
    /// steps without one in its interval, within the thread's `life`.
    pub fn course(&self, flags: u32, life: Range<usize>) -> Course {
        let (is_accumulated, interval) = (flags & MODE == ACCUMULATED, flags & INTERVAL);
        let filled: Vec<usize> = (0..STEPS).filter(|&index| self.steps[index].count > 0).collect();
        let real = |reading: Option<Reading>| reading.map(|(_, value)| value.real());
        // A meter's first reading holds all that it counted before the run.
        let mut level = real(self.before.or(self.first.filter(|_| self.totals.count > 1)));
        let mut course = [None; STEPS];
        if !is_accumulated && interval == UNTIL_NEXT && self.before.is_some() {
            course[..life.end].fill(level);
        }
        for (place, &index) in filled.iter().enumerate() {
            let step = self.steps[index];
            let covered = match interval {
                UNTIL_NEXT => {
                    index..filled.get(place + 1).map_or(life.end.max(index + 1), |&next| next)
                }
                POINT if !is_accumulated => index..index + 1,
                _ => {
                    filled[..place].last().map_or(life.start.min(index), |last| last + 1)..index + 1
                }
            };
            let value = match interval {
                _ if !is_accumulated => step.sum / step.count as f64,
                SINCE_LAST | UNTIL_NEXT => step.sum / covered.len() as f64,
                _ => {
                    let before = std::mem::replace(&mut level, real(step.last)).unwrap_or(0.0);
                    (level.unwrap_or(before) - before) / covered.len() as f64
                }
            };
            course[covered].fill(Some(value));
        }
        course
    }
}

/// Several threads' courses as one: the sum if they are accumulated, or else the mean.
#[derive(Default)]
pub(crate) struct Courses([(f64, u32); STEPS]);

impl Courses {
    pub fn add(&mut self, course: Course) {
        for ((sum, count), value) in self.0.iter_mut().zip(course) {
            (*sum, *count) = (*sum + value.unwrap_or(0.0), *count + u32::from(value.is_some()));
        }
    }

    pub fn summed(&self) -> Course {
        self.merged(ACCUMULATED)
    }

    pub fn merged(&self, flags: u32) -> Course {
        let divisor = |count| if flags & MODE == ACCUMULATED { 1.0 } else { f64::from(count) };
        self.0.map(|(sum, count)| (count > 0).then(|| sum / divisor(count)))
    }
}

#[cfg(test)]
mod tests {
    use skewline_format::annotation::series_flags::FROM_START;

    use super::*;

    /// One step is 10 ns, and the values come in reverse order.
    fn track(since_ns: u64, values: &[(u64, i128)]) -> Track {
        let axis = Axis { window_ns: since_ns..u64::MAX, end_ns: since_ns + 10 * STEPS as u64 };
        let mut track = Track::default();
        values.iter().rev().for_each(|&(ns, value)| track.add(&axis, ns, Number::Whole(value)));
        track
    }

    fn drawn(track: &Track, flags: u32) -> Vec<i32> {
        track.course(flags, 0..6)[..7].iter().map(|value| value.unwrap_or(-1.0) as i32).collect()
    }

    #[test]
    fn a_value_covers_its_interval() {
        let track = track(0, &[(15, 100), (45, 160)]);
        assert_eq!(drawn(&track, POINT), [-1, 100, -1, -1, 160, -1, -1]);
        assert_eq!(drawn(&track, SINCE_LAST), [100, 100, 160, 160, 160, -1, -1]);
        assert_eq!(drawn(&track, UNTIL_NEXT), [-1, 100, 100, 100, 160, 160, -1]);
        assert_eq!(drawn(&track, ACCUMULATED | FROM_START), [0, 0, 20, 20, 20, -1, -1]);
        assert_eq!(drawn(&track, ACCUMULATED | SINCE_LAST), [50, 50, 53, 53, 53, -1, -1]);
        assert_eq!(drawn(&track, ACCUMULATED | UNTIL_NEXT), [-1, 33, 33, 33, 80, 80, -1]);
    }

    #[test]
    fn a_total_is_what_was_counted_in_the_selected_time() {
        let values = [(15, 100), (45, 160), (55, 170)];
        let total = |since_ns, flags| track(since_ns, &values).total(flags);
        assert_eq!(total(0, ACCUMULATED | FROM_START), Some(Number::Whole(170)));
        assert_eq!(total(20, ACCUMULATED | FROM_START), Some(Number::Whole(70)));
        assert_eq!(total(20, ACCUMULATED | SINCE_LAST), Some(Number::Whole(330)));
        assert_eq!(total(0, SINCE_LAST), None);
    }
}
