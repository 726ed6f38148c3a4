//! Comparisons of measured times, which are all that a test may try again.
//!
//! A virtual machine's host may stop a core for 50 ms. The guest charges that to the thread that was
//! running, so it spoils CPU time and samples as well as elapsed time.

use std::cell::RefCell;
use std::fmt::Display;
use std::iter::Sum;
use std::ops::{Add, Mul, Sub};
use std::panic::Location;
use std::time::Duration;

use super::{Report, Row};

/// Only a field that ends in `_ns` gives one, so a count cannot pass for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(Duration);

/// A time that a program was planned to take.
pub const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

impl Row {
    #[track_caller]
    pub fn time(&self, field: &str) -> Time {
        assert!(field.ends_with("_ns"), "{field} is no time");
        Time(Duration::from_nanos(self.number(field)))
    }
}

impl Report {
    /// The sum over the rows that are wanted. A difference, such as a loss, may be negative in some.
    pub fn time(&self, field: &str, is_wanted: impl Fn(&Row) -> bool) -> Time {
        assert!(field.ends_with("_ns"), "{field} is no time");
        let rows = self.rows.iter().filter(|row| is_wanted(row) && !row[field].is_null());
        let sum_ns: i64 = rows.map(|row| row[field].as_i64().unwrap()).sum();
        Time(Duration::from_nanos(sum_ns.max(0) as u64))
    }
}

impl From<Time> for Duration {
    fn from(time: Time) -> Duration {
        time.0
    }
}

impl Add for Time {
    type Output = Time;
    fn add(self, other: Time) -> Time {
        Time(self.0 + other.0)
    }
}

/// A stall can change the order of two moments.
impl Sub for Time {
    type Output = Time;
    fn sub(self, other: Time) -> Time {
        Time(self.0.saturating_sub(other.0))
    }
}

impl Mul<f64> for Time {
    type Output = Time;
    fn mul(self, factor: f64) -> Time {
        Time(self.0.mul_f64(factor))
    }
}

impl Sum for Time {
    fn sum<Parts: Iterator<Item = Time>>(parts: Parts) -> Time {
        parts.fold(Time::default(), Add::add)
    }
}

/// The comparisons of one attempt. Each returns whether it held, so that a test can leave out what
/// follows from a time that is off, such as the order of findings. Another attempt then checks that.
pub struct Times {
    misses: RefCell<Vec<String>>,
}

impl Times {
    #[track_caller]
    fn note(&self, holds: bool, what: impl Display, time: Time, expected: String) -> bool {
        if !holds {
            let miss = format!("{}: {what} is {:?}, not {expected}", Location::caller(), time.0);
            self.misses.borrow_mut().push(miss);
        }
        holds
    }

    /// Whether every comparison has held so far.
    pub fn agree(&self) -> bool {
        self.misses.borrow().is_empty()
    }

    #[track_caller]
    pub fn at_least(&self, what: impl Display, time: Time, least: impl Into<Duration>) -> bool {
        let least = least.into();
        self.note(time.0 >= least, what, time, format!("at least {least:?}"))
    }

    #[track_caller]
    pub fn at_most(&self, what: impl Display, time: Time, most: impl Into<Duration>) -> bool {
        let most = most.into();
        self.note(time.0 <= most, what, time, format!("at most {most:?}"))
    }

    #[track_caller]
    pub fn within(
        &self,
        what: impl Display,
        time: Time,
        truth: impl Into<Duration>,
        error: impl Into<Duration>,
    ) -> bool {
        let (truth, error) = (truth.into(), error.into());
        self.note(time.0.abs_diff(truth) <= error, what, time, format!("{truth:?} ± {error:?}"))
    }

    #[track_caller]
    pub fn within_a_tenth(
        &self,
        what: impl Display,
        time: Time,
        truth: impl Into<Duration>,
    ) -> bool {
        let truth = truth.into();
        self.within(what, time, truth, truth / 10)
    }

    /// Sampled time is within a quarter of the truth, plus two of the kernel's longest ticks.
    #[track_caller]
    pub fn about_ms(&self, row: &Row, field: &str, planned_ms: u64) -> bool {
        let (what, truth) = (format!("{field} of {row:?}"), ms(planned_ms));
        self.within(what, row.time(field), truth, truth / 4 + ms(20))
    }
}

/// Measures again if a comparison of [`Times`] did not hold. Any other failure is a panic, and ends
/// the test at once.
#[track_caller]
pub fn in_one_of_three<T>(mut attempt: impl FnMut(&Times) -> T) -> T {
    let mut misses = Vec::new();
    for _ in 0..3 {
        let times = Times { misses: RefCell::default() };
        let result = attempt(&times);
        if times.agree() {
            return result;
        }
        misses.push(times.misses.take().join("\n"));
    }
    panic!("a time was off in each of three attempts:\n\n{}", misses.join("\n\n"))
}

mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use serde_json::json;

    use super::{Row, Times, in_one_of_three, ms};

    /// Whether the test passed, and its number of attempts.
    fn outcome(attempt: impl Fn(&Times, &Row)) -> (bool, u64) {
        let mut count = 0;
        let result = catch_unwind(AssertUnwindSafe(|| {
            in_one_of_three(|times| {
                count += 1;
                attempt(times, &Row(json!({"calls": count, "total_ns": count * 1_000_000})));
            })
        }));
        (result.is_ok(), count)
    }

    #[test]
    fn only_a_time_is_tried_again() {
        let needing =
            |least| outcome(|times, row| _ = times.at_least("", row.time("total_ns"), least));
        assert_eq!([1, 3, 4].map(ms).map(needing), [(true, 1), (true, 3), (false, 3)]);
        assert_eq!(outcome(|_, row| assert_eq!(row["calls"], 2)), (false, 1));
        assert_eq!(
            outcome(|times, row| _ = times.at_most("", row.time("calls"), ms(1))),
            (false, 1)
        );
    }
}
