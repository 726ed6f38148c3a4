//! A time on the command line.

use std::str::FromStr;

use crate::units::duration;

#[derive(Clone, Copy)]
pub struct Time {
    pub ns: u64,
    has_unit: bool,
}

impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Time, &'static str> {
        Ok(Time { ns: time_ns(text)?, has_unit: text.ends_with(char::is_alphabetic) })
    }
}

impl Time {
    /// A number below `least_ns` that has no unit was probably meant in another, such as `unit`.
    pub fn hint(self, option: &str, least_ns: u64, unit: &str) -> Option<String> {
        let Time { ns, has_unit } = self;
        (!has_unit && (1..least_ns).contains(&ns)).then(|| {
            format!(
                "{option} {ns} is only {}, since a time without a unit is in nanoseconds; \
                 add the unit, as in {option} {ns}{unit}",
                duration(ns)
            )
        })
    }
}

/// A bare whole number is in nanoseconds, like the times in JSON.
fn time_ns(text: &str) -> Result<u64, &'static str> {
    const UNITS: [(&str, f64); 8] = [
        ("ns", 1.0),
        ("us", 1e3),
        ("µs", 1e3),
        ("ms", 1e6),
        ("s", 1e9),
        ("m", 60e9),
        ("min", 60e9),
        ("h", 3600e9),
    ];
    let with_unit = || {
        let digits = text.trim_end_matches(char::is_alphabetic);
        let (_, scale) = UNITS.into_iter().find(|(unit, _)| *unit == &text[digits.len()..])?;
        let ns = digits.trim().parse::<f64>().ok()? * scale;
        (0.0..1e19).contains(&ns).then(|| ns.round() as u64)
    };
    text.parse()
        .ok()
        .or_else(with_unit)
        .ok_or("expected a time with its unit (ns, us, ms, s, min or h), as in 1.5s")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_need_a_unit_unless_whole() {
        assert_eq!(
            ["1.5s", "200 ms", "2min", "750"].map(time_ns),
            [1_500_000_000, 200_000_000, 120_000_000_000, 750].map(Ok)
        );
        assert!(
            ["1.5", "-1s", "s", "1 week", "infs"].into_iter().all(|text| time_ns(text).is_err())
        );
    }
}
