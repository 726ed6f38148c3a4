//! However a program ends, or fails to, every completed event is in the report.

use std::os::unix::process::ExitStatusExt;

use serde_json::{Value, json};

use crate::support::{Job, Lab, TRACED, wait_until};

/// Checks a run of `endings` that got as far as `end`.
#[track_caller]
pub fn assert_ended(lab: &Lab, state: &str, signal: Option<i32>) {
    lab.report("tree").assert_calls(&[
        ("main", 1),
        ("main/work", 100_000),
        ("main/end", 1),
        ("bystander", 1),
        ("bystander/work", 100_000),
    ]);
    let threads = lab.report("threads");
    let rows: Vec<_> = threads.rows.iter().filter(|row| row["program"] == "endings").collect();
    assert_eq!(rows.len(), 2, "{threads:#?}");
    for row in &rows {
        assert_eq!((row.text("state"), &row["signal"]), (state, &Value::from(signal)), "{row:?}");
    }
    if matches!(state, "killed" | "running") {
        assert_eq!(rows[0]["last_path"], json!(["main", "end"]));
        assert_eq!(rows[1]["last_path"], json!(["bystander"]));
    } else {
        threads.assert_complete();
    }
}

/// A run of `endings` whose whole process group was killed, so that nothing has finished it.
pub fn killed_with_its_group() -> Lab {
    let lab = Lab::with(TRACED, "endings.c");
    kill_group(lab.start_run("-- ./endings wait").ready(), &lab);
    lab
}

fn kill_group(job: Job, lab: &Lab) {
    let live = lab.run_files("live").remove(0);
    let pid = live.to_str().unwrap().rsplit('-').nth(2).unwrap().to_owned();
    job.signal_group(libc::SIGKILL);
    assert_eq!(job.wait().status.signal(), Some(libc::SIGKILL));
    // Whether anyone reaps the orphan is up to the machine.
    wait_until("the program is dead", || {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        status.is_empty() || status.contains("State:\tZ") && status.contains("Threads:\t1\n")
    });
}

fn assert_dies(way: &str, signal: i32, name: &str) {
    let lab = Lab::with(TRACED, "endings.c");
    let summary = lab.start_run(&format!("-- ./endings {way}")).finish().exits(128 + signal).stderr;
    assert_ended(&lab, "killed", Some(signal));
    assert!(lab.report("flat").gap("killed").contains(name));
    assert!(summary.contains(name), "{summary}");
}

#[test]
fn sigkill() {
    assert_dies("kill", libc::SIGKILL, "SIGKILL");
}

#[test]
fn segmentation_fault() {
    assert_dies("fault", libc::SIGSEGV, "SIGSEGV");
}

#[test]
fn abort() {
    assert_dies("abort", libc::SIGABRT, "SIGABRT");
}

#[test]
fn stack_overflow() {
    let lab = Lab::with(TRACED, "recursion.c");
    let job = lab.start_run("-- prlimit --stack=262144 ./recursion 100000000 0 0");
    job.finish().exits(128 + libc::SIGSEGV);
    let flat = lab.report("flat");
    assert!(flat.gap("killed").contains("SIGSEGV"));
    assert!(flat.row("descend").number("calls") > 2000);
}

#[test]
fn bare_exit() {
    let lab = Lab::with(TRACED, "endings.c");
    lab.start_run("-- ./endings _exit").finish().exits(3);
    assert_ended(&lab, "exited", None);
}

#[test]
fn exec() {
    let lab = Lab::with(TRACED, "endings.c");
    lab.measure("-- ./endings exec");
    assert_ended(&lab, "replaced", None);
}

#[test]
fn the_signal_of_a_grandchild_is_known_from_its_parent() {
    let lab = Lab::with(TRACED, "endings.c");
    lab.write("job.sh", "./endings fault\ntrue\n");
    lab.measure("-- sh job.sh");
    assert_ended(&lab, "killed", Some(libc::SIGSEGV));
}

#[test]
fn sigkill_of_the_whole_group() {
    let lab = killed_with_its_group();
    assert_ended(&lab, "killed", None);
    lab.report("summary").gap("killed");
}

#[test]
fn sigkill_of_the_whole_group_in_full_flight() {
    let lab = Lab::with(TRACED, "aggregate.c");
    kill_group(lab.start_run("-- ./aggregate").ready(), &lab);
    let done =
        u64::from_ne_bytes(std::fs::read(lab.path("aggregate.bin")).unwrap().try_into().unwrap());
    let calls = lab.report("flat").row("work").number("calls");
    assert!((done..=done + 1).contains(&calls), "{calls} calls, of which {done} returned");
}

#[test]
fn a_killed_run_reads_where_it_cannot_be_finished() {
    let lab = killed_with_its_group();
    lab.stdout("chmod -R a-w run");
    assert_ended(&lab, "killed", None);
    assert_eq!(lab.run_files("trace").len(), 0);
    lab.stdout("chmod -R u+w run");
}

#[test]
fn a_hang_can_be_studied() {
    let lab = Lab::with(TRACED, "endings.c");
    let job = lab.start_run("-- ./endings wait").ready();
    assert_ended(&lab, "running", None);
    assert!(lab.report("summary").gap("running").contains("still running"));
    job.finish().exits(0);
    assert_ended(&lab, "exited", None);
}

#[test]
fn reports_keep_up_with_a_busy_program() {
    let lab = Lab::with(TRACED, "calls.c");
    let job = lab.start_run("-q --keep-all -- ./calls 3000000");
    let mut last_steps = 0;
    wait_until("the program has started", || {
        lab.path("run").exists() && lab.run_files("log").len() + lab.run_files("trace").len() > 0
    });
    wait_until("the report has every call", || {
        let tree = lab.report("tree");
        assert!(tree.gaps.iter().all(|gap| gap["kind"] != "damaged-file"), "{:#?}", tree.gaps);
        let calls = tree.calls();
        let count = |path| calls.get(path).copied().unwrap_or(0);
        let steps = count("main/step");
        assert!(steps >= last_steps && 2 * steps - count("main/step/leaf") <= 2, "{calls:?}");
        last_steps = steps;
        steps == 3_000_000
    });
    job.finish().exits(0);
}

#[test]
fn a_signal_for_skewline_reaches_the_program() {
    let lab = Lab::with(TRACED, "endings.c");
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGUSR1] {
        let job = lab.start_run("-- ./endings wait").ready();
        job.signal(signal);
        job.wait().exits(128 + signal);
        assert_ended(&lab, "killed", Some(signal));
    }
}

#[test]
fn an_interrupt_of_the_whole_group_still_gives_a_summary() {
    let lab = Lab::with(TRACED, "endings.c");
    let job = lab.start_run("-- ./endings wait").ready();
    job.signal_group(libc::SIGINT);
    let summary = job.wait().exits(128 + libc::SIGINT).stderr;
    assert!(summary.contains("SIGINT"), "{summary}");
}
