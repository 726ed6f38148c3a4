//! Every kind of call is counted once, with its bytes, and every message is matched.

use super::ledger::assert_agrees;
use super::library::{ALL, DEBIAN, Library};
use crate::support::wait_until;

#[track_caller]
fn assert_exact(program: &str, ranks: u64) {
    for library in ALL {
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
    for library in DEBIAN {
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
