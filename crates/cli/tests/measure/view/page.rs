//! The scenarios are in `crates/reading/viewer/page/tests/scenarios.js`.

use serde_json::json;

use super::{Viewer, area, list};
use crate::support::{Lab, OPEN_MPI};

fn play(lab: &Lab, viewer: &Viewer, scenario: &str) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../reading/viewer/page/tests/scenarios.js");
    let mut command = lab.command("node");
    crate::support::Job::start(command.args([script, scenario, &viewer.address])).finish().exits(0);
}

#[test]
fn lammps_is_explored_by_mouse_and_keyboard() {
    let lab = Lab::alone();
    lab.copy("in.imbalanced");
    let input = std::fs::read_to_string(lab.path("in.imbalanced")).unwrap();
    lab.write("in.short", &input.replace("run 1000", "run 300"));
    let line = format!("skewline run -o run -- {OPEN_MPI} -n 2 lmp -in in.short -log none");
    lab.start(&line).wait().exits(0);
    let viewer = Viewer::indexed(&lab);
    let (run, all) = (viewer.get("run?"), viewer.all_time());
    let findings = Vec::from_iter(list(&run["findings"]).iter().map(|row| &row["finding"]));
    assert_eq!(json!(findings), lab.report("summary").column("finding"));

    let messages = lab.report("messages");
    let cell = |row: &crate::support::Row| {
        json!([row["from"], row["to"], row["count"], row.number("bytes") as f64])
    };
    let cells = Vec::from_iter(messages.rows.iter().map(cell));
    assert_eq!(viewer.get(&format!("matrix?{all}"))["cells"], json!(cells));

    let from = viewer.get("locate?find=reverse_comm")["from_ns"].as_u64().unwrap();
    let mut lengths = (0..).map(|turn| 4_000_000_000u64 >> turn);
    let few = |length: u64| {
        let range = format!("from={from}&to={}", from + length);
        let arrows = viewer.get(&format!("timeline?{range}&width=4000"))["arrows"].take();
        arrows.is_array().then_some((range, arrows))
    };
    let (range, arrows) = lengths.find_map(few).unwrap();
    let sent = list(&arrows).iter().filter(|arrow| arrow["from_ns"].as_u64() >= Some(from));
    let cells = viewer.get(&format!("matrix?{range}"))["cells"].take();
    let counts = list(&cells).iter().map(|cell| cell[2].as_u64().unwrap());
    assert_eq!(sent.count() as u64, counts.sum::<u64>());
    assert!(!list(&arrows).is_empty() && list(&arrows).iter().all(|it| it["from"] != it["to"]));

    let picture = viewer.get(&format!("timeline?{all}&width=1000&rows=1-2&fine=1"));
    let waits = lab.report("waits --rank 1 --thread 0").sum("wait_ns") as f64;
    let track = &picture["tracks"][0];
    let error =
        area(track, &track["waits"], "Waits") - waits / run["duration_ns"].as_f64().unwrap();
    assert!(error.abs() < 0.02, "{error}");
    play(&lab, &viewer, "lammps");
}

#[test]
fn thousands_of_rows_fold_and_names_stay_text() {
    let lab = Lab::new();
    let flags = lab.stdout("skewline config --cflags --libs api");
    lab.build(&format!("gcc -O2 {flags}"), "regions/spectacle.c");
    lab.measure("-- ./spectacle");
    play(&lab, &Viewer::start(&lab), "spectacle");
}

#[test]
fn a_finding_leads_to_its_worst_case() {
    let lab = Lab::with("gcc -O2", "hostile.c");
    lab.measure("-- ./hostile");
    play(&lab, &Viewer::start(&lab), "finding");
}
