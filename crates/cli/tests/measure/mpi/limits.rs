//! Jobs that reach `--max-size`.

use super::library::{DEBIAN, Library};
use super::truth::assert_totals_agree;
use crate::support::Report;

#[test]
fn totals_are_exact_without_a_timeline() {
    let programs =
        [("messages", 2), ("errors", 2), ("collectives", 3), ("communicators", 4), ("windows", 2)];
    for ((program, ranks), library) in programs.into_iter().zip(DEBIAN.into_iter().cycle()) {
        let lab = library.lab(program, "");
        lab.measure(&format!("--max-size 1kB -- {} -n {ranks} ./{program}", library.launcher()));
        assert_totals_agree(&lab).gap("size-limit");
        assert_eq!(lab.report("waits").rows, []);
    }
}

#[test]
fn waits_end_with_the_first_timeline() {
    let (lab, launcher) =
        (Library::OpenMpi.lab("long_run", "-finstrument-functions"), Library::OpenMpi.launcher());
    lab.start(&format!(
        "{launcher} -n 2 skewline run -o run --keep-all --max-size 12MB -- ./long_run"
    ))
    .wait()
    .exits(0);
    let messages = assert_totals_agree(&lab);
    let gap = messages.gap("size-limit");
    assert!(gap.contains("rank 1") && gap.contains("cover only the first"), "{gap}");
    for Report { gaps, .. } in [messages, lab.report("messages --until 1ms")] {
        let is_false = |kind| ["unmatched-messages", "unmeasured-mpi"].contains(&kind);
        assert!(!gaps.iter().any(|gap| is_false(gap.text("kind"))), "{gaps:?}");
    }
    assert_eq!(lab.report("flat").row("tiny")["calls"], 3_000_000);
    let waits = lab.report("waits");
    let late = waits.only(|row| row["kind"] == "late-sender" && row["rank"] == 0);
    assert!(late["cause_rank"] == 1 && late.number("count") < 200, "{late:?}");
    assert_eq!(lab.report("critical-path").rows, []);
    crate::scale::assert_distributes(&lab, &["messages", "mpi"]);
}
