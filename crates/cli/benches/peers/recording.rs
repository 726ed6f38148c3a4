//! What tracing every call costs: in the thread, in all, and on disk.

use std::path::Path;

use crate::bench::{self, Bench};
use crate::command::{Finished, Timed};
use crate::series::Series;
use crate::table::{Row, print_title};
use crate::traced::Traced;

const ROUNDS: usize = 15;

struct Round {
    inside: Timed,
    command_cpu_ns: f64,
    bytes: f64,
}

pub fn measure(bench: &Bench) {
    compare(bench, &Traced::fib(bench, 34, 1), Some(1.35));
    compare(bench, &Traced::fib(bench, 34, 2), Some(1.5));
    compare(bench, &Traced::varied(bench), None);
}

/// The targets are for fib; a workload without `most_floors` has none.
fn compare(bench: &Bench, traced: &Traced, most_floors: Option<f64>) {
    let (library, alone) = (bench.library("floor"), bench::run_preloaded(None, &traced.command));
    let round = |record: &dyn Fn(&Path) -> Finished| {
        let folder = bench.folder();
        let directory = folder.path().join("run");
        let finished = record(&directory);
        assert_eq!(finished.timed().result, alone.timed().result);
        let bytes = if directory.exists() { bench::total_bytes(&directory) } else { 0.0 };
        Round { inside: finished.timed(), command_cpu_ns: finished.cpu_ns, bytes }
    };
    let [ours, floor, uftrace] = bench.interleave(
        ROUNDS,
        [
            &|| round(&|directory| traced.record(directory)),
            &|| round(&|_| bench::run_preloaded(Some(&library), &traced.command)),
            &|| round(&|directory| traced.record_with_uftrace(directory)),
        ],
    );

    print_title(&format!("Recording {}", traced.title));
    let target = |limit| most_floors.and(Some(limit));
    let wall = |round: &Round| round.inside.wall_ns * traced.threads as f64 / traced.events();
    Row::new("Time per event in the thread", " ns", Series::of(&ours, wall))
        .beside("floor", Series::of(&floor, wall))
        .beside("uftrace", Series::of(&uftrace, wall))
        .print();
    Row::new("  against the floor", "x", Series::ratio(&ours, &floor, wall))
        .beside("uftrace", Series::ratio(&uftrace, &floor, wall))
        .at_most(most_floors)
        .print();
    let cpu = |round: &Round| round.inside.thread_cpu_ns;
    Row::new("  the same in CPU time", "x", Series::ratio(&ours, &floor, cpu))
        .beside("uftrace", Series::ratio(&uftrace, &floor, cpu))
        .print();
    let whole = |round: &Round| round.command_cpu_ns / traced.events();
    Row::new("CPU of the whole command per event", " ns", Series::of(&ours, whole))
        .beside("uftrace", Series::of(&uftrace, whole))
        .print();
    Row::new("  against uftrace record", "x", Series::ratio(&ours, &uftrace, whole))
        .at_most(target(0.5))
        .print();
    let bytes = |round: &Round| round.bytes / traced.events();
    Row::new("Finished directory per event", " B", Series::of(&ours, bytes))
        .beside("uftrace", Series::of(&uftrace, bytes))
        .at_most(target(2.0))
        .print();
}
