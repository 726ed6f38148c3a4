//! `skewline export` and `skewline import`, against each format's own reader.

mod damage;
mod foreign;
mod output;
pub(crate) mod readers;
mod round_trip;

pub(crate) use readers::query;

use std::collections::BTreeMap;

use crate::support::{BY_CHANCE, Lab, OPEN_MPI, Report, Row};

/// The directory `run` has this program from `tests/programs`, measured under Open MPI.
fn mpi_run(source: &str, flags: &str, ranks: u32) -> Lab {
    let lab = Lab::new();
    lab.build_as(&format!("mpicc.openmpi -O1 {flags}"), source, "program");
    lab.write("truth", "");
    lab.measure(&format!("-q -- {OPEN_MPI} -n {ranks} ./program"));
    lab
}

/// A run with a region, a marker, two series and a pause.
fn sequence() -> Lab {
    let lab = Lab::new();
    let flags = lab.stdout("skewline config --cflags --libs api");
    lab.build(&format!("gcc -O2 {flags}"), "regions/sequence.c");
    lab.measure("-q -- ./sequence");
    lab
}

/// Exports `run`, and returns the warnings.
#[track_caller]
fn export(lab: &Lab, arguments: &str) -> String {
    let warnings = lab.execute(&format!("skewline export run --to {arguments}")).exits(0).stderr;
    let is_chance = |line: &&str| BY_CHANCE.iter().any(|kind| line.contains(kind));
    warnings.split_inclusive('\n').filter(|line| !is_chance(line)).collect()
}

#[track_caller]
fn report_of(lab: &Lab, directory: &str, view: &str) -> Report {
    Report::parse(&lab.stdout(&format!("skewline report {directory} --format json --view {view}")))
}

/// By path or name, where it is not 0.
type Sums = BTreeMap<String, u64>;

fn sums(report: &Report, field: &str) -> Sums {
    sums_by(report, Row::key, field)
}

fn sums_by(report: &Report, key: fn(&Row) -> String, field: &str) -> Sums {
    add_up(report.rows.iter().map(|row| (key(row), row[field].as_u64().unwrap_or(0))))
}

fn add_up(pairs: impl Iterator<Item = (String, u64)>) -> Sums {
    let mut sums = Sums::new();
    pairs
        .filter(|&(_, value)| value > 0)
        .for_each(|(key, value)| *sums.entry(key).or_default() += value);
    sums
}

/// A report rounds each path's time to nanoseconds, and a timeline that of each of its `events`.
#[track_caller]
fn assert_times(found: &Sums, expected: &Sums, events: u64) {
    for key in found.keys().chain(expected.keys()) {
        let [found, expected] = [found, expected].map(|sums| sums.get(key).copied().unwrap_or(0));
        assert!(found.abs_diff(expected) <= events + 10, "{key} has {found} ns, not {expected}");
    }
}

/// What an export or import may have left behind.
fn hidden_files(lab: &Lab) -> Vec<String> {
    let names = lab.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| name.into_string().unwrap()).filter(|name| name.starts_with('.')).collect()
}
