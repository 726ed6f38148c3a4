//! What is not said, because it would mislead.

use super::{DEBIAN, finding, lab_with};
use crate::support::{Lab, Report, Row};

fn summary_of(lab: &Lab, kind: &str) -> Report {
    lab.measure(&format!("-- {DEBIAN} advice.py {kind}"));
    lab.report("summary")
}

fn hot_spot<'a>(summary: &'a Report, name: &str) -> &'a Row {
    summary.only(|row| row["kind"] == "hot-spot" && row.text("finding").starts_with(name))
}

#[test]
fn a_parent_that_keeps_waking_has_its_busy_worker_named_and_no_prediction() {
    let lab = lab_with(Lab::alone(), "advice.py");
    for kind in ["progress", "polling", "joining"] {
        let summary = summary_of(&lab, kind);
        let text = finding(&summary, "workers").text("finding");
        assert!(text.contains("the most in burn") && !text.contains("heartbeat"), "{text}");
        let is_followed = kind == "joining";
        assert_eq!(hot_spot(&summary, "burn")["gain_ns"].is_null(), !is_followed, "{kind}");
        let what_if =
            lab.execute("skewline what-if run --faster burn=2").exits(i32::from(!is_followed));
        assert_eq!(what_if.stderr.contains("keeps waking"), !is_followed);
    }
}

#[test]
fn tuning_a_function_is_not_said_to_shorten_its_sleep() {
    let summary = summary_of(&lab_with(Lab::alone(), "advice.py"), "napping");
    assert!(hot_spot(&summary, "napping")["gain_ns"].is_null());
}

#[test]
fn the_work_of_an_imported_module_is_no_import() {
    let summary = summary_of(&lab_with(Lab::new(), "advice.py"), "imported");
    assert!(summary.rows.iter().all(|row| row["kind"] != "import"), "{:?}", summary.rows);
    assert!(hot_spot(&summary, "burn").text("advice").contains("work.py:"));
}
