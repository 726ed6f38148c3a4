//! Every kind of call is counted once, with its bytes, and every message is matched.

use serde_json::json;

use super::library::{ALL, DEBIAN, Library, chosen};
use super::truth::assert_agrees;
use crate::support::{Report, Row, Times, in_one_of_three, ms, wait_until};

#[track_caller]
fn assert_exact(program: &str, ranks: u64) {
    for library in chosen(ALL) {
        let lab = library.lab(program, "");
        library.measure(&lab, ranks, &format!("./{program}"));
        assert_agrees(&lab);
        if library == Library::OpenMpi {
            crate::scale::assert_distributes(&lab, &["waits"]);
        }
    }
}

#[test]
fn point_to_point() {
    assert_exact("messages", 2);
}

#[test]
fn errors_that_are_returned() {
    assert_exact("errors", 2);
}

#[test]
fn collectives() {
    assert_exact("collectives", 3);
}

#[test]
fn communicators() {
    assert_exact("communicators", 4);
}

#[test]
fn one_sided() {
    assert_exact("windows", 2);
}

#[test]
fn files() {
    assert_exact("files", 2);
}

#[test]
fn a_shared_file_pointer_that_passes_the_end_is_a_gap() {
    for library in chosen(DEBIAN) {
        let lab = library.lab("ordered", "");
        library.measure(&lab, 2, "./ordered 80");
        assert_agrees(&lab);
        library.measure(&lab, 2, "./ordered 60");
        assert!(lab.report("mpi").gap("unmeasured-mpi").contains("shared file pointer"));
    }
}

/// The waits of rank 0 for the late rank 1 on a path that ends like this.
#[track_caller]
fn assert_waits(waits: &Report, kind: &str, call: &str, times: &Times) {
    let is_wanted = |row: &Row| {
        row["rank"] == 0
            && row["cause_rank"] == 1
            && row["kind"] == kind
            && row.key().ends_with(call)
    };
    times.at_least(call, waits.time("wait_ns", is_wanted), ms(30));
}

#[test]
fn waiting_for_a_status_a_partition_or_a_one_sided_request() {
    let lab = Library::Mpich.lab("requests", "");
    in_one_of_three(|times| {
        Library::Mpich.measure(&lab, 2, "./requests");
        let waits = lab.report("waits");
        for call in
            ["status/MPI_Request_get_status", "partitions/MPI_Parrived", "partitions/MPI_Wait"]
        {
            assert_waits(waits.assert_complete(), "late-sender", call, times);
        }
        assert_waits(&waits, "one-sided", "one_sided/MPI_Wait", times);
    });
}

#[test]
fn calls_inside_callbacks() {
    for library in chosen(ALL) {
        let lab = library.lab("callbacks", "");
        in_one_of_three(|times| {
            library.measure(&lab, 2, "./callbacks");
            assert_agrees(&lab);
            assert_eq!(lab.report("flat").row("MPI_Send")["calls"], 4);
            assert_waits(&lab.report("waits"), "late-sender", "say_goodbye/MPI_Wait", times);
        });
        lab.stdout("skewline export run --to otf2 -o archive");
        std::fs::remove_dir_all(lab.path("run")).unwrap();
        lab.stdout("skewline import archive/traces.otf2 -o run");
        assert_eq!(lab.report("messages").column("count"), json!([2, 2]));
        assert_eq!(lab.report("mpi").row("MPI_Send")["bytes"], 48);
    }
}

#[test]
fn threads() {
    assert_exact("threads", 2);
}

#[test]
fn sleeps_end_as_they_do_alone_and_leave_polls_folded() {
    let lab = Library::Mpich.lab("sleeps", "");
    lab.measure("-- ./sleeps");
    let calls = lab.report("tree").assert_complete().calls();
    assert_eq!(calls["main/interrupted/[asleep]"], 2);
    assert_eq!(calls["sleep_for_ever/[asleep]"], 1);
    assert_eq!(calls["main/dozing/MPI_Iprobe"], 100);
    assert!(!calls.contains_key("main/dozing/[asleep]"), "{calls:#?}");
}

#[test]
fn ten_million_polls_take_kilobytes_even_after_a_kill() {
    for library in chosen(DEBIAN) {
        let lab = library.lab("polls", "");
        for (ending, code) in [("", 0), ("kill", 128 + libc::SIGKILL)] {
            lab.start_run(&format!("-q -x cpu -- ./polls {ending}")).finish().exits(code);
            for view in ["mpi", "flat"] {
                assert_eq!(lab.report(view).row("MPI_Test")["calls"], 10_000_000, "{view}");
            }
            // Open MPI's daemon outlives the rank, and has its buffers until a report finishes it.
            wait_until("all is finished", || {
                lab.report("threads");
                lab.run_files("live").is_empty()
            });
            let files = std::fs::read_dir(lab.path("run")).unwrap();
            let bytes: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
            assert!(bytes < 32_000, "{bytes} bytes");
        }
    }
}
