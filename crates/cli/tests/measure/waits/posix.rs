use super::{assert_found, notes, passes};
use crate::support::{Lab, TRACED, in_one_of_three, ms, wait_until};

const SCENARIOS: [[&str; 4]; 6] = [
    ["held_mutex", "lock", "pthread_mutex_lock", "delay"],
    ["sleeping_holder", "lock", "pthread_mutex_lock", "[asleep]"],
    ["held_for_writing", "lock", "pthread_rwlock_rdlock", "delay"],
    ["held_for_reading", "lock", "pthread_rwlock_wrlock", "delay"],
    ["late_signal", "condition", "pthread_cond_wait", "delay"],
    ["late_arrival", "barrier", "pthread_barrier_wait", "delay"],
];

fn assert_all_found(compiler: &str) {
    in_one_of_three(|times| {
        let lab = Lab::alone();
        lab.build(compiler, "threads/posix.c");
        let output = lab.measure("-- ./posix").stdout;
        let waits = lab.report("waits");
        waits.assert_complete();
        SCENARIOS
            .into_iter()
            .for_each(|scenario| assert_found(&waits, &output, scenario, (2, 2), times));

        let time = |scenario, thread: u64, field| {
            notes(&output, scenario).iter().find(|row| row["thread"] == thread).unwrap().time(field)
        };
        let waited = |call, cause: u64| {
            waits.time("wait_ns", |row| {
                row["thread"] == 0 && row["cause_thread"] == cause && passes(row, "path", call)
            })
        };
        let joined = time("late_end", 2, "from_ns") - time("late_end", 0, "from_ns");
        times.within_a_tenth("the join", waited(&["pthread_join"], 2), joined);
        if !times.agree() {
            return;
        }

        let summary = lab.report("summary");
        let finding =
            summary.only(|row| row.text("finding").contains("under held_mutex")).text("finding");
        let start = "In thread 2, burn_ms under delay holds a lock and makes threads 0, 1 wait";
        assert!(finding.starts_with(start), "{finding}");
    })
}

#[test]
fn with_gcc() {
    assert_all_found("gcc -O2");
}

#[test]
fn with_clang_and_instrumentation() {
    assert_all_found("clang -O2 -finstrument-functions");
}

#[test]
fn keep_their_contracts_and_record_only_blocking() {
    let lab = Lab::with("gcc -O2", "threads/contracts.c");
    lab.measure("-- ./contracts");
    let tree = lab.report("tree");
    tree.assert_complete();
    assert_eq!(tree.row("main/pthread_create")["calls"], 2);
    assert!(
        tree.rows.iter().all(|row| row["calls"].is_null() || !passes(row, "path", &["free_locks"])),
        "{tree:#?}"
    );
    assert!(lab.report("threads").sum("events") < 100);
    lab.measure("-x pthreads -- ./contracts");
    assert_eq!(lab.report("threads").sum("events"), 0);
}

#[test]
fn a_deadlock_is_named_after_an_exit_in_a_handler_and_every_thread_is_last_seen() {
    let lab = Lab::with("gcc -O2", "threads/standstill.c");
    for (ending, idlers) in [("exit", 1000), ("_exit", 2)] {
        let job = lab.start_run(&format!("-- ./standstill {ending} {idlers}")).ready();
        let is_named = || lab.report("summary").rows.iter().any(|row| row["kind"] == "deadlock");
        wait_until("the deadlock is named", is_named);
        job.signal(libc::SIGTERM);
        let text = job.wait().exits(libc::SIGTERM).stderr;
        assert!(is_named(), "{text}");
        let section = text.split_once("Last seen\n").expect(&text).1.split("\n\n").next().unwrap();
        let section = section.replace("\n    ", " ");
        assert!(
            section.contains(
                "thread 1, waiting for thread 0: take_both > pthread_mutex_lock at standstill.c:"
            ),
            "{text}"
        );
        assert!(
            section.contains("at its start, with no sample (")
                && section.contains(" before the end)"),
            "{text}"
        );
        assert!(section.lines().count() <= 9, "{text}");

        let threads = lab.report("threads");
        assert_eq!(threads.rows.len(), idlers + 2);
        for row in threads.rows.iter().filter(|row| row["events"] == 0 && row["samples"] == 0) {
            assert_eq!(row["last_age_ns"], row["wall_ns"], "{row:?}");
        }
        // No younger deadlock is named. The thread that took the signal may have been sampled since.
        let in_deadlock = &threads.rows[..2];
        assert!(
            in_deadlock.iter().any(|row| row.number("last_age_ns") >= 20_000_000),
            "{in_deadlock:?}"
        );
    }
}

#[test]
fn a_deadlock_is_named_while_it_lasts_and_after_a_kill() {
    let lab = Lab::with("gcc -O2", "threads/embrace.c");
    let job = lab.start_run("-- ./embrace").ready();
    let cycle = "There is a deadlock, a cycle in which thread 0 waits in pthread_mutex_lock under take_both for \
        thread 1; thread 1 waits in pthread_mutex_lock under take_both for thread 0.";
    let is_named = || lab.report("summary").rows.iter().any(|row| row["finding"] == cycle);
    wait_until("the deadlock is named", is_named);
    job.signal_group(libc::SIGKILL);
    job.wait();
    assert!(is_named(), "{:#?}", lab.report("summary"));
    assert!(
        lab.stdout("skewline report run")
            .contains("thread 1, waiting for thread 0: take_both > pthread_mutex_lock")
    );
}

#[test]
fn threads_that_throw_and_unload_finish_when_sampled_often() {
    let lab = Lab::with("g++ -O2", "threads/churn.cpp");
    lab.build(&format!("{TRACED} -shared -fPIC"), "plugin.c");
    lab.measure("-e cpu@2kHz -- ./churn");
    let threads = lab.report("threads");
    assert!(
        threads.assert_complete().rows[1..].iter().all(|row| row.number("samples") > 50),
        "{threads:#?}"
    );
}

#[test]
fn time_limits_other_processes_and_deep_tasks() {
    in_one_of_three(|times| {
        let lab = Lab::alone();
        lab.build("gcc -O2 -fopenmp", "threads/corners.c");
        lab.measure("-- ./corners limits");
        let waits = lab.report("waits");
        times.at_least(
            "the wait",
            waits.only(|row| row["kind"] == "condition").time("wait_ns"),
            ms(200),
        );
        lab.measure("-- ./corners shared");
        let waits = lab.report("waits");
        assert!(waits.rows[0]["cause_thread"].is_null(), "{waits:#?}");
        times.at_least("the wait for another process", waits.rows[0].time("wait_ns"), ms(200));
        lab.measure("-- prlimit --stack=8388608 ./corners deep");
        assert_eq!(
            lab.report("flat").only(|row| row.key().starts_with("omp task @"))["calls"],
            12000
        );
    })
}

#[test]
fn the_critical_path_goes_through_the_children_that_were_waited_for() {
    let lab = Lab::with("gcc -O2", "threads/bystander.c");
    for way in ["", "sleep"] {
        lab.measure(&format!("-- ./bystander {way}"));
        let (parent, path) =
            (lab.report("threads").rows[0].number("pid"), lab.report("critical-path"));
        assert!(path.rows.iter().all(|row| row["pid"] == parent), "{path:#?}");
    }
    lab.write("script", "sleep 0.2 &\nsleep 0.5\nwait\ntrue\n");
    lab.measure("-- sh script");
    let path = lab.report("critical-path");
    assert!(
        path.rows[0]["program"] == "sleep" && path.rows[0].number("total_ns") > 450_000_000,
        "{path:#?}"
    );
}
