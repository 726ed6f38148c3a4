//! A worker that cannot go on ends the job, and the cause is said once.

use skewline_synthetic::Ring;

use super::{distributed, generate};
use crate::mpi::library::{ALL, DEBIAN, Library};
use crate::support::{Finished, Lab};

const REPORT: &str = "skewline report run --distributed";

fn lab() -> Lab {
    let lab = Lab::new();
    generate(&lab, &Ring::new(4, 100));
    lab
}

#[track_caller]
fn assert_fails(Finished { status, stdout, stderr, .. }: Finished, cause: &str) {
    assert!(!status.success() && !stdout.contains("elapsed"), "{stdout}{stderr}");
    assert_eq!(stderr.matches(cause).count(), 1, "{stderr}");
}

#[test]
fn what_is_wrong_for_all_is_said_once() {
    let lab = lab();
    for library in ALL {
        assert_fails(distributed(&lab, (library, 2), "--rank 9"), "the run has no such rank");
    }
    std::fs::remove_dir_all(lab.path("run")).unwrap();
    assert_fails(distributed(&lab, (Library::Mpich, 2), ""), "skewline: run does not exist\n");
}

#[test]
fn a_worker_that_differs_from_the_others_is_named() {
    let lab = lab();
    std::fs::create_dir(lab.path("elsewhere")).unwrap();
    let launch = |second: &str| {
        lab.start(&format!("{} -n 1 {REPORT} : -n 1 {second}", Library::OpenMpi.launcher())).wait()
    };
    let blind = launch(&format!("env -C elsewhere {REPORT}"));
    assert!(blind.stderr.contains("skewline: worker 1 on "), "{blind:?}");
    assert_fails(blind, "run does not exist; every worker must see the run directory");
    assert_fails(launch(&format!("{REPORT} --view waits")), "has other options than the first");
}

#[test]
fn a_worker_that_fails_midway_ends_the_job() {
    let lab = lab();
    for library in DEBIAN {
        let compiler = format!("{} -shared -fPIC", library.compiler("mpicc"));
        lab.build_as(&compiler, "mpi/failing.c", "failing.so");
        let launch = |way: &str| {
            let second = format!("env SKEWLINE_MPI_LIBRARY=./failing.so WAY={way} {REPORT}");
            lab.start(&format!("{} -n 1 {REPORT} : -n 1 {second}", library.launcher())).wait()
        };
        let failed = launch("error");
        assert!(failed.stderr.contains("skewline: worker 1 on "), "{failed:?}");
        assert_fails(failed, "failed: MPI error 99");
        let Finished { status, stdout, stderr, .. } = launch("kill");
        let said = stdout + &stderr;
        assert!(
            !status.success() && said.contains("signal 9") && !said.contains("elapsed"),
            "{said}"
        );
    }
}

#[test]
fn a_library_that_is_missing_or_of_another_launcher() {
    let lab = lab();
    let launch = |library: &str| {
        let launcher = Library::OpenMpi.launcher();
        let job =
            lab.start(&format!("{launcher} -n 2 env SKEWLINE_MPI_LIBRARY={library} {REPORT}"));
        let Finished { status, stdout, stderr, .. } = job.wait();
        assert!(!status.success() && stdout.is_empty(), "{stdout}");
        stderr
    };
    assert!(launch("libnone.so").contains("cannot load the launcher's MPI library"));
    let foreign = launch("libmpich.so.12");
    assert!(foreign.contains("does not belong to this launcher: it sees 1 of 2"), "{foreign}");
}
