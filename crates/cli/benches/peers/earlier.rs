//! The time of each report beside that of an earlier build.

use std::ffi::OsStr;
use std::process::Command;

use skewline_synthetic::{Exchange, Ring};

use crate::bench::{self, Bench, SKEWLINE};
use crate::command::run;
use crate::series::Series;
use crate::table::{Row, print_title};
use crate::traced::Traced;

const VARIABLE: &str = "SKEWLINE_EARLIER";
const VIEWS: [&str; 9] =
    ["summary", "flat", "tree", "threads", "messages", "waits", "critical-path", "mpi", "openmp"];

pub fn measure(bench: &Bench) {
    let Some(earlier) = std::env::var_os(VARIABLE) else {
        return print_title(&format!("No earlier build to compare with; name one in {VARIABLE}"));
    };
    let [calls, varied, ring, halo, regions] = [(); 5].map(|()| bench.folder());
    Traced::fib(bench, 36, 2).record(calls.path());
    Traced::varied(bench).record(varied.path());
    Ring::new(16, 100_000).write(ring.path()).unwrap();
    Ring { exchange: Exchange::Halo, ..Ring::new(64, 5000) }.write(halo.path()).unwrap();
    let program = bench.compile("gcc", "threading", &["-fopenmp"]).display().to_string();
    bench::record(regions.path(), &[], &[program, "regions".into(), "1100000".into()]);
    let runs = [
        ("fib", calls),
        ("varied", varied),
        ("a ring of blocking messages", ring),
        ("a halo exchange", halo),
        ("empty parallel regions", regions),
    ];
    for (name, folder) in runs {
        print_title(&format!("Time of a report on {name}, against the earlier build"));
        for view in VIEWS {
            let report = |build: &OsStr| {
                run(Command::new(build).arg("report").arg(folder.path()).args(["--view", view]))
            };
            let [ours, theirs] =
                bench.interleave(5, [&|| report(SKEWLINE.as_ref()), &|| report(&earlier)]);
            Row::new(view, "x", Series::ratio(&ours, &theirs, |cost| cost.wall_ns))
                .at_most(1.1)
                .print();
        }
    }
}
