//! Counts, lines, bytes and queues.

use std::collections::BTreeMap;

use serde_json::json;

use super::{C, at, with_dispatcher};
use crate::support::{Lab, in_one_of_three};

/// The calls of each region, which the events and the aggregates must agree on.
#[track_caller]
fn calls(lab: &Lab) -> BTreeMap<String, u64> {
    let (mut calls, mut aggregated) = (lab.report("flat").calls(), BTreeMap::new());
    calls.retain(|name, _| name.starts_with("acc "));
    for row in &lab.report("openacc").rows {
        *aggregated.entry(row.text("name").to_owned()).or_default() += row.number("calls");
    }
    assert_eq!(calls, aggregated);
    calls
}

fn check_constructs(compiler: &str, source: &str, more: &[(&str, &str, u64)]) -> Lab {
    let lab = Lab::with(compiler, &format!("openacc/{source}"));
    assert_eq!(lab.measure("./constructs").stdout, "28\n");
    let common = [
        ("acc init", " entered", 1),
        ("acc enter data", " entered", 1),
        ("acc parallel", " stepped", 7),
        ("acc update", " fetched", 7),
        ("acc data", " scaled", 2),
        ("acc parallel", " doubled", 2),
        ("acc end data", " scaled", 2),
        ("acc exit data", " exited", 1),
    ];
    let expected = common.iter().chain(more).map(|&(name, mark, n)| (at(name, source, mark), n));
    assert_eq!(calls(&lab), expected.collect(), "{compiler}");
    let events = lab.report("openacc");
    for (queue, calls) in [(3, 4), (4, 3)] {
        let row = events.assert_complete().only(|row| row["queue"] == queue);
        assert_eq!(row.text("name"), at("acc update", source, " fetched"));
        assert_eq!((row.number("calls"), &row["bytes"]), (calls, &json!(null)));
    }
    lab
}

#[test]
fn constructs_in_c_have_exact_counts_and_lines_and_hold_their_code() {
    for level in ["-O0", "-O2"] {
        in_one_of_three(|times| {
            let more = [("acc parallel", " worked", 1)];
            let lab = check_constructs(&format!("{C} {level}"), "constructs.c", &more);
            let (tree, region) =
                (lab.report("tree"), at("acc parallel", "constructs.c", " worked"));
            let inside = tree.only(|row| row.text("name") == "relax");
            assert_eq!(inside.names("path")[..2], ["main", &region]);
            times.about_ms(inside, "total_cpu_ns", 200);
            assert!(tree.row(&format!("main/{region}")).number("total_ns") >= 200_000_000);
            assert!(
                lab.report("openacc").row(&format!("main/{region}")).number("total_ns")
                    >= 200_000_000
            );
            let stepped = at("acc parallel", "constructs.c", " stepped");
            assert_eq!(tree.row(&format!("main/step/{stepped}"))["calls"], 7);
            assert!(lab.stdout("skewline report run --view openacc").contains(&stepped));
            assert_eq!(lab.report("openmp").rows, []);
            crate::scale::assert_distributes(&lab, &["openacc"]);
        });
    }
}

#[test]
fn constructs_in_fortran_have_exact_counts_and_lines() {
    for level in ["-O0", "-O2"] {
        let compiler = format!("gfortran {level} -fopenacc -foffload=disable");
        check_constructs(&compiler, "constructs.f90", &[]);
    }
}

#[test]
fn directives_in_odd_places_are_counted() {
    let lab = Lab::with(&format!("{C} -fopenmp"), "openacc/hazards.c");
    let [inner, outer] = ["// inner", "// outer"].map(|mark| at("acc parallel", "hazards.c", mark));
    for (hazard, status, expected) in [
        ("nested", 0, [1, 1]),
        ("threads", 0, [2000, 0]),
        ("team", 0, [4, 0]),
        ("fork", 0, [3, 1]),
        ("kill", 137, [1, 1]),
    ] {
        lab.start_run(&format!("./hazards {hazard}")).finish().exits(status);
        let (calls, tree) = (calls(&lab), lab.report("tree"));
        assert_eq!(
            [&inner, &outer].map(|name| *calls.get(name).unwrap_or(&0)),
            expected,
            "{hazard}"
        );
        let around = match hazard {
            "nested" => &outer,
            "team" => &at("omp parallel", "hazards.c", "// team"),
            _ => continue,
        };
        let row = tree.assert_complete().only(|row| row.text("name") == inner);
        assert!(row.names("path").contains(&around.as_str()), "{row:?}");
    }
}

#[test]
fn a_program_with_only_openmp_notices_nothing() {
    let lab = Lab::with("gcc -O2 -fopenmp", "openacc/only_openmp.c");
    lab.build_as("gcc -O2 -fopenmp -static", "openacc/only_openmp.c", "static");
    for command in ["./only_openmp", "env ./static"] {
        let finished = lab.measure(&format!("-q {command}"));
        assert_eq!([finished.stdout, finished.stderr], ["2 1\n", ""]);
        assert_eq!(lab.report("openacc").rows, []);
    }
    lab.measure("./only_openmp");
    lab.report("summary").assert_complete();
}

#[test]
fn every_kind_of_event_is_recorded_as_far_as_it_is_valid() {
    let lab = Lab::new();
    // Reports leave out the frames of a runtime with this name.
    let compiler = format!("{} -shared -fPIC", with_dispatcher(&lab));
    lab.build_as(&compiler, "openacc/device.c", "libacchost.so");
    lab.build("gcc -O2 ./libacchost.so", "openacc/on_device.c");
    lab.measure("./on_device");

    let mut expected = Vec::new();
    for (queue, calls) in [(1, 1), (2, 2)] {
        let events = [
            ("kernels", None, None),
            ("enter data", None, None),
            ("alloc", None, Some(4096u64)),
            ("create", Some("wind"), Some(4000)),
            ("upload", Some("wind"), Some(4000)),
            ("upload", Some("rain"), Some(5_000_000_000)),
            ("launch", Some("advect_41_gpu"), None),
            ("download", Some("wind"), Some(2000)),
            ("wait", None, None),
            ("delete", Some("wind"), Some(4000)),
            ("free", None, Some(4096)),
            ("exit data", None, None),
        ];
        expected.extend(events.map(|(name, object, bytes)| {
            let (name, bytes) = (format!("acc {name} @weather.f90:41"), bytes.map(|n| n * calls));
            json!([name, queue, object, calls, bytes]).to_string()
        }));
    }
    let short = ["kernels", "upload"].map(|name| (name, "// short"));
    let rest = ["init", "update", "shutdown", "runtime shutdown"].map(|name| (name, "// rest"));
    expected.extend(short.into_iter().chain(rest).map(|(name, mark)| {
        json!([at(&format!("acc {name}"), "on_device.c", mark), null, null, 1, null]).to_string()
    }));
    let events = lab.report("openacc");
    let fields = ["name", "queue", "object", "calls", "bytes"];
    let rows = events.assert_complete().rows.iter();
    let mut found: Vec<_> =
        rows.map(|row| json!(fields.map(|name| &row[name])).to_string()).collect();
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
    assert_eq!(calls(&lab)["acc upload @weather.f90:41"], 6);
    let launch = "main/acc kernels @weather.f90:41/acc launch @weather.f90:41";
    assert_eq!(lab.report("tree").row(launch)["calls"], 3);
}

/// libgomp aborts at a nested directive once any tool has registered.
#[test]
fn nesting_survives_a_static_and_a_second_libgomp() {
    let lab = Lab::new();
    let file = |name| lab.stdout(&format!("gcc -print-file-name={name}")).trim().to_owned();
    lab.build(&format!("gcc -O2 -fopenacc -fopenmp {}", file("libgomp.a")), "openacc/hazards.c");
    lab.measure("-- ./hazards nested");

    lab.build_as("gcc -O2 -fopenacc -fopenmp -shared -fPIC", "openacc/hazards.c", "hazards.so");
    std::fs::copy(file("libgomp.so"), lab.path("libgomp-copy.so")).unwrap();
    let script = "import ctypes\nfirst = ctypes.CDLL('./hazards.so')\nctypes.CDLL('./libgomp-copy.so')\n\
        first.main(2, (ctypes.c_char_p * 3)(b'hazards', b'nested', None))\n";
    lab.write("load.py", script);
    lab.measure("-- /usr/bin/python3 load.py");
    assert!(lab.report("openacc").sum("calls") >= 2);
}

#[test]
fn a_child_may_be_forked_while_another_thread_is_in_an_event() {
    let lab = Lab::with(&format!("{C} -fopenmp"), "openacc/hazards.c");
    lab.measure("./hazards busy");
    assert_eq!(lab.report("flat").calls()[&at("acc parallel", "hazards.c", "// outer")], 20);
}
