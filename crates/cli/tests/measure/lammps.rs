//! Debian's stripped LAMMPS, on an input that gives rank 0 most of the atoms.

use serde_json::json;

use crate::support::{Lab, OPEN_MPI};
use crate::tools::assert_fits_a_screen;

const LAMMPS: &str = "lmp -in in.imbalanced -log none";
const HOT_SPOT: &str = "LAMMPS_NS::PairLJCut::compute";

/// Returns the summary that was printed.
fn measure(line: &str) -> (Lab, String) {
    let lab = Lab::alone();
    lab.copy("in.imbalanced");
    let finished = lab.start(line).wait().exits(0);
    assert!(finished.stdout.contains("-4.380524"), "the result changed: {}", finished.stdout);
    (lab, finished.stderr)
}

fn assert_diagnosis(lab: &Lab) {
    let (summary, threads) = (lab.report("summary"), lab.report("threads --thread 0"));
    // Ranks that share their cores with other programs really lose more to that than to each other.
    if threads.sum("runnable_ns") < threads.sum("cpu_ns") / 10 {
        let first = summary.rows[0].text("finding");
        assert!(first.starts_with(&format!("In rank 0, {HOT_SPOT} under ")), "{summary:#?}");
        assert!(
            first.ends_with("in MPI_Send under LAMMPS_NS::CommBrick::reverse_comm."),
            "{first}"
        );
        // The pair forces and the neighbour lists share the waiting as they do the excess.
        let (causes, flats) =
            (lab.report("causes"), [0, 1].map(|rank| lab.report(&format!("flat --rank {rank}"))));
        let [forces, lists] = [HOT_SPOT, "LAMMPS_NS::Neighbor::build"].map(|name| {
            let own = causes.rows.iter().filter(|row| row["rank"] == 0 && row.key().contains(name));
            let [busy_ns, idle_ns] =
                flats.each_ref().map(|flat| flat.row(name).number("total_cpu_ns"));
            own.map(|row| row.number("cost_ns")).sum::<u64>() as f64 / (busy_ns - idle_ns) as f64
        });
        assert!((0.6..1.6).contains(&(lists / forces)), "{forces} and {lists} in {causes:#?}");
    } else {
        let waits = lab.report("waits");
        let first = &waits.rows[0];
        assert!(first["rank"] == 1 && first.key().ends_with("reverse_comm/MPI_Send"), "{waits:#?}");
    }

    assert_eq!(threads.assert_complete().column("rank"), json!([0, 1]));
    assert_eq!(threads.column("program"), json!(["lmp", "lmp"]));

    let [busy_ns, idle_ns] = [0, 1].map(|rank| {
        let tree = lab.report(&format!("tree --rank {rank}"));
        let partial = tree.rows.iter().filter(|row| row.key() == "[partial stack]");
        assert!(
            100 * partial.map(|row| row.number("total_samples")).sum::<u64>()
                <= tree.sum("self_samples")
        );
        let hot =
            tree.only(|row| row.key().ends_with(&format!("/LAMMPS_NS::Verlet::run/{HOT_SPOT}")));
        assert!(hot.key().contains("/LAMMPS_NS::Input::file/"), "{hot:?}");
        hot.number("total_cpu_ns")
    });
    assert!(busy_ns > 2 * idle_ns, "{busy_ns} and {idle_ns}");
}

#[test]
fn outside_the_launcher() {
    let (lab, summary) = measure(&format!("skewline run -o run -- {OPEN_MPI} -n 2 {LAMMPS}"));
    assert_diagnosis(&lab);
    assert_fits_a_screen(&summary);
    assert!(summary.contains("PairLJCut::compute") && summary.contains("Verlet::run"), "{summary}");
    for rank in ["rank 0 ", "rank 1 "] {
        assert!(summary.lines().any(|line| line.trim_start().starts_with(rank)), "{summary}");
    }
}

#[test]
fn inside_the_launcher() {
    let (lab, _) = measure(&format!("{OPEN_MPI} -n 2 skewline run -o run -- {LAMMPS}"));
    assert_eq!(lab.run_files("log").len(), 0, "each rank finishes its own files");
    assert_diagnosis(&lab);
}

#[test]
fn messages_equal_open_mpis_own_monitoring() {
    let launcher = OPEN_MPI.replace("pml ob1", "pml ob1,monitoring");
    let monitoring = "--mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3 \
        --mca pml_monitoring_filename mon";
    let (lab, _) =
        measure(&format!("skewline run -o run -- {launcher} {monitoring} -n 2 {LAMMPS}"));
    let messages = lab.report("messages");
    assert_eq!(messages.assert_complete().rows.len(), 2);
    for (rank, row) in messages.rows.iter().enumerate() {
        let counted = std::fs::read_to_string(lab.path(&format!("mon.{rank}.prof"))).unwrap();
        let [from, to, bytes, count] =
            ["from", "to", "bytes", "count"].map(|name| row.number(name));
        // The program's own messages are on the lines that start with E.
        let own = Vec::from_iter(counted.lines().filter(|line| line.starts_with("E\t")));
        let line = format!("E\t{from}\t{to}\t{bytes} bytes\t{count} msgs sent");
        assert!(own.len() == 1 && own[0].starts_with(&line), "{line}\n{counted}");
    }
}

#[test]
fn samples_alone_find_the_hot_spot_and_the_imbalance() {
    let (lab, _) = measure(&format!("skewline run -o run -x mpi -- {OPEN_MPI} -n 2 {LAMMPS}"));
    let summary = lab.report("summary");
    let first = summary.rows.iter().find(|row| row["kind"] == "hot-spot").unwrap();
    assert!(first.text("finding").starts_with(HOT_SPOT), "{summary:#?}");
    let imbalance = summary.only(|row| row["kind"] == "imbalance").text("finding");
    assert!(imbalance.contains("ranks: rank 0") && imbalance.contains(HOT_SPOT), "{imbalance}");
}
