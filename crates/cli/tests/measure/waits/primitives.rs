//! Waits beyond POSIX's mutexes and conditions, and the gaps for those that cannot be recorded. Each
//! planted delay is a sleep, so it lasts at least its 80 ms however busy the machine is.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::passes;
use crate::support::{Lab, Report};

/// The waiter may reach its call only after the sleep has begun.
const LEAST_NS: u64 = 30_000_000;

#[track_caller]
fn assert_wait(waits: &Report, path: &[&str], kind: &str, cause: Value) {
    let is_it = |row: &&crate::support::Row| {
        row["thread"] == 0 && passes(row, "path", path) && row["kind"] == kind
    };
    let wait = waits.rows.iter().filter(is_it).max_by_key(|row| row.number("wait_ns"));
    let wait = wait.unwrap_or_else(|| panic!("no {kind} in {path:?}: {waits:#?}"));
    assert!(wait.number("wait_ns") >= LEAST_NS && wait["cause_thread"] == cause, "{wait:?}");
}

#[test]
fn each_kind_of_object_has_its_wait_and_its_cause() {
    let lab = Lab::with("gcc -O2", "threads/primitives.c");
    lab.measure("-- ./primitives");
    let waits = lab.report("waits");
    waits.assert_complete();
    for (scenario, call, kind) in [
        ("c11_mutex", "mtx_lock", "lock"),
        ("spin_lock", "pthread_spin_lock", "lock"),
        ("late_post", "sem_wait", "condition"),
        ("bare_futex", "futex wait", "condition"),
        ("late_signal", "cnd_wait", "condition"),
        ("kept_mutex", "cnd_wait", "lock"),
        ("main", "thrd_join", "join"),
    ] {
        assert_wait(&waits, &[scenario, call], kind, json!(1));
    }
    assert_wait(&waits, &["shared_semaphore", "sem_wait"], "condition", Value::Null);
    let tree = lab.report("tree");
    let calls =
        tree.rows.iter().filter(|row| row["calls"] == 1 && passes(row, "path", &["contracts"]));
    let blocked = calls.map(|row| row.text("name")).collect::<BTreeSet<_>>().into_iter();
    assert_eq!(
        Vec::from_iter(blocked.filter(|&call| call != "mtx_unlock")),
        ["futex wait", "mtx_timedlock", "sem_timedwait"]
    );
}

#[test]
fn a_mutex_of_rust_has_its_wait() {
    let lab = Lab::with("rustc", "threads/mutex.rs");
    lab.measure("-- ./mutex");
    assert_wait(&lab.report("waits"), &["mutex::main", "futex wait"], "condition", json!(1));
}

#[test]
fn dependences_are_waits_or_gaps() {
    for compiler in ["gcc", "clang"] {
        let lab = Lab::with(&format!("{compiler} -O2 -fopenmp"), "threads/dependences.c");
        for construct in ["task", "taskwait"] {
            lab.measure(&format!("-- ./dependences {construct}"));
            assert_wait(
                lab.report("waits").assert_complete(),
                &["omp taskwait"],
                "tasks",
                json!(1),
            );
        }
        for (construct, gap) in [("doacross", "across iterations"), ("teams", "`teams`")] {
            lab.measure(&format!("-- ./dependences {construct}"));
            assert!(lab.report("waits").gap("unmeasured-openmp").contains(gap), "{compiler}");
        }
    }
}

#[test]
fn a_region_whose_condition_is_false_holds_its_samples() {
    for compiler in ["gcc", "clang"] {
        let lab = Lab::with(&format!("{compiler} -O2 -fopenmp"), "threads/dependences.c");
        lab.measure("-- ./dependences serial");
        let tree = lab.report("tree");
        let delay = tree.assert_complete().only(|row| row["name"] == "delay");
        assert!(passes(delay, "path", &["main", "omp parallel", "delay"]), "{delay:?}");
    }
}

#[test]
fn a_runtime_that_is_linked_in_is_a_gap_even_without_symbols() {
    let lab = Lab::with("gcc -O2 -s -fopenmp -l:libgomp.a", "openacc/only_openmp.c");
    lab.measure("-- ./only_openmp");
    assert!(lab.report("summary").gap("unmeasured-openmp").contains("linked into the program"));
}
