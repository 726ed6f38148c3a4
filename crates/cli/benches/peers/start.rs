//! What starting and finishing cost, around a program that does nothing.

use std::path::Path;
use std::process::Command;

use crate::bench::{self, Bench, Report};
use crate::command::{Finished, run};
use crate::sampling::perf_record;
use crate::series::Series;
use crate::table::{Row, print_title};

const ROUNDS: usize = 31;
/// uftrace does not search `PATH`.
const TRUE: &str = "/bin/true";

pub fn measure(bench: &Bench) {
    let [ours, alone, uftrace, perf] = bench.interleave(
        ROUNDS,
        [
            &|| with_skewline(bench.folder().path()),
            &|| run(&mut Command::new(TRUE)),
            &|| {
                let arguments = ["record", "--force", "--no-event", TRUE];
                run(Command::new("uftrace").args(arguments).current_dir(bench.folder().path()))
            },
            &|| run(perf_record(bench.folder().path()).arg(TRUE)),
        ],
    );
    print_title("Start and finish");
    let milliseconds = |rounds: &[Finished]| Series::of(rounds, |cost| cost.wall_ns / 1e6);
    Row::new("The whole command around `true`", " ms", milliseconds(&ours))
        .beside("alone", milliseconds(&alone))
        .beside("uftrace", milliseconds(&uftrace))
        .beside("perf", milliseconds(&perf))
        .at_most(20.0)
        .print();
}

fn with_skewline(directory: &Path) -> Finished {
    let finished = bench::record(directory, &[], &[TRUE.into()]);
    assert_eq!(Report::of(directory, "threads").rows.len(), 1, "`true` was not measured");
    finished
}
