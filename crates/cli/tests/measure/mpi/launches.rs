//! Jobs that are started in other ways than once, under `skewline run`.

use serde_json::json;

use super::bindings::assert_ring;
use super::library::{ALL, DEBIAN, Library, chosen};
use super::truth::assert_agrees;
use crate::support::Lab;

#[test]
fn without_a_launcher() {
    for library in chosen(ALL) {
        let lab = library.lab("ring", "");
        lab.measure("-- ./ring");
        let messages = lab.report("messages").without_sites();
        let row = json!({"kind": "send", "from": 0, "to": 0, "count": 3, "bytes": 120});
        assert_eq!(messages.assert_complete().only(|_| true).0, row);
        assert!(lab.report("threads").rows.iter().all(|row| row["program"] == "ring"));
    }
}

#[test]
fn inside_the_launcher() {
    for library in chosen(ALL) {
        let lab = library.lab("ring", "");
        let line = format!("{} -n 2 skewline run -o run -- ./ring", library.launcher());
        let summary = lab.start(&line).wait().exits(0).stderr;
        assert_eq!(summary.matches("load balance").count(), 1, "{summary}");
        assert_ring(&lab, 1);
    }
}

#[test]
fn with_only_one_rank_measured() {
    for library in chosen(DEBIAN) {
        let (lab, launcher) = (library.lab("communicators", ""), library.launcher());
        let ranks = "-n 1 ./communicators : -n 1 skewline run -o run -- ./communicators : -n 2 ./communicators";
        lab.start(&format!("{launcher} {ranks}")).wait().exits(0);
        let messages = lab.report("messages");
        assert_eq!(messages.column("from"), json!([1, 1, 1]));
        assert_eq!(messages.column("to"), json!([0, 2, 3]));
        assert!(messages.gap("unmeasured-mpi").contains("3 ranks"));
        assert!(messages.gap("unmatched-messages").contains("not recorded"));
        assert_eq!(lab.report("waits").rows, []);
    }
}

#[test]
fn twice_in_one_run() {
    for library in chosen(DEBIAN) {
        let (lab, launch) =
            (library.lab("ring", ""), format!("{} -n 2 ./ring", library.launcher()));
        lab.write("job.sh", &format!("{launch} && {launch}"));
        lab.measure("-- sh job.sh");
        assert_ring(&lab, 2);
        let summary = lab.stdout("skewline report run");
        assert!(summary.contains("parallel efficiency"), "{summary}");
        assert_eq!(summary.matches("\n  rank 1 ").count(), 1, "{summary}");
    }
}

#[test]
fn the_critical_path_leads_through_every_launch() {
    let (lab, launcher) = (Library::Mpich.lab("requests", ""), Library::Mpich.launcher());
    lab.build("mpicc.mpich -Wno-stringop-overflow", "mpi/ring.c");
    // A shell by that name stands for a launcher that takes a while to clean up.
    lab.stdout("cp /bin/bash mpiexec");
    lab.stdout("mkfifo silent");
    let first = format!("{launcher} -n 2 ./requests");
    for first in [format!("./mpiexec -c '{first}; read -t 0.3 <>silent'"), first] {
        lab.write("job.sh", &format!("{first}; {launcher} -n 2 ./ring"));
        lab.measure("-- sh job.sh");
        let path = lab.report("critical-path");
        assert!(path.rows.iter().any(|row| row.names("path").contains(&"be_late")), "{path:#?}");
    }
}

#[test]
fn with_sessions() {
    for library in [Library::Mpich, Library::Standard] {
        let lab = library.lab("sessions", "");
        for command in ["./sessions", "./sessions init"] {
            let text = library.measure(&lab, 2, command).stderr;
            assert_agrees(&lab);
            let waits = lab.report("waits");
            assert_eq!(waits.only(|row| row["kind"] == "late-sender")["cause_rank"], 0);
            assert!(text.contains("load balance") && !text.contains("Last seen"), "{text}");
        }
    }
}

#[test]
fn with_a_static_library_there_is_a_gap() {
    let (lab, launcher) = (Lab::new(), Library::Mpich.launcher());
    let flags = lab.stdout("pkg-config --cflags --static --libs mpich");
    lab.build(&format!("gcc -s {}", flags.replace("-lmpich", "-l:libmpich.a -lm")), "mpi/ring.c");
    lab.measure(&format!("-- {launcher} -n 2 ./ring"));
    assert!(
        lab.report("messages")
            .gap("unmeasured-mpi")
            .starts_with("ring has its MPI library linked in")
    );
    lab.measure(&format!("-x mpi -- {launcher} -n 2 ./ring"));
    lab.report("messages").assert_complete();
}
