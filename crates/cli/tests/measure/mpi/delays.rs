//! Planted delays are measured, and blamed on the rank and the code that caused them.

use super::ledger::entries;
use super::library::Library;
use crate::support::{Lab, Row, assert_within_a_tenth, in_one_of_three};

/// The CPU time of a delay that spins.
const SPIN_NS: u64 = 80_000_000;

/// The function in `delays.c`, the kind of wait, and the rest of the path that waits.
const SCENES: [(&str, &str, &str); 11] = [
    ("late_sender", "late-sender", "receive/MPI_Recv"),
    ("second_caller", "late-sender", "receive/MPI_Recv"),
    ("late_receiver", "late-receiver", "MPI_Send"),
    ("polling", "late-sender", "has_come/MPI_Test"),
    ("dozing", "late-sender", "MPI_Iprobe"),
    ("collective", "collective", "MPI_Allreduce"),
    ("late_root", "collective", "MPI_Wait"),
    ("fence", "one-sided", "MPI_Win_fence"),
    ("late_origin", "one-sided", "MPI_Win_wait"),
    ("late_target", "one-sided", "MPI_Win_start"),
    ("held_lock", "one-sided", "MPI_Win_lock"),
];

/// The late rank's path goes on from each scene with `cause`.
fn assert_found(lab: &Lab, late: u64, cause: &str) {
    let (waits, arrivals) = (lab.report("waits"), entries(lab, "time_ns"));
    waits.assert_complete();
    for (scene, kind, call) in SCENES {
        let (culprit, victims): (Vec<&Row>, Vec<&Row>) =
            arrivals.iter().filter(|row| row.key() == scene).partition(|row| row["rank"] == late);
        assert!(!victims.is_empty());
        for victim in victims {
            let path = format!("main/{scene}/{call}");
            let wait = waits.only(|row| row.key() == path && row["rank"] == victim["rank"]);
            assert_eq!((wait.text("kind"), wait.number("cause_rank")), (kind, late), "{wait:?}");
            let true_ns = culprit[0].number("time_ns") - victim.number("time_ns");
            assert_within_a_tenth(scene, wait.number("wait_ns"), true_ns);
            let cause_path = wait.names("cause_path").join("/");
            // A rank that took eight times as long as it spun really was off the CPU.
            let was_starved =
                cause == "spin" && true_ns > 8 * SPIN_NS && cause_path.ends_with("[asleep]");
            assert!(
                cause_path.starts_with(&format!("main/{scene}/{cause}")) || was_starved,
                "{wait:?}"
            );
        }
    }
}

fn assert_all_found(library: Library, is_instrumented: bool, sizes: [u64; 2]) {
    in_one_of_three(|| {
        let lab =
            library.lab("delays", if is_instrumented { "-finstrument-functions" } else { "" });
        library.measure(&lab, sizes[0], "./delays spin");
        assert_found(&lab, sizes[0] - 1, "spin");
        library.measure(&lab, sizes[1], "./delays sleep");
        assert_found(&lab, sizes[1] - 1, "nap/[asleep]");
    })
}

#[test]
fn under_open_mpi() {
    assert_all_found(Library::OpenMpi, false, [4, 2]);
}

#[test]
fn under_open_mpi_with_instrumentation() {
    assert_all_found(Library::OpenMpi, true, [2, 4]);
}

#[test]
fn under_mpich() {
    assert_all_found(Library::Mpich, false, [2, 4]);
}

#[test]
fn under_mpich_with_instrumentation() {
    assert_all_found(Library::Mpich, true, [4, 2]);
}

#[test]
fn under_the_standard_abi() {
    assert_all_found(Library::Standard, false, [2, 2]);
}
