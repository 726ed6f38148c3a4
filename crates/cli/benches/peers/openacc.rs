//! What the `openacc` source adds to a construct, beside a tool that does nothing.

use std::process::Command;

use crate::bench::{self, Bench, Report};
use crate::command::{Finished, run};
use crate::series::Series;
use crate::table::{Row, print_title};

const ROUNDS: usize = 15;
const CONSTRUCTS: u64 = 500_000;

pub fn measure(bench: &Bench) {
    let program = bench.compile("gcc", "directives", &["-fopenacc", "-foffload=disable"]);
    let tool = bench.library("empty_acc_tool");
    let command = [program.display().to_string(), CONSTRUCTS.to_string(), "1".to_owned()];
    let measured = || {
        let folder = bench.folder();
        let finished = bench::record(folder.path(), &[], &command);
        // One more for the runtime's start.
        assert_eq!(Report::of(folder.path(), "openacc").sum("calls"), CONSTRUCTS + 1);
        finished
    };
    let floor = || run(Command::new(&program).args(&command[1..]).env("ACC_PROFLIB", &tool));
    let [ours, floor, alone] =
        bench.interleave(ROUNDS, [&measured, &floor, &|| bench::run_preloaded(None, &command)]);
    let each_ns = |finished: &Finished| finished.number(2) as f64 / CONSTRUCTS as f64;
    let added = |with: &[Finished]| {
        Series::paired(with, &alone, |with, alone| each_ns(with) - each_ns(alone))
    };
    print_title("OpenACC: CPU time added");
    Row::new("An empty compute construct", " ns", added(&ours))
        .beside("empty tool", added(&floor))
        .print();
}
