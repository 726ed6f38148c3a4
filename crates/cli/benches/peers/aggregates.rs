//! What the `memory` and `io` sources add to each call.

use std::process::Command;

use crate::bench::{self, Bench, Report};
use crate::command::{Finished, run};
use crate::series::Series;
use crate::table::{Row, print_title};

const ROUNDS: usize = 5;

/// The time that the program has measured for itself, and the bytes that were recorded.
struct Round {
    call_ns: f64,
    bytes: f64,
}

/// Finds the program's line among what heaptrack prints.
fn call_ns(finished: &Finished, calls: u64) -> f64 {
    let line = finished.stdout.lines().find(|line| line.starts_with(&format!("{calls} "))).unwrap();
    line.split(' ').nth(1).unwrap().parse::<f64>().unwrap() / calls as f64
}

fn alone(command: &[String], calls: u64) -> Round {
    Round { call_ns: call_ns(&bench::run_preloaded(None, command), calls), bytes: 0.0 }
}

/// Fails unless `function` has `total` of `metric`.
fn recorded(
    bench: &Bench,
    command: &[String],
    calls: u64,
    (function, metric, total): (&str, &str, u64),
) -> Round {
    let folder = bench.folder();
    let directory = folder.path().join("run");
    let finished = bench::record(&directory, &["-e", metric.split('.').next().unwrap()], command);
    let flat = Report::of(&directory, "flat");
    let row = flat.rows.iter().find(|row| row["name"] == function).unwrap();
    assert_eq!(row["metrics"][metric], total);
    Round { call_ns: call_ns(&finished, calls), bytes: bench::total_bytes(&directory) }
}

fn added(rounds: &[Round], alone: &[Round]) -> Series {
    Series::paired(rounds, alone, |round, alone| round.call_ns - alone.call_ns)
}

pub fn memory(bench: &Bench) {
    const CALLS: u64 = 10_000_000;
    /// heaptrack would take too long over as many.
    const PEER_CALLS: u64 = 500_000;
    let program = bench.compile("gcc", "allocations", &[]);
    for threads in [1, 2] {
        let command = bench::workload(&program, CALLS, threads);
        let heaptrack = || {
            let (folder, command) =
                (bench.folder(), bench::workload(&program, PEER_CALLS, threads));
            let finished = run(Command::new("heaptrack")
                .arg("-o")
                .arg(folder.path().join("heap"))
                .args(command));
            let bytes = bench::total_bytes(folder.path()) * (CALLS / PEER_CALLS) as f64;
            Round { call_ns: call_ns(&finished, PEER_CALLS), bytes }
        };
        let ours =
            || recorded(bench, &command, CALLS, ("replace", "memory.allocations", CALLS * threads));
        let [ours, bare, peer] =
            bench.interleave(ROUNDS, [&ours, &|| alone(&command, CALLS), &heaptrack]);
        print_title(&format!("Allocating in {threads} thread(s)"));
        Row::new("Added to a malloc and a free", " ns", added(&ours, &bare))
            .beside("heaptrack", added(&peer, &bare))
            .beside("the program alone", Series::of(&bare, |round| round.call_ns))
            .print();
        Row::new("  against heaptrack", "x", added(&ours, &bare).over(&added(&peer, &bare)))
            .at_most(0.25)
            .print();
        let bytes = |round: &Round| 1000.0 * round.bytes / (CALLS * threads) as f64;
        Row::new("Directory per 1,000 allocations", " B", Series::of(&ours, bytes))
            .beside("heaptrack", Series::of(&peer, bytes))
            .print();
    }
}

pub fn io(bench: &Bench) {
    const CALLS: u64 = 2_000_000;
    print_title("Writing single bytes to /dev/null");
    for (function, flags) in [("write", &[][..]), ("fputc", &["-DBUFFERED"])] {
        let command = bench::workload(&bench.compile("gcc", "writes", flags), CALLS, 1);
        let ours = || recorded(bench, &command, CALLS, (function, "io.written_bytes", CALLS));
        let [ours, bare] = bench.interleave(ROUNDS, [&ours, &|| alone(&command, CALLS)]);
        Row::new(&format!("Added to {function}"), " ns", added(&ours, &bare))
            .beside("the call alone", Series::of(&bare, |round| round.call_ns))
            .print();
    }
}
