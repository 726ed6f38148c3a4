//! `skewline diff`.

use serde_json::{Value, json};

use crate::support::{Lab, MPICH, Report, Row, TRACED, in_one_of_three, ms, wait_until};

/// Builds a version under this name, and records it into the directory `NAME.run`.
fn record(lab: &Lab, name: &str, compiler: &str, options: &str) {
    lab.build_as(compiler, "versions.c", name);
    lab.stdout(&format!("skewline run -o {name}.run {options} -- ./{name}"));
}

fn diff(lab: &Lab, arguments: &str) -> Report {
    Report::parse(&lab.stdout(&format!("skewline diff --format json {arguments}")))
}

fn function<'a>(diff: &'a Report, name: &str) -> &'a Row {
    diff.only(|row| row["kind"] == "function" && row["name"] == name)
}

#[test]
fn finds_what_a_rebuild_changed_and_not_what_sampling_did() {
    in_one_of_three(|times| {
        let lab = Lab::new();
        record(&lab, "old", "gcc -O1 -g0", "-e cpu@150Hz");
        record(&lab, "new", "clang -O2 -g0 -DSOLVE_MS=650 -DNAP_MS=400", "");
        let changes = diff(&lab, "old.run new.run");
        assert_eq!(changes.rows[0]["name"], "solve", "{changes:#?}");
        times.about_ms(function(&changes, "solve"), "change_ns", 600);
        let path = changes.only(|row| row["kind"] == "path" && row["name"] == "solve");
        assert_eq!(path.names("path"), ["main", "step", "solve"]);
        let steady = changes.time("after_ns", |row| row["name"] == "steady");
        times.at_most("the time of steady that is listed", steady, ms(0));
        let wait = changes.only(|row| row["kind"] == "wait");
        assert_eq!((wait.text("name"), wait.key()), ("join", "main/pthread_join".to_owned()));
        times.at_least("the longer wait", wait.time("change_ns"), ms(200));

        let back = diff(&lab, "new.run old.run");
        let change_ns = |diff| function(diff, "solve")["change_ns"].as_i64().unwrap();
        assert_eq!(change_ns(&back), -change_ns(&changes));
        assert!(lab.stdout("skewline diff old.run new.run").contains("main > step > solve"));
        assert!(lab.stdout("skewline diff old.run new.run --format csv").starts_with("kind,name,"));
        assert_eq!(diff(&lab, "new.run new.run").rows, []);
    });
}

#[test]
fn a_change_that_has_too_few_samples_is_named_as_in_doubt() {
    in_one_of_three(|times| {
        // A thread that shares its core gets fewer samples, which are too coarse for this.
        let lab = Lab::alone();
        record(&lab, "old", "gcc -O1 -g0 -DSOLVE_MS=100", "");
        record(&lab, "new", "gcc -O1 -g0 -DSOLVE_MS=135", "");
        for (run, solve_ms) in [("old", 100), ("new", 135)] {
            let flat = Report::parse(
                &lab.stdout(&format!("skewline report {run}.run --view flat --format json")),
            );
            for (name, planned_ms) in [("steady", 150), ("solve", solve_ms)] {
                times.within(name, flat.row(name).time("total_cpu_ns"), ms(planned_ms), ms(8));
            }
        }
        if times.agree() {
            let gap = diff(&lab, "old.run new.run").gap("too-few-samples");
            assert!(gap.contains("too short to tell whether solve changed"), "{gap}");
        }
        diff(&lab, "new.run new.run").assert_complete();
    });
}

#[test]
fn timed_calls_are_compared_only_with_timed_calls() {
    let lab = Lab::new();
    record(&lab, "old", TRACED, "");
    record(&lab, "new", &format!("{TRACED} -DSOLVE_MS=900"), "-x cpu");
    record(&lab, "plain", "gcc -O2", "");
    let changes = diff(&lab, "old.run new.run");
    let solve = function(&changes, "solve");
    assert_eq!((solve.text("clock"), solve.number("after_count")), ("elapsed", 1));
    assert!(changes.rows.iter().all(|row| row["clock"] != "cpu"), "{changes:#?}");
    assert!(changes.gap("not-comparable").contains("only the run before has the source cpu"));

    let changes = diff(&lab, "old.run plain.run");
    assert!(changes.gap("not-comparable").contains("compared by their samples"));
    assert!(changes.rows.iter().all(|row| row["name"] != "steady" || row["clock"] == "cpu"));
}

#[test]
fn instrumenting_is_no_gain_for_a_timed_caller() {
    let lab = Lab::new();
    record(&lab, "both", TRACED, "");
    record(
        &lab,
        "outer",
        &format!("{TRACED} -finstrument-functions-exclude-function-list=solve"),
        "",
    );
    let changes = diff(&lab, "outer.run both.run");
    let mut of_step = changes.rows.iter().filter(|row| row["name"] == "step");
    assert!(of_step.all(|row| row.number("after_ns") >= 50_000_000), "{changes:#?}");
    assert!(changes.gap("not-comparable").contains("1 function"));
}

#[test]
fn messages_are_compared_across_rank_counts() {
    let lab = Lab::with("mpicc.mpich -O1", "mpi/ring.c");
    for ranks in [2, 3] {
        lab.stdout(&format!("skewline run -o {ranks} -- {MPICH} -n {ranks} ./ring"));
    }
    let launch = format!("{MPICH} -n 2 ./ring");
    lab.write("twice.sh", &format!("{launch} && {launch}"));
    lab.stdout("skewline run -o twice -- sh twice.sh");
    let sends = |arguments| {
        let fields = ["from", "to", "before_count", "after_count", "before_bytes", "after_bytes"];
        let rows = diff(&lab, arguments).rows.into_iter().filter(|row| row["kind"] == "messages");
        Value::from_iter(rows.map(|row| Value::from_iter(fields.map(|field| row[field].clone()))))
    };
    assert_eq!(sends("2 3"), json!([[null, null, 6, 9, 240, 360]]));
    assert_eq!(sends("2 3 --per-rank"), json!([]));
    assert_eq!(
        sends("2 twice"),
        json!([[null, null, 6, 12, 240, 480], [0, 1, 3, 6, 120, 240], [1, 0, 3, 6, 120, 240]])
    );
    let sums = diff(&lab, "2 3");
    assert_eq!(
        sums.only(|row| row["kind"] == "mpi" && row["name"] == "MPI_Allreduce")["after_bytes"],
        12
    );
}

#[test]
fn the_status_tells_a_slower_run_from_a_broken_one() {
    let lab = Lab::new();
    record(&lab, "a", "gcc", "");
    record(&lab, "b", "gcc -DNAP_MS=500", "");
    let report: Value =
        serde_json::from_str(&lab.stdout("skewline diff a.run b.run --format json")).unwrap();
    let [a, b] =
        ["before", "after"].map(|run| report["totals"][run]["elapsed_ns"].as_f64().unwrap());
    assert!(a >= 2e8 && b >= 7e8, "{report}");
    let (fast, slow) = if a < b { ("a.run", "b.run") } else { ("b.run", "a.run") };
    let growth = 100.0 * (a.max(b) / a.min(b) - 1.0);
    let gate = |runs: [&str; 2], limit: f64| {
        lab.execute(&format!("skewline diff {} --fail-above {limit}%", runs.join(" ")))
    };
    assert!(gate([fast, slow], growth * 0.99).exits(1).stderr.contains("beyond the limit"));
    gate([fast, slow], growth * 1.01).exits(0);
    gate([slow, fast], 0.0).exits(0);

    lab.execute("skewline run -o crashed -- ./a crash").exits(134);
    assert!(
        gate([slow, "crashed"], 5.0)
            .exits(2)
            .stderr
            .contains("crashed is damaged or did not reach its end")
    );
    assert!(diff(&lab, "a.run crashed").gap("killed").starts_with("after: "));
    assert!(gate([fast, "nowhere"], 5.0).exits(2).stderr.contains("nowhere"));
}

fn with_children() -> Lab {
    let lab = Lab::with(TRACED, "endings.c");
    lab.copy("dismissing.py");
    lab
}

/// The status of `--fail-above` on the run and itself. The summary must agree with it.
#[track_caller]
fn verdict(lab: &Lab) -> Option<i32> {
    let has = |kind| lab.report("threads").gaps.iter().any(|gap| gap["kind"] == kind);
    wait_until("every process has ended", || !has("running"));
    let (status, summary) = (
        lab.execute("skewline diff run run --fail-above 5").status,
        lab.stdout("skewline report run"),
    );
    assert_eq!(has("killed"), !status.success(), "{summary}");
    assert!(!status.success() || !summary.contains("Last seen"), "{summary}");
    status.code()
}

#[test]
fn a_child_that_its_own_job_ended_is_healthy() {
    let lab = with_children();
    lab.write("pipe.sh", "seq 10000000 | head -1");
    let ways =
        ["pool", "reaped", "unreaped", "group"].map(|way| format!("python3 dismissing.py {way}"));
    for command in ways.iter().map(String::as_str).chain(["sh pipe.sh"]) {
        lab.measure(&format!("-- {command}"));
        assert_eq!(verdict(&lab), Some(0), "{command}");
    }
    lab.measure("-- python3 dismissing.py reaped");
    let threads = lab.report("threads --thread 0");
    let child = threads.only(|row| row["program"] == "endings");
    assert_eq!(json!([child["state"], child["signal"]]), json!(["killed", libc::SIGKILL]));
}

#[test]
fn a_job_that_was_stopped_or_crashed_is_not_healthy() {
    let lab = with_children();
    for script in [
        "python3 dismissing.py watchdog",
        "timeout 0.2 sleep 100; true",
        "./endings fault; true",
        "./endings kill; true",
        // Its reader is outside the job.
        "sh -c 'kill -PIPE $$'; exit $?",
        "kill $$",
    ] {
        lab.write("job.sh", script);
        lab.start_run("-- sh job.sh").finish();
        assert_eq!(verdict(&lab), Some(2), "{script}");
    }

    let job = lab.start_run("-- python3 dismissing.py outside").ready();
    let threads = lab.report("threads --thread 0");
    let child = threads.only(|row| row["program"] == "endings").number("pid");
    // SAFETY: the call takes only numbers. The child waits, so the id is still its own.
    unsafe { libc::kill(child as i32, libc::SIGTERM) };
    job.finish().exits(0);
    assert_eq!(verdict(&lab), Some(2));
}
