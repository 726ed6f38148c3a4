//! Delays that are planted in generated runs are found, alone and distributed.

use serde_json::json;
use skewline_synthetic::{Delay, MS, Ring};

use super::{assert_same, generate};
use crate::mpi::library::Library;
use crate::support::{Lab, Report};

#[test]
fn among_ten_thousand_ranks() {
    let lab = Lab::new();
    let delays = vec![
        Delay { rank: 4999, step: 9, ns: 30 * MS, is_before_barrier: false },
        Delay { rank: 7777, step: 19, ns: 200 * MS, is_before_barrier: true },
    ];
    generate(&lab, &Ring { hosts: 2, barrier_period: 10, delays, ..Ring::new(10_000, 25) });
    let view = |view: &str| {
        let options = format!("--format json --view {view}");
        Report::parse(&assert_same(&lab, (Library::OpenMpi, 3), &options))
    };
    let is_about = |ns: u64, planted_ms: u64| ns.abs_diff(planted_ms * MS) < MS / 5;

    let waits = view("waits");
    assert_eq!((lab.run_files("trace").len(), lab.run_files("log").len()), (10_000, 0));
    assert_eq!(waits.gaps, []);
    let late = waits.only(|row| row["kind"] == "late-sender" && row.number("wait_ns") > MS);
    assert_eq!([&late["rank"], &late["cause_rank"]], [5000, 4999]);
    assert!(is_about(late.number("wait_ns"), 30), "{late:?}");
    assert_eq!(late["cause_path"], json!(["planted"]));
    let held_up = waits.rows.iter().filter(|row| {
        row["cause_rank"] == 7777
            && row["kind"] == "collective"
            && row["cause_path"] == json!(["planted"])
    });
    assert_eq!(held_up.filter(|row| is_about(row.number("wait_ns"), 200)).count(), 9999);

    let path = view("critical-path");
    for (row, (rank, ms)) in path.rows.iter().zip([(7777, 200), (4999, 30)]) {
        assert_eq!((row.number("rank"), row.key().as_str()), (rank, "planted"));
        // The moments of 10,000 ranks are 0.6 ms apart.
        assert!(row.number("total_ns").abs_diff(ms * MS) < MS, "{row:?}");
    }
    let summary = view("summary");
    let finding = summary.only(|row| row["kind"] == "collective").text("finding");
    assert!(
        finding.starts_with("In rank 7777, planted makes ranks 0-7776, 7778-9999 wait"),
        "{finding}"
    );
    let causes = view("causes");
    assert_eq!((causes.rows[0].number("rank"), causes.rows[0].key().as_str()), (7777, "planted"));
}

#[test]
fn a_critical_path_too_long_to_hold_is_whole() {
    let lab = Lab::new();
    let delay =
        |step: u64| Delay { rank: step as usize % 2, step, ns: 50 * MS, is_before_barrier: false };
    let delays = Vec::from([10, 70_001, 149_990].map(delay));
    generate(&lab, &Ring { delays, ..Ring::new(2, 150_000) });
    let options = "--format json --view critical-path";
    let json = assert_same(&lab, (Library::OpenMpi, 2), options);
    let path = Report::parse(&json);
    for (rank, ms) in [(0, 100), (1, 50)] {
        let row = path.only(|row| row["rank"] == rank && row.key() == "planted");
        assert!(row.number("total_ns").abs_diff(ms * MS) < MS / 10, "{row:?}");
    }
    let no_folder = format!("env TMPDIR=/nonexistent skewline report run {options}");
    assert_eq!(lab.stdout(&no_folder), json);
}

#[test]
fn with_more_unfinished_ranks_than_descriptors() {
    let (lab, ring) = (Lab::new(), Ring { is_killed: true, ..Ring::new(600, 10) });
    generate(&lab, &ring);
    let line = "prlimit --nofile=256 skewline report run --format json --view messages";
    let messages = Report::parse(&lab.stdout(&format!("env RAYON_NUM_THREADS=2 {line}")));
    assert_eq!(messages.sum("count"), ring.messages());
    assert_eq!(Vec::from_iter(messages.gaps.iter().map(|gap| gap.text("kind"))), ["running"]);
}
