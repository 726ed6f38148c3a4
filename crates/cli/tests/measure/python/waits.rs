//! Who waits for whom in a Python program.

use super::{DEBIAN, finding, lab_with, line, plain_path, with_packages};
use crate::support::{Lab, OPEN_MPI, Report, Row, in_one_of_three, ms, wait_until};

fn is_wait(row: &Row, kind: &str, thread: u32, part: &str) -> bool {
    row["kind"] == kind && row["thread"] == thread && plain_path(row, "path").contains(part)
}

#[test]
fn a_rank_waits_for_a_python_function_of_another() {
    in_one_of_three(|times| {
        let lab = lab_with(Lab::alone(), "stencil.py");
        lab.measure(&format!("-- {OPEN_MPI} -n 2 {} stencil.py", with_packages()));
        let calls = lab.report("mpi");
        let site = &calls.assert_complete().row("MPI_Sendrecv")["sites"][0];
        assert_eq!(
            (&site["line"], &site["calls"]),
            (&line("stencil.py", "first").into(), &40.into())
        );
        assert_eq!(lab.report("tree").row("<module>/main/halo/MPI_Barrier")["calls"], 40);
        let causes = lab.report("causes");
        let is_cause =
            |row: &Row| row["rank"] == 1 && row.key().starts_with("<module>/main/chemistry");
        if times.within("the cost", causes.time("cost_ns", is_cause), ms(500), ms(100)) {
            let text = finding(&lab.report("summary"), "late-sender").text("finding").to_owned();
            assert!(
                text.starts_with("In rank 1, burn under chemistry makes rank 0 wait"),
                "{text}"
            );
            assert!(text.ends_with("MPI_Sendrecv under halo."), "{text}");
        }
    });
}

pub(super) fn check_gil(python: &str) {
    in_one_of_three(|times| {
        let lab = lab_with(Lab::alone(), "waits.py");
        lab.measure(&format!("-- {python} waits.py gil"));
        let waits = lab.report("waits");
        let is_held_by_peer =
            |row: &Row| row["kind"] == "gil" && row["thread"] != 0 && row["cause_thread"] != 0;
        if times.at_least("waits for the GIL", waits.time("wait_ns", is_held_by_peer), ms(600)) {
            let summary = lab.report("summary");
            assert!(
                plain_path(finding(&summary, "gil"), "cause_path").starts_with("run/parse/burn"),
                "{python}"
            );
        }
    });
}

#[test]
fn threads_take_turns_at_the_gil() {
    check_gil(DEBIAN);
}

pub(super) fn check_locks(python: &str) {
    in_one_of_three(|times| {
        let lab = lab_with(Lab::alone(), "waits.py");
        let waits_of = |kind| -> Report {
            lab.measure(&format!("-- {python} waits.py {kind}"));
            lab.report("waits")
        };
        let waits = waits_of("lock");
        let is_lock =
            |row: &Row| is_wait(row, "lock", 2, "want/lock acquire") && row["cause_thread"] == 1;
        if times.within("the lock", waits.time("wait_ns", is_lock), ms(200), ms(50)) {
            assert_eq!(waits.only(is_lock)["sites"][0]["line"], line("waits.py", "wanted"));
            assert!(
                plain_path(waits.only(is_lock), "cause_path").starts_with("run/hold"),
                "{python}"
            );
        }
        times.within(
            "the join",
            waits.time("wait_ns", |row| is_wait(row, "join", 0, "run/join")),
            ms(300),
            ms(50),
        );
        let is_queue =
            |row: &Row| is_wait(row, "condition", 2, "consume/get") && row["cause_thread"] == 1;
        times.within("the queue", waits_of("queue").time("wait_ns", is_queue), ms(300), ms(50));
        // A pool's idle threads all wait at one lock, which none of them holds.
        times.at_most(
            "idle threads",
            waits_of("idle").time("wait_ns", |row| row["kind"] == "lock"),
            ms(10),
        );
    });
}

#[test]
fn locks_queues_and_joins_have_their_causes() {
    check_locks(DEBIAN);
}

/// Stops a job once its summary has `sign`, and returns that in one line.
fn summary_of_hang(lab: &Lab, arguments: &str, sign: &str) -> String {
    let (job, mut text) = (lab.start_run(arguments).ready(), String::new());
    wait_until(sign, || {
        text = Vec::from_iter(lab.stdout("skewline report run").split_whitespace()).join(" ");
        text.contains(sign)
    });
    job.signal(libc::SIGTERM);
    job.wait();
    text
}

pub(super) fn check_hung_threads(python: &str) {
    let lab = lab_with(Lab::new(), "waits.py");
    let place = format!("cross > lock acquire at waits.py:{}", line("waits.py", "crossed"));
    summary_of_hang(&lab, &format!("-- {python} waits.py deadlock"), &place);
}

#[test]
fn a_deadlock_of_two_locks_is_named_with_its_line() {
    check_hung_threads(DEBIAN);
    let lab = lab_with(Lab::new(), "waits.py");
    let text =
        summary_of_hang(&lab, &format!("-- {DEBIAN} waits.py deadlock"), "here is a deadlock");
    assert!(text.contains("thread 1 waits in lock acquire under cross for thread 2"), "{text}");
    assert_eq!(
        text.matches(&format!("lock acquire at waits.py:{}", line("waits.py", "crossed"))).count(),
        2,
        "{text}"
    );
}

#[test]
fn the_odd_rank_of_a_hung_job_stands_out() {
    let lab = lab_with(Lab::new(), "hang.py");
    let job = format!("-- {OPEN_MPI} -n 4 {} hang.py", with_packages());
    let others = format!(
        "ranks 0, 1, 3, thread 0, waiting for rank 2: <module> > MPI_Barrier at hang.py:{}",
        line("hang.py", "the others")
    );
    let odd = format!(
        "rank 2, thread 0: <module> > read_settings > [asleep] at hang.py:{} (for ",
        line("hang.py", "the odd one")
    );
    summary_of_hang(&lab, &job, &others);
    let text = Vec::from_iter(lab.stdout("skewline report run").split_whitespace()).join(" ");
    assert!(text.contains(&odd), "{text}");
}

pub(super) fn check_pool(python: &str, arguments: &str) {
    in_one_of_three(|times| {
        let lab = lab_with(Lab::alone(), "pool.py");
        lab.measure(&format!("-- {python} pool.py {arguments}"));
        let path = lab.report("critical-path");
        let heavy = path.time("total_ns", |row| row.key().contains("/heavy/"));
        if times.within("the long task on the critical path", heavy, ms(600), ms(100)) {
            let summary = lab.report("summary");
            let found = finding(summary.assert_complete(), "workers");
            assert!(found.text("finding").starts_with("In pool.py (pid "), "{found:?}");
            assert!(
                plain_path(found, "cause_path").contains("/heavy/burn"),
                "{python} {arguments}: {found:?}"
            );
        }
    });
}

#[test]
fn a_parent_waits_for_the_work_of_its_pool() {
    ["fork", "spawn", "forkserver pool"].iter().for_each(|how| check_pool(DEBIAN, how));
}

#[test]
fn a_script_that_replaces_itself_is_no_worker() {
    let again =
        "s=__import__('sys');__import__('os').execv(s.executable,[s.executable]+s.argv[1:])";
    check_pool(&format!("{DEBIAN} -c {again}"), "fork");
}
