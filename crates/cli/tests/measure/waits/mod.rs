//! The `pthreads` and `openmp` sources: planted delays are measured, and blamed on their cause.

mod openmp;
mod posix;
mod primitives;

use crate::support::{Report, Row, Times, ms};

/// What a program that is built on `scenarios.h` has printed about a scenario.
fn notes(output: &str, scenario: &str) -> Vec<Row> {
    let rows = output.lines().map(|line| Row(serde_json::from_str(line).expect(line)));
    rows.filter(|row| row["name"] == scenario).collect()
}

/// Whether the path has these names in this order, or names that they begin or end.
fn passes(row: &Row, field: &str, steps: &[&str]) -> bool {
    let mut path = row.names(field).into_iter();
    steps.iter().all(|step| path.any(|name| name.starts_with(step) || name.ends_with(step)))
}

/// Each other thread in the scenario has waited in `call` for the one that printed as `late`. That is
/// `cause_thread` in the report.
#[track_caller]
fn assert_found(
    waits: &Report,
    output: &str,
    [scenario, kind, call, cause]: [&str; 4],
    (late, cause_thread): (u64, u64),
    times: &Times,
) {
    let (culprit, victims): (Vec<Row>, Vec<Row>) =
        notes(output, scenario).into_iter().partition(|row| row["thread"] == late);
    assert!(!victims.is_empty(), "no {scenario} in {output}");
    for victim in victims {
        let until =
            if kind == "lock" { victim.time("until_ns") } else { culprit[0].time("from_ns") };
        let truth = until - victim.time("from_ns");
        // A thread that is held up itself for half the delay has little or nothing to wait for.
        if !times.at_least(format!("the true wait in {scenario}"), truth, ms(40)) {
            continue;
        }
        let wait = waits.only(|row| {
            row["thread"] == victim["thread"]
                && row["cause_thread"] == cause_thread
                && row["kind"] == kind
                && passes(row, "path", &[scenario])
                && row.names("path").last().unwrap().starts_with(call)
        });
        if times.within_a_tenth(scenario, wait.time("wait_ns"), truth) {
            assert!(passes(wait, "cause_path", &[scenario, cause]), "{wait:?}");
        }
    }
}
