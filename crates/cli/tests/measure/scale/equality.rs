//! Any number of workers, under any library, print what one reader prints.

use skewline_synthetic::{Exchange, Ring};

use super::{assert_same, generate};
use crate::mpi::library::{ALL, Library};
use crate::support::{Lab, Report};
use crate::trust::views;

const MPI_VIEWS: [&str; 5] = ["summary", "messages", "waits", "critical-path", "mpi"];

#[test]
fn every_view_of_a_run_of_many_programs() {
    let (library, mut script) = (Library::OpenMpi, String::from("set -e\n"));
    let lab = library.lab("windows", "");
    for (program, ranks) in [("windows", 2), ("communicators", 4), ("checkpoint", 2)] {
        lab.build(&format!("{} -O1", library.compiler("mpicc")), &format!("mpi/{program}.c"));
        script += &format!("{} -n {ranks} ./{program}\n", library.launcher());
    }
    lab.build("gcc -O2 -fopenmp", "threads/constructs.c");
    lab.build("gcc -O2 -finstrument-functions", "faults.c");
    lab.write("truth", "");
    lab.write("job.sh", &(script + "./constructs\n./faults\n"));
    lab.measure("-q -e io -e memory -e counter:page-faults -- sh job.sh");
    let views = views(&lab);
    assert!(views.len() >= 15, "{views:?}");
    for (index, view) in views.iter().enumerate() {
        // MPICH spins as it waits, so more workers than cores would take long.
        let workers = (ALL[index % 3], if index % 3 == 0 { 3 } else { 2 });
        let json = assert_same(&lab, workers, &format!("--format json --view {view}"));
        // The tests of those sources compare them with rows.
        let is_empty = ["openacc", "arrays", "kernels", "copies"].contains(&view.as_str());
        assert!(is_empty || view == "summary" || !Report::parse(&json).rows.is_empty(), "{view}");
    }
    for options in [
        "--all",
        "--view counters",
        "--view tree --format csv",
        "--view waits --all --rank 1 --since 100ms",
    ] {
        assert_same(&lab, (Library::Standard, 2), options);
    }
}

#[test]
fn any_number_of_workers() {
    let lab = Lab::new();
    // Thousands of calls on each rank take several rounds.
    let ring = Ring { hosts: 3, exchange: Exchange::Halo, ..Ring::new(5, 700) };
    for workers in [1, 2, 3, 7] {
        generate(&lab, &ring);
        let waits = assert_same(&lab, (Library::OpenMpi, workers), "--format json --view waits");
        assert!(Report::parse(&waits).assert_complete().sum("count") > 2000);
    }
    for view in MPI_VIEWS {
        assert_same(&lab, (Library::Mpich, 2), &format!("--all --view {view}"));
    }
    let command = "skewline what-if run --ideal-network --faster MPI_Waitall=2";
    let shared =
        lab.stdout(&format!("{} -n 3 {command} --distributed", Library::OpenMpi.launcher()));
    assert_eq!(shared, lab.stdout(command));
    let alone = lab.stdout("skewline report run");
    assert_eq!(lab.stdout("skewline report run --distributed"), alone, "without a launcher");
}

#[test]
fn a_killed_job_with_a_lost_rank_and_a_short_one() {
    let lab = Lab::new();
    generate(&lab, &Ring { hosts: 2, is_killed: true, ..Ring::new(6, 12_000) });
    let mut logs = lab.run_files("log");
    logs.sort();
    std::fs::remove_file(&logs[1]).unwrap();
    std::fs::remove_file(logs[1].with_extension("live")).unwrap();
    // Its first chunk is whole, and its second is not.
    let mut bytes = std::fs::read(&logs[4]).unwrap();
    bytes[200_000] ^= 1;
    std::fs::write(&logs[4], bytes).unwrap();
    for view in ["waits", "critical-path"] {
        let json =
            assert_same(&lab, (Library::OpenMpi, 3), &format!("--format json --view {view}"));
        let report = Report::parse(&json);
        assert!(report.gap("unmeasured-mpi").contains("rank 4 are analysed only as far"));
        assert!(report.gap("unmatched-messages").contains("24,000 messages had a peer"));
        assert!(!report.rows.is_empty());
    }
}
