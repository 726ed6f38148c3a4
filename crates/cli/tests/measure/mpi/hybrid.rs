//! Dependencies between ranks and between threads join up in what real runtimes record.

use super::hangs::findings;
use super::library::Library;
use crate::support::{Lab, OPEN_MPI, Row, in_one_of_three, ms, wait_until};

fn lab() -> Lab {
    Library::OpenMpi.lab("hybrid", "-fopenmp")
}

#[test]
fn the_critical_path_goes_through_a_slow_worker_and_not_its_barrier() {
    let lab = lab();
    in_one_of_three(|times| {
        Library::OpenMpi.measure(&lab, 2, "./hybrid worker");
        let (path, passes) =
            (lab.report("critical-path"), |row: &Row, name| row.key().contains(name));
        let slow = path.time("total_ns", |row| {
            passes(row, "slow_worker") && row["rank"] == 1 && row["thread"] != 0
        });
        times.at_least("the slow worker", slow, ms(500));
        times.at_most(
            "the barrier",
            path.time("total_ns", |row| passes(row, "closing barrier")),
            slow * 0.2,
        );
        times.at_most("serial code", lab.report("openmp").time("serial_ns", |_| true), slow * 0.2);
    });
}

#[test]
fn the_critical_path_leads_from_a_new_thread_to_its_maker() {
    let lab = lab();
    in_one_of_three(|times| {
        Library::OpenMpi.measure(&lab, 2, "./hybrid late");
        let prepare = lab
            .report("critical-path")
            .time("total_ns", |row| row.key().starts_with("main/prepare"));
        times.at_least("what came before the thread", prepare, ms(340));
    });
}

#[test]
fn a_deadlock_through_a_lock_and_a_message_is_named() {
    let lab = lab();
    let job = lab.start_run(&format!("-- {OPEN_MPI} -n 2 ./hybrid lock")).ready();
    let deadlocks = || findings(&lab.report("summary"), "deadlock");
    wait_until("the deadlock is named", || {
        deadlocks().iter().any(|it| it.contains("pthread_mutex_lock under send"))
    });
    job.signal(libc::SIGTERM);
    job.wait();
    let named = deadlocks();
    assert!(
        named.len() == 1 && named[0].matches("MPI_Recv under receive").count() == 2,
        "{named:?}"
    );
}
