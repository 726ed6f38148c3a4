//! What measuring MPI costs: for each call, and for a real program.

use std::path::Path;
use std::process::Command;

use crate::bench::{self, Bench, Report};
use crate::command::{Finished, run};
use crate::series::Series;
use crate::table::{Row, print_title};

/// Each rank on a core of its own, and on loopback.
const LAUNCHER: &str = "mpirun.openmpi --allow-run-as-root --bind-to hwthread --use-hwthread-cpus \
    --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo";
const ROUND_TRIPS: u64 = 500_000;
const CALLS_PER_TRIP: f64 = 4.0;

fn launch(words: &[&str]) -> Vec<String> {
    launch_on(2, words)
}

pub fn launch_on(ranks: u32, words: &[&str]) -> Vec<String> {
    format!("{LAUNCHER} -n {ranks}")
        .split_whitespace()
        .chain(words.iter().copied())
        .map(str::to_owned)
        .collect()
}

fn run_in(directory: &Path, command: &[String]) -> Finished {
    run(Command::new(&command[0]).args(&command[1..]).current_dir(directory))
}

/// Checks that each rank sent the other `messages`, and that all were matched.
fn record(directory: &Path, command: &[String], messages: u64) -> Finished {
    let finished = bench::record(directory, &[], command);
    let report = Report::of(directory, "messages");
    assert_eq!(report.sum("count"), 2 * messages);
    assert!(report.gaps.iter().all(|gap| gap["kind"] != "unmatched-messages"), "{:?}", report.gaps);
    finished
}

pub fn ping_pong(bench: &Bench) {
    let program = bench.compile("mpicc.openmpi", "pingpong", &[]).display().to_string();
    // The nanoseconds and the bytes of one call.
    let round = |measure: &dyn Fn(&Path) -> Finished| {
        let folder = bench.folder();
        let ns = measure(folder.path()).number(0) as f64 / CALLS_PER_TRIP;
        (ns, bench::total_bytes(folder.path()) / (CALLS_PER_TRIP * ROUND_TRIPS as f64))
    };
    let [ours, alone, eztrace] = bench.interleave(
        21,
        [
            &|| round(&|folder| record(folder, &launch(&[&program]), ROUND_TRIPS)),
            &|| round(&|folder| run_in(folder, &launch(&[&program]))),
            &|| round(&|folder| run_in(folder, &launch(&["eztrace", "-t", "openmpi", &program]))),
        ],
    );
    assert!(eztrace.iter().all(|&(_, bytes)| bytes > 1.0), "EZTrace recorded nothing");
    print_title("MPI ping-pong");
    let added = |with: &[(f64, f64)]| Series::paired(with, &alone, |with, alone| with.0 - alone.0);
    Row::new("Time added to a call", " ns", added(&ours))
        .beside("EZTrace", added(&eztrace))
        .beside("a call alone", Series::of(&alone, |round| round.0))
        .at_most(50.0)
        .print();
    Row::new("  against EZTrace", "x", added(&ours).over(&added(&eztrace))).at_most(0.25).print();
    Row::new("Finished directory per call", " B", Series::of(&ours, |round| round.1))
        .beside("EZTrace", Series::of(&eztrace, |round| round.1))
        .at_most(12.0)
        .print();
}

pub fn lammps(bench: &Bench) {
    const MESSAGES: u64 = 3708;
    let input = format!("{}/tests/programs/in.imbalanced", env!("CARGO_MANIFEST_DIR"));
    // The shell times the launcher, which leaves out only what `skewline` does before and after it.
    let timed = [
        "bash",
        "-c",
        r#"s=$EPOCHREALTIME; "$@"; echo "Launch ${s/[.,]/} ${EPOCHREALTIME/[.,]/}""#,
        "-",
    ];
    let command =
        [timed.map(str::to_owned).into(), launch(&["lmp", "-in", &input, "-log", "none"])].concat();
    let [ours, alone] = bench.interleave(
        61,
        [&|| record(bench.folder().path(), &command, MESSAGES), &|| {
            run_in(bench.folder().path(), &command)
        }],
    );
    let numbers = |finished: &Finished, start: &str| -> Vec<f64> {
        assert!(finished.stdout.contains("-4.380524"), "the result changed");
        let line = finished.stdout.lines().find_map(|line| line.strip_prefix(start)).expect(start);
        line.split(' ').filter_map(|word| word.parse().ok()).collect()
    };
    let launch_us =
        |finished: &Finished| numbers(finished, "Launch")[1] - numbers(finished, "Launch")[0];
    let slower = |value: &dyn Fn(&Finished) -> f64| {
        Series::paired(&ours, &alone, |ours, alone| 100.0 * (value(ours) / value(alone) - 1.0))
    };
    print_title("LAMMPS with the default sources");
    Row::new("Slower from launch to end", "%", slower(&launch_us))
        .with_confidence()
        .at_most(2.0)
        .print();
    Row::new(
        "  in its own loop time",
        "%",
        slower(&|finished| numbers(finished, "Loop time of")[0]),
    )
    .with_confidence()
    .print();
    Row::new(
        "Finishing and summary afterwards",
        " ms",
        Series::of(&ours, |finished| finished.wall_ns / 1e6 - launch_us(finished) / 1e3),
    )
    .beside("the run alone", Series::of(&alone, |finished| finished.wall_ns / 1e6))
    .print();
}
