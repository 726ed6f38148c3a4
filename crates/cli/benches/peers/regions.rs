//! The begin and end of an empty region, beside a zone of Tracy's.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::Command;

use crate::bench::{Bench, Report, record, run_preloaded, workload};
use crate::command::{Finished, run};
use crate::series::Series;
use crate::table::{Row, print_title};

const ROUNDS: usize = 15;
const PAIRS: u64 = 5_000_000;

fn pair_ns(run: &Finished) -> f64 {
    run.timed().thread_cpu_ns / run.timed().result as f64
}

pub fn measure(bench: &Bench) {
    let (here, target) =
        (env!("CARGO_MANIFEST_DIR"), Path::new(env!("CARGO_TARGET_TMPDIR")).join("zones"));
    run(Command::new(env!("CARGO"))
        .args(["build", "--locked", "--release", "--target-dir"])
        .arg(&target)
        .current_dir(format!("{here}/benches/zones")));
    let [rust, tracy] = ["ours", "tracy"].map(|name| target.join("release").join(name));
    let c =
        bench.compile("gcc", "regions", &[&format!("-I{here}/../libraries/api/include"), "-ldl"]);

    let measured = |program: &Path| {
        let folder = bench.folder();
        let finished = record(folder.path(), &[], &workload(program, PAIRS, 1));
        assert_eq!(Report::of(folder.path(), "flat").sum("calls"), PAIRS);
        finished
    };
    let alone = |program: &Path| run_preloaded(None, &workload(program, 20 * PAIRS, 1));
    let peer = || {
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|free| free.local_addr());
        let port = free.unwrap().port().to_string();
        run(Command::new(&tracy).arg(PAIRS.to_string()).env("TRACY_PORT", port))
    };
    let [peer, with_rust, with_c, rust_alone, c_alone] = bench.interleave(
        ROUNDS,
        [&peer, &|| measured(&rust), &|| measured(&c), &|| alone(&rust), &|| alone(&c)],
    );

    print_title("Regions");
    for (language, measured, alone) in [("Rust", with_rust, rust_alone), ("C", with_c, c_alone)] {
        Row::new(&format!("A begin and end in {language}"), " ns", Series::of(&measured, pair_ns))
            .beside("Tracy", Series::of(&peer, pair_ns))
            .print();
        Row::new("  against Tracy's", "x", Series::ratio(&measured, &peer, pair_ns))
            .at_most(1.0)
            .print();
        Row::new("  without Skewline", " ns", Series::of(&alone, pair_ns)).at_most(2.0).print();
    }
}
