//! One program, linked against Debian's libpapi, with that library and with ours.

use std::process::Command;

use crate::bench::Bench;
use crate::command::{Finished, run};
use crate::series::Series;
use crate::table::{Row, print_title};

const ROUNDS: usize = 15;
/// Debian's library counts nothing on a processor that its libpfm4 does not know. Naming one spares
/// it the search, too.
const KNOWN_PROCESSOR: (&str, &str) = ("LIBPFM_FORCE_PMU", "amd64_fam19h_zen3");

pub fn measure(bench: &Bench) {
    let program = bench.compile("gcc", "papi_calls", &["-lpapi", "-Wl,-z,now"]);
    let stand_in = bench.folder();
    let stand_in = stand_in.path().join("fake_pmu.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/papi/programs/fake_pmu.c");
    run(Command::new("gcc").args(["-O2", "-shared", "-fPIC", source, "-o"]).arg(&stand_in));
    let libdir =
        run(Command::new(env!("CARGO_BIN_EXE_skewline")).args(["config", "--libdir", "papi"]))
            .stdout;
    let contest = |what: &str| {
        // The stand-in would slow the system call by which Debian's library reads the time.
        let preload = (!matches!(what, "clock" | "init")).then_some(("LD_PRELOAD", &stand_in));
        let with = |folder: &str| {
            run(Command::new(&program)
                .arg(what)
                .envs(preload)
                .envs([("LD_LIBRARY_PATH", folder), KNOWN_PROCESSOR]))
        };
        bench.interleave(ROUNDS, [&|| with(libdir.trim()), &|| with("")])
    };
    let [one, two, switch, init, first, clock] =
        ["read-1", "read-2", "switch", "init", "first", "clock"].map(contest);

    print_title("libpapi");
    for (name, [ours, debian]) in [("PAPI_read", one), ("The same with 2 events", two)] {
        let over_bare = |rounds| Series::of(rounds, |run| ns(run) / bare_ns(run));
        Row::new(name, " ns", Series::of(&ours, ns))
            .beside("bare read", Series::of(&ours, bare_ns))
            .beside("Debian", Series::of(&debian, ns))
            .print();
        Row::new("  against a bare read", "x", over_bare(&ours))
            .beside("Debian", over_bare(&debian))
            .at_most(1.05)
            .print();
    }
    let speedups = [
        ("PAPI_start and PAPI_stop", switch, Some(1.0)),
        ("PAPI_library_init", init, Some(4.0)),
        ("The same, up to the first start", first, None),
        ("PAPI_get_real_nsec", clock, Some(10.0)),
    ];
    for (name, [ours, debian], target) in speedups {
        Row::new(name, " ns", Series::of(&ours, ns))
            .beside("Debian", Series::of(&debian, ns))
            .print();
        Row::new("  times as fast as Debian's", "x", Series::ratio(&debian, &ours, ns))
            .at_least(target)
            .print();
    }
}

fn ns(run: &Finished) -> f64 {
    run.number(0) as f64 / 1e3
}

fn bare_ns(run: &Finished) -> f64 {
    run.number(1) as f64 / 1e3
}
