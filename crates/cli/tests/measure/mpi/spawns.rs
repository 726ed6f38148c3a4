//! Jobs that spawn others or connect to them. Debian's MPICH can do neither.

use std::collections::BTreeSet;

use serde_json::json;

use super::library::Library;
use super::truth::{assert_agrees, assert_totals_agree};
use crate::support::{Lab, OPEN_MPI};

/// Open MPI's worlds reach one another only by TCP.
fn launcher() -> String {
    OPEN_MPI.replace("self,vader", "self,tcp --mca btl_tcp_if_include lo")
}

fn measure(lab: &Lab, options: &str, ranks: u32, command: &str) -> String {
    lab.write("truth", "");
    lab.measure(&format!("{options} -- {} -n {ranks} {command}", launcher())).stderr
}

#[test]
fn spawned_ranks_follow_their_parents() {
    let lab = Library::OpenMpi.lab("spawns", "");
    let text = measure(&lab, "", 1, "./spawns grow");
    assert!(text.contains("; 4 ranks") && !text.contains("of MPI_Comm_spawn"), "{text}");
    assert_agrees(&lab);
    let threads = lab.report("threads --thread 0");
    let ranks = threads.rows.iter().filter(|row| row["program"] == "spawns");
    assert_eq!(Vec::from_iter(ranks.map(|row| row.number("rank"))), [0, 1, 2, 3]);
    let waits = lab.report("waits --rank 2");
    let late = waits.only(|row| row["kind"] == "late-sender" && row["cause_rank"] == 0);
    assert!(late.names("cause_path").contains(&"dawdle"), "{late:?}");
    let path = lab.report("critical-path");
    assert!(path.rows.iter().any(|row| row.names("path").contains(&"dawdle")), "{path:#?}");
    crate::scale::assert_distributes(&lab, &["waits", "critical-path"]);

    measure(&lab, "--max-size 1kB", 1, "./spawns grow");
    assert_totals_agree(&lab);
}

#[test]
fn spawns_at_the_same_time_are_told_apart() {
    let lab = Library::OpenMpi.lab("spawns", "");
    measure(&lab, "", 2, "./spawns hire");
    let (messages, mut workers) = (lab.report("messages"), BTreeSet::new());
    for parent in 0..2 {
        let worker = messages.assert_complete().only(|row| row["from"] == parent).number("to");
        let answer = messages.only(|row| row["from"] == worker);
        assert_eq!([answer.number("to"), answer.number("bytes")], [parent, 4 * (parent + 1)]);
        workers.insert(worker);
    }
    assert_eq!(workers, BTreeSet::from([2, 3]));
}

#[test]
fn worlds_that_connect_are_one_job() {
    let lab = Library::OpenMpi.lab("spawns", "");
    measure(&lab, "", 1, "./spawns introduce");
    assert_agrees(&lab);
}

#[test]
fn a_spawned_job_that_is_not_recorded_is_a_gap() {
    let lab = Library::OpenMpi.lab("spawns", "");
    lab.write("truth", "");
    let line = format!("{} -n 1 skewline run -o run -- ./spawns introduce", launcher());
    lab.start(&line).wait().exits(0);
    let messages = lab.report("messages");
    assert_eq!(messages.column("to"), json!([null]));
    assert!(messages.gap("unmeasured-mpi").contains("a job that was not recorded"));
}
