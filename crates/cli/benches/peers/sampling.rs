//! What sampling whole stacks at 1 kHz costs, and how many of them are whole.

use std::path::Path;
use std::process::Command;

use crate::bench::{self, Bench, Report};
use crate::command::{Finished, Timed, run};
use crate::series::Series;
use crate::table::{Row, print_title};

const ROUNDS: usize = 21;
const PHASES: u64 = 50;

struct Round {
    finished: Finished,
    samples: Samples,
}

#[derive(Default)]
struct Samples {
    count: f64,
    /// Those whose stack reaches `main`.
    whole: f64,
    bytes: f64,
}

pub fn measure(bench: &Bench) {
    let program = bench.compile("gcc", "stacks", &["-fomit-frame-pointer"]);
    let (command, handler) = (bench::workload(&program, PHASES, 1), bench.library("empty_handler"));
    let skewline = || with_skewline(bench.folder().path(), &command);
    let empty_handler = || with_empty_handler(&handler, &command);
    let nothing =
        || Round { finished: bench::run_preloaded(None, &command), samples: Samples::default() };
    let [ours, empty, alone, perf] = bench.interleave(
        ROUNDS,
        [&skewline, &empty_handler, &nothing, &|| with_perf(bench.folder().path(), &command)],
    );
    // One run differs from the next by several points, which hides a difference of one. The second
    // empty handler shows how much of that is left on a shared core.
    let [shared_ours, shared_empty, control] =
        bench.share_a_core(2 * ROUNDS, [&skewline, &empty_handler, &empty_handler]);
    for (name, rounds) in [("Skewline", &ours), ("the handler", &empty), ("perf", &perf)] {
        check(name, rounds, &alone[0]);
    }
    check("Skewline on a shared core", &shared_ours, &alone[0]);
    check("the handler on a shared core", &shared_empty, &alone[0]);

    print_title("Sampling at 1 kHz, up to 200 frames deep");
    let excess = |rounds: &[Round], base: &[Round], value: fn(Timed) -> f64| {
        Series::paired(rounds, base, |round, base| {
            100.0 * (value(round.finished.timed()) / value(base.finished.timed()) - 1.0)
        })
    };
    let (wall, cpu) = (|timed: Timed| timed.wall_ns, |timed: Timed| timed.thread_cpu_ns);
    Row::new("Slowdown of the thread", "%", excess(&ours, &alone, wall))
        .beside("empty handler", excess(&empty, &alone, wall))
        .beside("perf", excess(&perf, &alone, wall))
        .print();
    Row::new("  beyond an empty handler", "%", excess(&ours, &empty, wall))
        .beside("perf", excess(&perf, &empty, wall))
        .print();
    Row::new(
        "  the same in CPU time, sharing a core",
        "%",
        excess(&shared_ours, &shared_empty, cpu),
    )
    .beside("another empty handler", excess(&control, &shared_empty, cpu))
    .at_most(1.0)
    .print();
    let bytes = |round: &Round| round.samples.bytes / round.samples.count;
    Row::new("Finished directory per sample", " B", Series::of(&ours, bytes))
        .beside("perf", Series::of(&perf, bytes))
        .at_most(32.0)
        .print();
    let whole = |round: &Round| 100.0 * round.samples.whole / round.samples.count;
    Row::new("Whole stacks", "%", Series::of(&ours, whole))
        .beside("perf", Series::of(&perf, whole))
        .at_least(99.0)
        .print();
}

/// A sampler that takes too few samples would look cheap.
fn check(name: &str, rounds: &[Round], alone: &Round) {
    let result = alone.finished.timed().result;
    assert!(rounds.iter().all(|round| round.finished.timed().result == result));
    let rate_hz = |round: &Round| round.samples.count / round.finished.timed().thread_cpu_ns * 1e9;
    let rate_hz = Series::of(rounds, rate_hz).median();
    assert!((950.0..1050.0).contains(&rate_hz), "{name} sampled at {rate_hz:.0} Hz");
}

fn with_skewline(directory: &Path, command: &[String]) -> Round {
    let finished = bench::record(directory, &["-e", "cpu@1kHz"], command);
    let mut report = Report::of(directory, "flat");
    let count = report.sum("self_samples") as f64;
    report.rows.retain(|row| row["name"] == "main");
    let whole = report.sum("total_samples") as f64;
    Round { finished, samples: Samples { count, whole, bytes: bench::total_bytes(directory) } }
}

fn with_empty_handler(handler: &Path, command: &[String]) -> Round {
    let finished = bench::run_preloaded(Some(handler), command);
    let samples = Samples { count: finished.number(3) as f64, ..Samples::default() };
    Round { finished, samples }
}

/// Keeps perf from filling a cache in the home directory, and from waiting a second for BPF events.
pub fn perf_record(directory: &Path) -> Command {
    let mut perf = Command::new("perf");
    perf.args(["record", "--no-buildid-cache", "--no-bpf-event", "--event=task-clock:u"]);
    perf.args(["--freq=1000", "--call-graph=dwarf"]).current_dir(directory).arg("--");
    perf
}

fn with_perf(directory: &Path, command: &[String]) -> Round {
    let finished = run(perf_record(directory).args(command));
    let script = run(Command::new("perf")
        .args(["script", "--fields=period,ip,sym", "--max-stack=1000", "--no-inline"])
        .current_dir(directory));
    let stacks = || script.stdout.split_terminator("\n\n");
    let is_whole = |stack: &&str| stack.lines().any(|frame| frame.ends_with(" main"));
    let samples = Samples {
        count: stacks().count() as f64,
        whole: stacks().filter(is_whole).count() as f64,
        bytes: bench::total_bytes(directory),
    };
    Round { finished, samples }
}
