use serde_json::json;

use super::{assert_regions, build};
use crate::support::{Job, Lab};

/// The command also runs without Skewline, and then prints nothing.
#[track_caller]
fn assert_sequence(lab: &Lab, command: &str) {
    let alone = lab.execute(command).exits(0);
    assert_eq!([alone.stdout, alone.stderr], ["", ""]);

    lab.measure(&format!("-- {command}"));
    let mut tree = lab.report("tree");
    assert_regions(&tree, &[("outer", 1), ("outer/inner", 3), ("outer/done", 1)]);
    assert_eq!(tree.row("outer/done")["total_ns"], 0);
    tree.gap("paused");
    tree.gaps.retain(|gap| gap["kind"] != "paused");
    tree.assert_complete();
    lab.report("threads").row("a name of more than fifteen bytes");
    let counters = lab.report("counters");
    assert_eq!(
        counters.rows.iter().map(|row| row.0.clone()).collect::<Vec<_>>(),
        [
            json!({
                "name": "moved", "unit": "B", "scope": "thread", "samples": 3, "min": -5, "max": 15,
                "last": 15, "total": 15, "group": null, "mode": "accumulated",
                "interval": "since-last",
            }),
            json!({
                "name": "residual", "unit": null, "scope": "thread", "samples": 3, "min": 0.125,
                "max": 0.5, "last": 0.125, "total": null, "group": "solver", "mode": "absolute",
                "interval": "point",
            }),
        ]
    );
}

/// Where code is not position-independent, a weak reference would be settled by the linker.
#[test]
fn c_however_it_is_built() {
    let lab = Lab::new();
    for compiler in ["gcc -O2 -pedantic -fno-pie -no-pie", "clang -O0 -Wconversion -Wshadow"] {
        build(&lab, compiler, "sequence.c");
        assert_sequence(&lab, "./sequence");
    }
    crate::scale::assert_distributes(&lab, &["counters"]);
    lab.measure("-x regions -- ./sequence");
    lab.report("flat").assert_complete().assert_calls(&[]);
    assert!(lab.report("counters").rows.is_empty());
    build(&lab, "gcc -O2 -static", "sequence.c");
    lab.execute("./sequence").exits(0);
}

#[test]
fn fortran() {
    let lab = Lab::new();
    build(&lab, "gfortran -O2 -std=f2008", "sequence.f90");
    assert_sequence(&lab, "./sequence");
}

#[test]
fn rust() {
    let lab = Lab::new();
    let mut rustc = lab.command("rustc --edition 2024 --crate-type rlib --crate-name skewline_api");
    Job::start(rustc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../libraries/api/src/lib.rs")))
        .finish()
        .exits(0);
    lab.build("rustc --extern skewline_api=libskewline_api.rlib", "regions/sequence.rs");
    assert_sequence(&lab, "./sequence");
}

#[test]
fn python() {
    let lab = Lab::new();
    lab.copy("regions/sequence.py");
    let folder = lab.stdout("skewline config --libdir api");
    assert_sequence(&lab, &format!("env PYTHONPATH={folder} /usr/bin/python3 -B sequence.py"));
}

#[test]
fn an_exception_ends_scope_guards() {
    let lab = Lab::new();
    let traced = "-finstrument-functions";
    for (compiler, flag) in [("g++", ""), ("g++", traced), ("clang++", traced)] {
        build(&lab, &format!("{compiler} -O2 -DVTRACE {flag}"), "guards.cpp");
        lab.measure("-x cpu -- ./guards");
        let [main, fail] = if flag.is_empty() { ["", ""] } else { ["main/", "fail/"] };
        lab.report("tree").assert_complete();
        assert_regions(
            &lab.report("tree"),
            &[
                (&format!("{main}whole"), 1),
                (&format!("{main}whole/attempt"), 2),
                (&format!("{main}whole/attempt/{fail}by id"), 2),
                (&format!("{main}whole/attempt/{fail}by id/by name"), 2),
                (&format!("{main}whole/caught"), 2),
            ],
        );
    }
}

#[test]
fn source_for_vampirtrace_works_unchanged() {
    let lab = Lab::new();
    build(&lab, "gcc -std=c89 -pedantic -DVTRACE", "vampir.c");
    assert_eq!(lab.stdout("./vampir"), "1");
    assert_eq!(lab.measure("-- ./vampir").stdout, "0");
    let regions =
        [("by name", 1), ("by name/by id", 1), ("by name/by id/hint", 1), ("other thread", 1)];
    assert_regions(&lab.report("tree"), &regions);
    let counters = lab.report("counters");
    assert_eq!(counters.column("name"), json!(["double", "float", "signed", "unsigned"]));
    assert_eq!(counters.column("last"), json!([0.1, 0.5, -1, 2]));
    assert_eq!(counters.column("unit"), json!(["s", "W", null, "B"]));
    assert_eq!(counters.column("group"), json!([null, null, "loop", "loop"]));

    build(&lab, "gcc -std=c89 -pedantic", "vampir.c");
    assert_eq!(lab.measure("-- ./vampir").stdout, "1");
    assert_regions(&lab.report("tree"), &[]);
}

#[test]
fn source_for_score_p_works_unchanged() {
    let lab = Lab::new();
    lab.copy("regions/scorep.c");
    let flags = lab.stdout("skewline config --cflags api");
    for compiler in ["gcc -std=c99 -pedantic", "g++"] {
        let compile = |more| {
            lab.stdout(&format!(
                "{compiler} -Wall -Wextra -Werror {flags} {more} scorep.c -ldl -o scorep"
            ))
        };
        compile("-DSCOREP_USER_ENABLE");
        assert_eq!([lab.stdout("./scorep"), lab.measure("-- ./scorep").stdout], ["1", "0"]);
        let regions = [("whole", 1), ("whole/step", 2), ("whole/step/loop", 2), ("whole/named", 1)];
        assert_regions(&lab.report("tree"), &regions);
        let counters = lab.report("counters");
        assert_eq!(
            [counters.column("name"), counters.column("last")],
            [json!(["residual", "turn"]), json!([0.25, 1])]
        );

        compile("");
        lab.measure("-- ./scorep");
        assert_regions(&lab.report("tree"), &[]);
    }
}
