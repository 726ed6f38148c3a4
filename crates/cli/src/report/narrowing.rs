//! The options that narrow a report to some ranks, threads or time.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use skewline_analysis::Selection;
use skewline_analysis::units::duration;
use skewline_store::Run;

#[derive(clap::Args)]
pub(super) struct Narrowing {
    /// Only these ranks, as in 0,4-7
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = range)]
    rank: Vec<RangeInclusive<u32>>,
    /// Only these threads of each process, numbered from 0
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = range)]
    thread: Vec<RangeInclusive<u32>>,
    /// Only from this time after the run's start, as in 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = time_ns)]
    since: Option<u64>,
    /// Only up to this time
    #[arg(long, value_name = "TIME", value_parser = time_ns)]
    until: Option<u64>,
}

impl Narrowing {
    /// A selection that cannot hold anything is a mistake, and not an empty report.
    pub(super) fn selection(&self, run: &Run) -> Result<Selection> {
        let selection = Selection {
            ranks: self.rank.clone(),
            threads: self.thread.clone(),
            since_ns: self.since,
            until_ns: self.until,
        };
        let since_ns = self.since.unwrap_or(0);
        ensure!(
            self.until.is_none_or(|until_ns| since_ns < until_ns),
            "--until must be later than --since"
        );
        ensure!(
            since_ns <= run.duration_ns,
            "--since {} is after the run's end, at {}",
            duration(since_ns),
            duration(run.duration_ns)
        );
        let mut threads = run
            .processes
            .iter()
            .flat_map(|process| process.threads.iter().map(move |thread| (process, thread)));
        ensure!(
            self.rank.is_empty() && self.thread.is_empty()
                || threads.any(|(process, thread)| selection.admits(process, thread)),
            "the run has no such rank or thread; `--view threads` lists them"
        );
        Ok(selection)
    }
}

fn range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a number or a rising range, as in 3 or 4-7"),
    }
}

/// A bare whole number is in nanoseconds, like the times in JSON.
pub fn time_ns(text: &str) -> Result<u64, &'static str> {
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

    #[test]
    fn ranges_rise() {
        assert_eq!(["3", "4-7"].map(range), [Ok(3..=3), Ok(4..=7)]);
        assert!(["7-4", "-1", "", "a"].into_iter().all(|text| range(text).is_err()));
    }
}
