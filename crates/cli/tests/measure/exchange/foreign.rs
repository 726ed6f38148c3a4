//! Traces that other tools have written.

use serde_json::{Value, json};

use crate::support::{Lab, OPEN_MPI, Row};

/// Has `program_trace/eztrace_log.otf2`.
pub(super) fn eztrace(source: &str) -> Lab {
    let lab = Lab::new();
    lab.build_as("mpicc.openmpi -O1", source, "program");
    lab.stdout(&format!("{OPEN_MPI} -n 2 eztrace -t openmpi ./program"));
    lab
}

/// Has `foreign/traces.otf2`.
pub(super) fn crafted() -> Lab {
    let lab = Lab::new();
    lab.build_as("gcc -O1 -lotf2", "exchange/foreign.c", "writer");
    lab.stdout("./writer");
    lab
}

#[test]
fn eztrace_gives_calls_and_messages() {
    let lab = eztrace("exchange/pingpong.c");
    lab.execute("skewline import program_trace/eztrace_log.otf2 -o run").exits(0);
    let (calls, messages) = (lab.report("tree").calls(), lab.report("messages"));
    let expected = [("MPI_Send", 10), ("MPI_Recv", 10), ("MPI_Allreduce", 2)];
    assert!(
        expected.iter().all(|(name, count)| calls[&format!("Working/{name}")] == *count),
        "{calls:#?}"
    );
    let pairs = messages
        .rows
        .iter()
        .map(|row| ["from", "to", "count", "bytes"].map(|field| row.number(field)));
    assert_eq!(Vec::from_iter(pairs), [[0, 1, 5, 200], [1, 0, 5, 20]]);
    assert!(messages.gaps.iter().all(|gap| gap["kind"] != "unmatched-messages"), "{messages:#?}");
    // EZTrace's ranks may be far apart in time, so the messages must have aligned them.
    let summary: Value =
        serde_json::from_str(&lab.stdout("skewline report run --format json")).unwrap();
    assert!(summary["efficiency"]["clock_error_ns"].is_u64(), "{summary}");
}

#[test]
fn receives_that_eztrace_never_completes_are_a_gap() {
    let lab = eztrace("mpi/ring.c");
    let warnings =
        lab.execute("skewline import program_trace/eztrace_log.otf2 -o run").exits(0).stderr;
    let messages = lab.report("messages");
    assert_eq!(messages.column("bytes"), json!([120, 120]));
    assert!(
        warnings.contains(&messages.gap("not-imported"))
            && warnings.contains("nonblocking receives")
    );
}

#[test]
fn times_ids_metrics_and_samples_are_mapped() {
    let lab = crafted();
    lab.execute("skewline import foreign/traces.otf2 -o run").exits(0);
    let tree = lab.report("tree");
    tree.assert_calls(&[
        ("main", 2),
        ("main/=1+1", 1),
        ("main/MPI_Send", 1),
        ("main/MPI_Irecv", 1),
        ("main/MPI_Wait", 1),
    ]);
    let solve = tree.row("main/=1+1");
    assert_eq!(
        ["self_ns", "self_samples", "self_cpu_ns"].map(|field| solve.number(field)),
        [400_000, 1, 250_000]
    );
    assert_eq!([&solve["metrics"]["faults"], &tree.row("main")["metrics"]["faults"]], [400, 1200]);
    assert_eq!(tree.gap("not-imported"), "events about the parameters of calls are left out");
    assert_eq!(lab.report("threads").column("host"), json!(["node7", "node7"]));
    assert_eq!(
        lab.report("messages").rows[0].0,
        json!({"kind": "send", "from": 0, "to": 1, "count": 1, "bytes": 64, "sites": []})
    );
    let waits = lab.report("waits");
    let wait = waits.row("main/MPI_Wait");
    assert_eq!(
        [wait.number("rank"), wait.number("wait_ns"), wait.number("cause_rank")],
        [1, 300_000, 0]
    );
    assert_eq!(wait.names("cause_path"), ["main", "=1+1"]);
    let counters = lab.report("counters");
    assert_eq!(
        ["unit", "scope", "last"].map(|field| counters.row("power")[field].clone()),
        [json!("W"), json!("host"), json!(42.5)]
    );

    lab.execute("skewline export run --to otf2 -o again").exits(0);
    assert_eq!(lab.execute("otf2-print -A -Werror again/traces.otf2").exits(0).stderr, "");
    lab.execute("skewline import again/traces.otf2 -o back").exits(0);
    assert_eq!(super::report_of(&lab, "back", "counters").row("power"), counters.row("power"));
}

#[test]
fn names_and_stacks_that_are_cut_are_gaps() {
    let lab = crafted();
    std::fs::remove_dir_all(lab.path("foreign")).unwrap();
    lab.stdout("./writer excessive");
    lab.execute("skewline import foreign/traces.otf2 -o run").exits(0);
    let gaps = lab.report("flat").gap("not-imported");
    assert!(gaps.contains("end after 16 KiB") && gaps.contains("6,000 frames"), "{gaps}");
}

#[test]
fn a_csv_cell_never_becomes_a_formula() {
    let lab = crafted();
    lab.execute("skewline import foreign/traces.otf2 -o run").exits(0);
    assert!(lab.stdout("skewline report run --view flat --format csv").contains("\n'=1+1,"));
    for view in ["summary", "flat", "tree", "waits", "critical-path"] {
        let text = lab.stdout(&format!("skewline report run --view {view} --format csv"));
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        for record in reader.records().map(Result::unwrap) {
            assert!(
                record.iter().all(|cell| !cell.trim_start().starts_with(['=', '+', '-', '@'])),
                "{text}"
            );
        }
    }
}

#[test]
fn teams_locks_joins_and_streams_enter_the_model() {
    for manner in ["", "ompt"] {
        let lab = Lab::new();
        lab.build_as("gcc -O1 -lotf2", "exchange/teams.c", "writer");
        lab.stdout(&format!("./writer {manner}"));
        assert_eq!(lab.execute("skewline import teams/traces.otf2 -o run").exits(0).stderr, "");
        let waits = lab.report("waits");
        let text = |row: &Row| {
            let [path, cause] = ["path", "cause_path"].map(|field| row.names(field).join("/"));
            format!(
                "{} {} {} us in {path} for {cause}",
                row["thread"],
                row.text("kind"),
                row.number("wait_ns") / 1000
            )
        };
        let expected = [
            "0 device 500 us in main/cuCtxSynchronize for main/cuLaunchKernel/stencil",
            "0 barrier 400 us in main/!$omp parallel/!$omp implicit barrier for main/!$omp parallel/rows",
            "1 lock 200 us in main/!$omp parallel/!$omp critical for main/!$omp parallel/!$omp critical sblock",
            "0 device 100 us in main/cuMemcpyDtoH for main/cuMemcpyDtoH",
            "0 join 100 us in main/pthread_join for rows",
        ];
        assert_eq!(Vec::from_iter(waits.rows.iter().map(text)), expected, "{manner}");
        assert!(waits.gap("lost-gpu-records").starts_with("launches have no record"));
        let regions = lab.report("openmp");
        let region = regions.row("main/!$omp parallel");
        assert_eq!(
            ["calls", "threads", "total_ns", "imbalance_ns"].map(|it| region.number(it)),
            [1, 2, 800_000, 400_000]
        );
        assert_eq!(lab.report("copies").only(|row| row["kind"] == "device-to-host")["bytes"], 4096);
        let path = lab.report("critical-path");
        let kernel = path.row("main/cuLaunchKernel/stencil");
        assert_eq!(["device", "stream", "total_ns"].map(|it| kernel.number(it)), [1, 7, 600_000]);
        assert_eq!(path.sum("total_ns"), 2_000_000);

        lab.execute("skewline export run --to otf2 -o again").exits(0);
        lab.execute("skewline import again/traces.otf2 -o back").exits(0);
        assert_eq!(super::report_of(&lab, "back", "waits").rows, waits.rows);
    }
}
