//! A program that uses the library, under `skewline run`.

use serde_json::{Value, json};

use crate::support::Lab;

/// The paths that end in a region, each with its calls and its count of `event`.
fn calls(lab: &Lab, run: &str, event: &str) -> Value {
    let report = lab.skewline(&format!("report {run} --view tree --format json"));
    let report: Value = serde_json::from_str(&report).unwrap();
    let is_region = |row: &&Value| {
        let last = row["path"].as_array().unwrap().last().unwrap();
        row["calls"].is_u64() && (last == "solve" || last == "step")
    };
    let rows = report["rows"].as_array().unwrap().iter().filter(is_region);
    rows.map(|row| json!([row["path"], row["calls"], row["metrics"][event]])).collect()
}

#[test]
fn regions_appear_in_the_run_and_still_in_the_json_file() {
    let lab = Lab::new();
    lab.build("gcc -no-pie", "steps.c");
    let event = lab.run("./program event");
    let event = event.trim();
    lab.skewline(&format!("run -o on -e counter:{event} -- env PAPI_EVENTS={event} ./program"));
    assert_eq!(calls(&lab, "on", event), json!([[["solve"], 2, 260], [["solve", "step"], 6, 60]]));
    for thread in ["0", "1"] {
        assert_eq!(lab.regions()["threads"][thread]["regions"]["0"][event], "130");
    }

    lab.skewline("run -o off -x regions -- ./program");
    assert_eq!(calls(&lab, "off", event), json!([]));
}

/// The runtime samples with perf events and signals too.
#[test]
fn the_programs_own_counts_and_overflows_stay_exact() {
    let lab = Lab::new();
    lab.build("gcc", "exact.c");
    lab.skewline("run -o run -e counter:page-faults -- ./program");
}
