//! Efficiencies, the critical path and findings, against the work that a program says it did.

use serde_json::Value;

use super::ledger::entries;
use super::library::DEBIAN;
use crate::support::{Lab, Row, assert_within_a_tenth, in_one_of_three};
use crate::tools::assert_fits_a_screen;

fn work_ns(lab: &Lab, rank: u64) -> u64 {
    let own = entries(lab, "end_ns").into_iter().filter(|row| row["rank"] == rank);
    own.map(|row| row.number("end_ns") - row.number("start_ns")).sum()
}

#[track_caller]
fn assert_efficiencies(lab: &Lab) {
    let times = Vec::from_iter(entries(lab, "end_ns").iter().map(|row| row.number("end_ns")));
    let runtime = (times.iter().max().unwrap() - times.iter().min().unwrap()) as f64;
    let [first, second] = [0, 1].map(|rank| work_ns(lab, rank) as f64);
    let (mean, longest) = (first.midpoint(second), first.max(second));
    let summary: Value =
        serde_json::from_str(&lab.stdout("skewline report run --format json")).unwrap();
    for (name, truth) in [
        ("load_balance", mean / longest),
        ("communication_efficiency", longest / runtime),
        ("parallel_efficiency", mean / runtime),
    ] {
        let reported = summary["efficiency"][name].as_f64().unwrap();
        assert!((reported - truth).abs() < 0.03, "{name} is {truth}: {summary:#}");
    }
}

/// The time of `function` on the critical path, which must all be on `rank`.
#[track_caller]
fn critical_ns(lab: &Lab, function: &str, rank: u64) -> u64 {
    let mut path = lab.report("critical-path");
    path.rows.retain(|row: &Row| row.names("path").starts_with(&["main", function]));
    assert!(path.rows.iter().all(|row| row["rank"] == rank), "{path:#?}");
    path.sum("total_ns")
}

#[test]
fn an_overloaded_rank_is_the_first_finding_and_the_critical_path() {
    in_one_of_three(|| {
        for library in DEBIAN {
            let lab = library.lab("loads", "");
            let text = library.measure(&lab, 2, "./loads uneven").stderr;
            assert_fits_a_screen(&text);
            assert!(
                text.contains("load balance") && text.contains("parallel efficiency"),
                "{text}"
            );
            assert_efficiencies(&lab);
            let summary = lab.report("summary");
            let (finding, advice) =
                (summary.rows[0].text("finding"), summary.rows[0].text("advice"));
            assert!(
                finding.starts_with("Rank 0 waits for rank 1 in MPI_Barrier under main")
                    && finding.ends_with("while rank 1 computes in heavy.")
                    && advice.contains("heavy"),
                "{summary:#?}"
            );
            // Without instrumentation, the time in which others have the core is in no function.
            let mut own = lab.report("critical-path --rank 1");
            own.rows
                .retain(|row| row.key().starts_with("main/heavy") || row.key() == "main/[asleep]");
            assert_within_a_tenth("heavy", own.sum("total_ns"), work_ns(&lab, 1));
            assert!(critical_ns(&lab, "heavy", 1) > 0);
            assert!(critical_ns(&lab, "light", 0) < work_ns(&lab, 0) / 10);
        }
    })
}

#[test]
fn the_critical_path_moves_with_the_work() {
    in_one_of_three(|| {
        for library in DEBIAN {
            let lab = library.lab("loads", "-finstrument-functions");
            library.measure(&lab, 2, "./loads relay");
            assert_efficiencies(&lab);
            assert_within_a_tenth("light", critical_ns(&lab, "light", 0), work_ns(&lab, 0));
            assert_within_a_tenth("heavy", critical_ns(&lab, "heavy", 1), work_ns(&lab, 1));
        }
    })
}

#[test]
fn a_balanced_program_has_no_finding() {
    in_one_of_three(|| {
        for library in DEBIAN {
            let lab = library.lab("loads", "");
            library.measure(&lab, 2, "./loads even");
            assert_efficiencies(&lab);
            assert_eq!(lab.report("summary").assert_complete().rows, []);
        }
    })
}
