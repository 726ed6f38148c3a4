//! What reading an event gives.

/// An event's count, and how much of the time it was really counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count {
    value: i64,
    coverage: f64,
}

impl Count {
    #[inline(always)]
    pub(crate) fn exact(value: i64) -> Count {
        Count { value, coverage: 1.0 }
    }

    /// `None` if the event never had its turn at a counter.
    #[inline]
    pub fn value(self) -> Option<i64> {
        (self.coverage > 0.0).then_some(self.value)
    }

    /// The share of the time, from 0 to 1, for which the event had a counter.
    pub fn coverage(self) -> f64 {
        self.coverage
    }

    /// Whether the value was scaled up from a part of the time.
    #[inline]
    pub fn is_estimate(self) -> bool {
        self.coverage < 1.0
    }

    /// A sum is covered as badly as its worst part.
    #[inline(always)]
    pub(crate) fn plus(self, coefficient: i64, part: Count) -> Count {
        Count {
            value: self.value.wrapping_add(part.value.wrapping_mul(coefficient)),
            coverage: if part.is_estimate() {
                self.coverage.min(part.coverage)
            } else {
                self.coverage
            },
        }
    }
}

impl Default for Count {
    fn default() -> Count {
        Count::exact(0)
    }
}

/// A counter's totals since it was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Totals {
    pub value: u64,
    pub enabled_ns: u64,
    /// The part of the enabled time that it spent waiting for its turn.
    pub waiting_ns: u64,
}

impl Totals {
    /// The sum of two counters that run on different kinds of core, and so never at once.
    pub fn by_turns_with(self, other: Totals) -> Totals {
        let [own_ns, other_ns] = [self, other].map(|it| it.enabled_ns - it.waiting_ns);
        let enabled_ns = self.enabled_ns.min(other.enabled_ns);
        Totals {
            value: self.value.wrapping_add(other.value),
            enabled_ns,
            waiting_ns: enabled_ns.saturating_sub(own_ns + other_ns),
        }
    }

    #[inline(always)]
    pub fn since(self, base: Totals) -> Count {
        let value = self.value.wrapping_sub(base.value);
        if self.waiting_ns <= base.waiting_ns {
            return Count::exact(value as i64);
        }
        scaled(
            value,
            self.enabled_ns.saturating_sub(base.enabled_ns),
            self.waiting_ns - base.waiting_ns,
        )
    }
}

#[cold]
fn scaled(value: u64, enabled_ns: u64, waiting_ns: u64) -> Count {
    let running_ns = enabled_ns.saturating_sub(waiting_ns);
    match (u128::from(value) * u128::from(enabled_ns)).checked_div(running_ns.into()) {
        Some(value) => Count {
            value: value.try_into().unwrap_or(i64::MAX),
            coverage: running_ns as f64 / enabled_ns as f64,
        },
        None => Count { value: 0, coverage: 0.0 },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn totals(value: u64, enabled_ns: u64, running_ns: u64) -> Totals {
        Totals { value, enabled_ns, waiting_ns: enabled_ns - running_ns }
    }

    #[test]
    fn scales_by_the_times_of_the_interval_alone() {
        let count = totals(1100, 1400, 1100).since(totals(1000, 1000, 1000));
        assert_eq!((count.value(), count.coverage(), count.is_estimate()), (Some(400), 0.25, true));
        let count = totals(1100, 1400, 900).since(totals(1000, 1000, 500));
        assert_eq!((count.value(), count.is_estimate()), (Some(100), false));
    }

    #[test]
    fn the_kinds_of_core_add_up_before_anything_is_scaled() {
        let sum = |big_ns| {
            totals(900, 1000, big_ns).by_turns_with(totals(100, 1000, 400)).since(Totals::default())
        };
        assert_eq!(sum(600), Count::exact(1000));
        assert_eq!((sum(100).value(), sum(100).coverage()), (Some(2000), 0.5));
    }

    #[test]
    fn an_event_without_a_turn_has_no_value() {
        let missed = totals(7, 900, 100).since(totals(7, 100, 100));
        assert_eq!(missed.value(), None);
        assert_eq!(Count::exact(5).plus(-1, missed).value(), None);
    }

    #[test]
    fn a_week_of_cycles_does_not_overflow() {
        let count = totals(1 << 50, 1 << 49, 1 << 47).since(Totals::default());
        assert_eq!(count.value(), Some(1 << 52));
    }

    #[test]
    fn a_sum_has_the_coverage_of_its_worst_part() {
        let [half, quarter] = [50, 25].map(|ns| totals(10, 100, ns).since(Totals::default()));
        let sum = Count::default().plus(4, half).plus(-1, quarter).plus(1, Count::exact(1));
        assert_eq!((sum.value(), sum.coverage()), (Some(41), 0.25));
    }
}
