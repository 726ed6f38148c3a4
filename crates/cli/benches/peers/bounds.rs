//! What a function costs once it is only counted, or filtered, and how good the estimate of the
//! overhead is.

use std::process::Command;

use serde_json::Value;

use crate::bench::{self, Bench, Report, SKEWLINE};
use crate::command::{Timed, run};
use crate::series::Series;
use crate::table::{Row, print_title};
use crate::traced::Traced;

const ROUNDS: usize = 11;
const FILTER: &str = "SCOREP_REGION_NAMES_BEGIN EXCLUDE * SCOREP_REGION_NAMES_END";

pub fn measure(bench: &Bench) {
    // The first calls are traced, and a filter takes a moment to apply, so there must be many.
    compare(bench, &Traced::fib(bench, 39, 1), Some(1.35));
    compare(bench, &Traced::varied_for(bench, 20_000_000), None);
    estimate(bench, &Traced::fib(bench, 34, 1));
}

fn compare(bench: &Bench, traced: &Traced, most_hooks: Option<f64>) {
    // Both are without samples, whose cost has a benchmark of its own.
    let record = |is_filtered: bool| {
        let folder = bench.folder();
        let (directory, filter) = (folder.path().join("run"), folder.path().join("filter"));
        let mut command = Command::new(SKEWLINE);
        command.args(["run", "-x", "cpu", "-o"]).arg(&directory);
        if is_filtered {
            std::fs::write(&filter, FILTER).unwrap();
            command.arg("--filter").arg(&filter);
        }
        let timed = run(command.arg("--").args(&traced.command)).timed();
        let calls = Report::of(&directory, "flat").sum("calls");
        assert_eq!(calls, if is_filtered { 0 } else { traced.calls });
        timed
    };
    // The C library's hooks are empty.
    let alone = || bench::run_preloaded(None, &traced.command).timed();
    let [counted, filtered, empty] =
        bench.interleave(ROUNDS, [&|| record(false), &|| record(true), &alone]);

    print_title(&format!("Bounding {}", traced.title));
    let call = |timed: &Timed| timed.wall_ns / traced.calls as f64;
    for (name, ours) in [("A counted call", &counted), ("A filtered call", &filtered)] {
        assert!(ours.iter().all(|timed| timed.result == empty[0].result));
        Row::new(name, " ns", Series::of(ours, call))
            .beside("empty hooks", Series::of(&empty, call))
            .print();
        Row::new("  against empty hooks", "x", Series::ratio(ours, &empty, call))
            .at_most(most_hooks)
            .print();
    }
}

fn estimate(bench: &Bench, traced: &Traced) {
    let [rounds] = bench.interleave(
        ROUNDS,
        [&|| {
            let folder = bench.folder();
            let directory = folder.path().join("run");
            let alone = bench::run_preloaded(None, &traced.command).timed();
            let added_ns =
                bench::record(&directory, &[], &traced.command).timed().wall_ns - alone.wall_ns;
            let report =
                run(Command::new(SKEWLINE).args(["report", "--format", "json"]).arg(&directory));
            let json: Value = serde_json::from_str(&report.stdout).unwrap();
            json["overhead"]["total_ns"].as_f64().unwrap() / added_ns
        }],
    );
    print_title(&format!("Estimating the overhead of {}", traced.title));
    Row::new("The estimate against the time added", "x", Series::of(&rounds, |&ratio: &f64| ratio))
        .print();
}
