//! Counters in runs, by events whose counts are exact on any machine.

use serde_json::{Value, json};

use crate::support::{Lab, Report, TRACED, in_one_of_three, ms};

const PLAIN: &str = "gcc -O2";

fn metric(report: &Report, key: &str, name: &str) -> i64 {
    report.row(key)["metrics"][name].as_i64().unwrap_or_else(|| panic!("{:?}", report.row(key)))
}

/// A function's first call may also fault in its code, its stack and libc's.
#[track_caller]
fn assert_faults(found: i64, expected: i64) {
    assert!((expected..expected + 12).contains(&found), "{found} is not {expected}");
}

#[test]
fn page_faults_go_to_the_calls_that_make_them() {
    let lab = Lab::with(TRACED, "faults.c");
    lab.measure("-e counter:page-faults -e counter:task-clock -- ./faults");
    let tree = lab.report("tree");
    tree.assert_complete();
    for (path, faults) in
        [("main/all/few", 1000), ("main/all/many", 3000), ("stay/all", 4000), ("main/all/none", 0)]
    {
        assert_faults(metric(&tree, path, "page-faults"), faults);
    }
    assert_eq!(metric(&tree, "main/all/writes", "page-faults"), 0);
    assert!(metric(&tree, "main/all/none", "task-clock") > 35_000_000);
    assert_faults(metric(&lab.report("flat"), "many", "page-faults"), 6000);

    let counters = lab.report("counters");
    assert_eq!(counters.column("unit"), json!([null, "ns"]));
    let faults = counters.row("page-faults");
    assert!((8000..8500).contains(&faults.number("last")), "{faults:?}");
    assert_eq!(
        (&faults["min"], &faults["max"], &faults["scope"]),
        (&json!(0), &faults["last"], &json!("thread"))
    );
    assert!(lab.stdout("skewline report run").contains("of it in many"));
}

#[test]
fn a_breakpoint_counts_exactly_when_read_and_when_sampled() {
    let lab = Lab::with(&format!("{TRACED} -no-pie"), "faults.c");
    let name = format!("mem:{}/4:w", lab.stdout("./faults").trim());
    for period in ["", "@1", "@100"] {
        lab.measure(&format!("-x cpu -e counter:{name}{period} -- ./faults"));
        let flat = lab.report("flat");
        assert_eq!(
            ["writes", "all", "few"].map(|function| metric(&flat, function, &name)),
            [1400, 1400, 0],
            "{period}"
        );
        assert_eq!(lab.report("counters").row(&name)["last"], 1400);
    }
}

#[test]
fn overflow_samples_need_no_instrumentation() {
    in_one_of_three(|times| {
        let lab = Lab::with(PLAIN, "faults.c");
        lab.measure("-e counter:page-faults@10 -- ./faults");
        let tree = lab.report("tree");
        for (path, faults) in [("main/all/few", 1000), ("stay/all/many", 3000)] {
            let found = metric(&tree, path, "page-faults");
            assert!(found.abs_diff(faults) < 100, "{found} on {path}");
        }
        let sampled = tree.row("main/all/none").time("total_cpu_ns");
        times.at_least("the time that is still sampled", sampled, ms(10));
    })
}

#[test]
fn without_calls_there_are_only_totals_of_all_threads() {
    let lab = Lab::with(PLAIN, "faults.c");
    lab.measure("-e counter:page-faults -- ./faults");
    assert!((8000..8500).contains(&lab.report("counters").row("page-faults").number("last")));
    assert_eq!(lab.report("flat").row("none")["metrics"], json!({"page-faults": null}));
}

#[test]
fn a_descriptor_that_the_program_takes_over_is_left_alone() {
    let lab = Lab::with(TRACED, "faults.c");
    lab.measure("-e counter:page-faults -- ./faults reuse");
    assert!(lab.report("flat").gap("counter-failed").contains("closed its descriptor"));
}

#[test]
fn a_child_that_closes_all_descriptors_is_a_gap_only_if_it_works_on() {
    let lab = Lab::with(PLAIN, "closing_child.c");
    lab.measure("-x cpu -e counter:page-faults -- ./closing_child");
    lab.report("counters").assert_complete();
    lab.measure("-x cpu -e counter:page-faults -- ./closing_child work");
    assert!(lab.report("counters").gap("counter-failed").contains("closed its descriptor"));
}

#[test]
fn a_counter_that_cannot_open_is_a_gap_and_never_zero() {
    let lab = Lab::with(TRACED, "faults.c");
    // No processor has this many breakpoints.
    let requests: String =
        (1..=16).map(|place| format!("-e counter:mem:{:#x}/4:w ", 0x1000 * place)).collect();
    let stderr = lab.measure(&format!("-q {requests} -- ./faults")).stderr;
    assert!(stderr.contains("mem:0x10000/4:w"), "{stderr}");
    let flat = lab.report("flat");
    assert!(flat.gap("counter-failed").contains("mem:0x10000/4:w"));
    let metrics = &flat.row("few")["metrics"];
    assert_eq!(
        (&metrics["mem:0x1000/4:w"], &metrics["mem:0x10000/4:w"]),
        (&json!(0), &Value::Null)
    );
}

#[test]
fn a_wrong_request_is_refused_with_its_mend() {
    let lab = Lab::new();
    for (request, mend) in [
        ("page-fautls", "page-faults"),
        ("page-faults@often", "period"),
        ("task-clock@10", "100000"),
        ("cs@1", "system calls"),
    ] {
        let stderr = lab
            .execute(&format!("skewline run -o run -e counter:{request} -- true"))
            .exits(125)
            .stderr;
        assert!(stderr.contains(mend) && stderr.lines().count() == 1, "{stderr}");
        assert!(!lab.path("run").exists());
    }
}

#[test]
fn the_list_calls_available_only_what_opens() {
    let lab = Lab::with(PLAIN, "deny_perf.c");
    let list = |prefix| {
        Report::parse(&lab.stdout(&format!("{prefix} skewline list counters --format json")))
    };
    let (here, denied) = (list(""), list("./deny_perf"));
    assert_eq!(here.row("page-faults")["available"], true);
    assert!(here.rows.iter().all(|row| row["available"] == row["reason"].is_null()));
    assert!(
        denied.rows.iter().all(|row| row["available"] == false && !row.text("reason").is_empty())
    );
}

#[test]
fn a_sampled_clock_says_that_it_lacks_the_kernel() {
    let lab = Lab::new();
    lab.measure("-e counter:task-clock@1000000 -- dd if=/dev/urandom of=/dev/null bs=1M count=300");
    assert!(lab.report("flat").gap("counter-failed").contains("`task-clock` is not sampled"));
}

#[test]
fn sampling_a_counter_leaves_the_program_its_own_interruptions() {
    let lab = Lab::with("gcc", "harm/alarm.c");
    lab.measure("-e counter:task-clock@100000 -- ./alarm");
    assert!(lab.report("counters").row("task-clock").number("samples") > 0);
    let refusal = lab.execute("skewline run -e counter:page-faults@1 -- ./alarm").stderr;
    assert!(refusal.contains("with a period below 2"), "{refusal}");
}
