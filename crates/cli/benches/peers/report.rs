//! What computing a profile from the events costs.

use std::path::Path;
use std::process::Command;

use crate::bench::{Bench, Report};
use crate::command::{Finished, run};
use crate::series::Series;
use crate::table::{Row, print_title};
use crate::traced::Traced;

const ROUNDS: usize = 9;
const MOST_MEGABYTES: f64 = 100.0;

pub fn measure(bench: &Bench) {
    compare(bench, &Traced::fib(bench, 34, 1), Some(20.0));
    compare(bench, &Traced::varied(bench), None);

    let (long, folder) = (Traced::fib(bench, 41, 1), bench.folder());
    long.record(folder.path());
    let [ours] = bench.interleave(3, [&|| profile(&long, folder.path())]);
    print_title(&format!("Profile of {}", long.title));
    Row::new("Events per second", " M", Series::of(&ours, rate(&long))).print();
    Row::new("Peak memory", " MB", Series::of(&ours, megabytes)).at_most(MOST_MEGABYTES).print();
}

fn compare(bench: &Bench, traced: &Traced, least_speedup: Option<f64>) {
    let folder = bench.folder();
    let [run, data] = ["run", "uftrace"].map(|name| folder.path().join(name));
    traced.record(&run);
    traced.record_with_uftrace(&data);
    let [ours, uftrace] = bench
        .interleave(ROUNDS, [&|| profile(traced, &run), &|| profile_with_uftrace(traced, &data)]);

    print_title(&format!("Profile of {}", traced.title));
    Row::new("Events per second", " M", Series::of(&ours, rate(traced)))
        .beside("uftrace", Series::of(&uftrace, rate(traced)))
        .print();
    Row::new("  against uftrace report", "x", Series::ratio(&ours, &uftrace, rate(traced)))
        .at_least(least_speedup)
        .print();
    Row::new("  the same in CPU time", "x", Series::ratio(&uftrace, &ours, |cost| cost.cpu_ns))
        .print();
    Row::new("Peak memory", " MB", Series::of(&ours, megabytes))
        .beside("uftrace", Series::of(&uftrace, megabytes))
        .at_most(MOST_MEGABYTES)
        .print();
}

fn rate(traced: &Traced) -> impl Fn(&Finished) -> f64 {
    |cost| traced.events() / cost.wall_ns * 1e3
}

fn megabytes(cost: &Finished) -> f64 {
    cost.peak_bytes / 1e6
}

fn profile(traced: &Traced, directory: &Path) -> Finished {
    let report = Report::of(directory, "flat");
    assert_eq!(report.sum("calls"), traced.calls, "Skewline miscounted: {:?}", report.gaps);
    report.cost
}

fn profile_with_uftrace(traced: &Traced, directory: &Path) -> Finished {
    let cost = run(Command::new("uftrace").args(["report", "--no-pager", "-d"]).arg(directory));
    // A row ends with the calls and the function's name.
    let calls = |row: &str| row.split_whitespace().nth_back(1)?.parse::<u64>().ok();
    assert_eq!(cost.stdout.lines().filter_map(calls).sum::<u64>(), traced.calls);
    cost
}
