//! Counters on processors that the stand-in for the PMU imitates.

use std::fs;

use serde_json::Value;
use skewline_needs::needs;

use crate::support::Lab;

const SKEWLINE: &str = env!("CARGO_BIN_EXE_skewline");

/// The view `counters` of the directory `run`.
fn counters(lab: &Lab) -> Value {
    serde_json::from_str(&lab.skewline("report run --view counters --format json")).unwrap()
}

fn total(report: &Value, name: &str) -> f64 {
    let row = report["rows"].as_array().unwrap().iter().find(|row| row["name"] == name);
    row.and_then(|row| row["last"].as_f64()).unwrap_or_else(|| panic!("{name}: {report}"))
}

#[test]
fn the_runtime_opens_no_more_counters_than_were_probed() {
    let lab = Lab::new();
    lab.build("gcc", "cores.c");
    let names = ["PAPI_TLB_TL", "PAPI_TLB_DM", "PAPI_TLB_IM"];
    let requests = names.map(|it| format!("-e counter:{it}")).join(" ");
    // On Intel the second is a sum too.
    let room =
        if fs::read_to_string("/proc/cpuinfo").unwrap().contains("GenuineIntel") { 3 } else { 2 };
    lab.run(&format!(
        "{} {SKEWLINE} run -o run {requests} -- ./program stay",
        lab.stand_in_with(&format!("-DCOUNTERS={room}"))
    ));
    let report = counters(&lab);
    assert_eq!(report["gaps"], Value::Array(Vec::new()));
    let [all, data, instructions] = names.map(|it| total(&report, it));
    assert!(instructions > 0.0 && (all / (data + instructions) - 1.0).abs() < 0.01, "{report}");
}

/// The stand-in counts in the kernel for this.
#[needs(root)]
#[test]
fn a_signal_that_skids_into_a_sleep_does_not_cut_it_short() {
    let lab = Lab::new();
    lab.build("gcc", "cores.c");
    let request = "-e counter:cycles@100";
    lab.run(&format!(
        "{} {SKEWLINE} run -o run {request} -- ./program sleep",
        lab.stand_in_with("-DSKID")
    ));
    let switches = total(&counters(&lab), "cycles");
    assert!((500.0..50_000.0).contains(&switches), "{switches}");
}

/// The first two CPUs that the test may use are a big core and a small one.
#[needs(root)]
#[test]
fn both_kinds_of_core_are_counted() {
    let lab = Lab::new();
    lab.build("gcc", "cores.c");
    let cpus = lab.run("./program list");
    for ((name, kind), cpu) in
        [("cpu_core", "4"), ("cpu_atom", "10")].into_iter().zip(cpus.split(' '))
    {
        let folder = lab.path("devices").join(name);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("type"), kind).unwrap();
        fs::write(folder.join("cpus"), cpu).unwrap();
    }
    let script = format!(
        "mount --bind devices /sys/bus/event_source/devices && export {} && ./program count &&
        {SKEWLINE} run -o run -e counter:cycles -e counter:r151 -e counter:task-clock -e counter:branches@1000000 -- ./program move",
        lab.stand_in_with(&format!("-DBIG={}", cpus.replace(' ', " -DSMALL=")))
    );
    fs::write(lab.path("hybrid.sh"), script).unwrap();
    lab.run("unshare --mount sh hybrid.sh");
    let report = counters(&lab);
    let share = |name| total(&report, name) / total(&report, "task-clock");
    assert!(
        (0.9..1.1).contains(&share("cycles")) && (0.2..0.8).contains(&share("r151")),
        "{report}"
    );
    let gaps = report["gaps"].as_array().unwrap();
    let is_for_raw = |it: &Value| {
        it["message"]
            .as_str()
            .unwrap()
            .contains("r151 is too low in a thread: it counts on only one kind")
    };
    assert!(gaps.len() == 1 && is_for_raw(&gaps[0]), "{gaps:?}");
}
