//! The options that narrow a report to some ranks, threads or time.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use skewline_model::{Location, Selection};
use skewline_store::Run;
use skewline_text::units::duration;

use skewline_text::Time;

#[derive(clap::Args)]
pub struct Narrowing {
    /// Only these ranks, as in 0,4-7
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = range)]
    rank: Vec<RangeInclusive<u32>>,
    /// Only these threads of each process, numbered from 0
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = range)]
    thread: Vec<RangeInclusive<u32>>,
    /// Only from this time after the run's start, as in 1.5s or 200ms
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Only up to this time
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    /// Only the time inside this function or region, such as MPI_Pcontrol
    #[arg(long, value_name = "NAME")]
    within: Option<String>,
}

impl Narrowing {
    /// Collective. A selection that cannot hold anything is a mistake, and not an empty report.
    pub fn selection(&self, run: &Run) -> Result<Selection> {
        let selection = Selection {
            ranks: self.rank.clone(),
            threads: self.thread.clone(),
            since_ns: self.since.map(|time| time.ns),
            until_ns: self.until.map(|time| time.ns),
            within: None,
        };
        let since_ns = selection.since_ns.unwrap_or(0);
        ensure!(
            selection.until_ns.is_none_or(|until_ns| since_ns < until_ns),
            "--until must be later than --since{}",
            self.hint(run).map(|hint| format!("; {hint}")).unwrap_or_default()
        );
        ensure!(
            since_ns <= run.duration_ns,
            "--since {} is after the run's end, at {}",
            duration(since_ns),
            duration(run.duration_ns)
        );
        ensure!(
            self.rank.is_empty() && self.thread.is_empty()
                || Location::all(run).any(|it| selection.admits(it)),
            "the run has no such rank or thread; `--view threads` lists them"
        );
        match &self.within {
            Some(name) => {
                skewline_query::narrowed(run, selection, name).map_err(anyhow::Error::msg)
            }
            None => Ok(selection),
        }
    }

    /// For a time without a unit that is next to nothing in this run.
    pub fn hint(&self, run: &Run) -> Option<String> {
        let least_ns = (run.duration_ns / 1000).max(100_000);
        let options = [("--until", self.until), ("--since", self.since)];
        options.into_iter().find_map(|(option, time)| time?.hint(option, least_ns, "s"))
    }
}

fn range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a number or a rising range, as in 3 or 4-7"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_rise() {
        assert_eq!(["3", "4-7"].map(range), [Ok(3..=3), Ok(4..=7)]);
        assert!(["7-4", "-1", "", "a"].into_iter().all(|text| range(text).is_err()));
    }
}
