//! Efficiencies, the critical path and findings, against the work that a program says it did.

use serde_json::Value;

use super::library::{DEBIAN, chosen};
use super::truth::entries;
use crate::support::{Lab, Row, Time, Times, in_one_of_three};
use crate::tools::assert_fits_a_screen;

fn work(lab: &Lab, rank: u64) -> Time {
    let own = entries(lab, "end_ns").into_iter().filter(|row| row["rank"] == rank);
    own.map(|row| row.time("end_ns") - row.time("start_ns")).sum()
}

#[track_caller]
fn assert_efficiencies(lab: &Lab, times: &Times) {
    let ends = Vec::from_iter(entries(lab, "end_ns").iter().map(|row| row.time("end_ns")));
    let runtime = *ends.iter().max().unwrap() - *ends.iter().min().unwrap();
    let [first, second] = [0, 1].map(|rank| work(lab, rank));
    let (mean, longest) = ((first + second) * 0.5, first.max(second));
    let summary: Value =
        serde_json::from_str(&lab.stdout("skewline report run --format json")).unwrap();
    for (name, part, whole) in [
        ("load_balance", mean, longest),
        ("communication_efficiency", longest, runtime),
        ("parallel_efficiency", mean, runtime),
    ] {
        let reported = summary["efficiency"][name].as_f64().unwrap();
        times.within(format!("the time for {name}"), whole * reported, part, whole * 0.03);
    }
}

/// The time of `function` on the critical path, which must all be on `rank`.
#[track_caller]
fn critical(lab: &Lab, function: &str, rank: u64) -> Time {
    let mut path = lab.report("critical-path");
    path.rows.retain(|row| row.names("path").starts_with(&["main", function]));
    assert!(path.rows.iter().all(|row| row["rank"] == rank), "{path:#?}");
    path.time("total_ns", |_| true)
}

#[test]
fn an_overloaded_rank_is_the_first_finding_and_the_critical_path() {
    for library in chosen(DEBIAN) {
        let (_alone, lab) = (Lab::alone(), library.lab("loads", ""));
        in_one_of_three(|times| {
            let text = library.measure(&lab, 2, "./loads").stderr;
            assert_fits_a_screen(&text);
            assert!(
                text.contains("load balance") && text.contains("parallel efficiency"),
                "{text}"
            );
            assert_efficiencies(&lab, times);
            let summary = lab.report("summary");
            let wait = summary.only(|row| row["kind"] == "collective");
            assert!(
                wait.text("finding").starts_with("In rank 1, heavy makes rank 0 wait")
                    && wait.text("advice").contains("heavy"),
                "{summary:#?}"
            );
            times.at_least("its cost", wait.time("cost_ns"), summary.rows[0].time("cost_ns"));
            // Without instrumentation, the time in which others have the core is in no function.
            let is_heavy =
                |row: &Row| row.key().starts_with("main/heavy") || row.key() == "main/[runnable]";
            let own = lab.report("critical-path --rank 1").time("total_ns", is_heavy);
            times.within_a_tenth("heavy", own, work(&lab, 1));
            assert!(critical(&lab, "heavy", 1) > Time::default());
            times.at_most("light", critical(&lab, "light", 0), work(&lab, 0) * 0.1);
        });
    }
}
