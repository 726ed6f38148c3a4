//! What opening a run in the browser and zooming in it cost.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use skewline_synthetic::{Exchange, Ring};

use crate::bench::{Bench, SKEWLINE};
use crate::command::run;
use crate::series::Series;
use crate::table::{Row, print_title};
use crate::traced::Traced;

pub fn measure(bench: &Bench) {
    let (traced, folder) = (Traced::fib(bench, 41, 1), bench.folder());
    traced.record(folder.path());
    let fresh = || {
        let _ = std::fs::remove_file(folder.path().join("view.index"));
        explore(&traced, folder.path())
    };
    let [rounds] = bench.interleave(3, [&fresh]);
    let again = [explore(&traced, folder.path())];
    let number =
        |field: &'static str, unit: f64| move |cost: &Value| cost[field].as_f64().unwrap() / unit;
    let times = |cost: &Value, field: &str| {
        Vec::from_iter(cost[field].as_array().unwrap().iter().filter_map(Value::as_f64))
    };
    let slowest =
        |field| Series::of(&rounds, |cost| times(cost, field).into_iter().fold(0.0, f64::max));
    let zooms_ms = Vec::from_iter(rounds.iter().flat_map(|cost| times(cost, "zooms_ms")));

    print_title(&format!("Viewer on {}", traced.title));
    Row::new("First picture, without an index", " s", Series::of(&rounds, number("first_ms", 1e3)))
        .beside("with one", Series::of(&again, number("first_ms", 1e3)))
        .at_most(2.0)
        .print();
    Row::new("Index and findings complete", " s", Series::of(&rounds, number("indexed_ms", 1e3)))
        .print();
    Row::new("Slowest zoom", " ms", slowest("zooms_ms"))
        .beside("median", Series::of(&zooms_ms, |&ms| ms))
        .beside("slowest while indexing", slowest("early_ms"))
        .at_most(100.0)
        .print();
    Row::new("Server's peak memory", " MB", Series::of(&rounds, number("peak_kb", 1e6 / 1024.0)))
        .at_most(500.0)
        .print();
    many_ranks(bench);
}

fn many_ranks(bench: &Bench) {
    let (ring, folder) =
        (Ring { exchange: Exchange::Halo, hosts: 100, ..Ring::new(10_000, 300) }, bench.folder());
    ring.write(folder.path()).unwrap();
    let fresh = || {
        let _ = std::fs::remove_file(folder.path().join("view.index"));
        browse(folder.path())
    };
    let [rounds] = bench.interleave(2, [&fresh]);
    let seconds = |field| Series::of(&rounds, |cost: &Value| cost[field].as_f64().unwrap() / 1e3);
    print_title("Viewer on 10,000 generated ranks on 100 hosts");
    Row::new("Address printed", " s", seconds("address_ms")).at_most(1.0).print();
    Row::new("First picture, without an index", " s", seconds("first_ms")).at_most(10.0).print();
    Row::new("Index and findings complete", " s", seconds("indexed_ms")).print();
}

fn explore(traced: &Traced, directory: &Path) -> Value {
    let cost = browse(directory);
    assert_eq!(cost["calls"], traced.calls, "the viewer miscounted");
    cost
}

fn browse(directory: &Path) -> Value {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../reading/viewer/page/tests/zooms.js");
    let finished = run(Command::new("node").args([script, SKEWLINE]).arg(directory));
    serde_json::from_str(&finished.stdout).unwrap()
}
