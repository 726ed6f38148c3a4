//! What PAPI's own tests leave out: exact counts, reasons, and the contents of the JSON.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Lab, succeed, text};

#[test]
fn counts_exactly() {
    let lab = Lab::new();
    lab.build("gcc", "exact.c");
    for user in ["", "nobody"] {
        let stderr = text(succeed(&mut lab.command(&format!("./program {user}"))).stderr);
        assert!(
            stderr.contains("misspelt: ") && stderr.contains("did you mean `page-faults`?"),
            "{stderr}"
        );
    }
}

#[test]
fn a_file_of_definitions_is_not_ignored_in_silence() {
    let lab = Lab::new();
    lab.build("gcc", "exact.c");
    let stderr = text(succeed(&mut lab.command("PAPI_CSV_EVENT_FILE=presets ./program")).stderr);
    assert!(stderr.contains("PAPI_CSV_EVENT_FILE is ignored"), "{stderr}");
}

#[test]
fn regions_and_rates_can_end_in_an_exit_handler() {
    let lab = Lab::new();
    lab.build("gcc", "at_exit.c");
    lab.run(&format!("{} ./program", lab.stand_in()));
    assert_eq!(lab.regions()["threads"]["0"]["regions"]["0"]["name"], "whole");
}

#[test]
fn derived_events_rates_and_timers() {
    let lab = Lab::new();
    lab.build("gcc", "clocks.c");
    lab.run(&format!("{} ./program", lab.stand_in()));
}

#[test]
fn fortran_with_our_include_file() {
    let lab = Lab::new();
    for mangling in ["-funderscoring", "-fno-underscoring", "-fsecond-underscore"] {
        lab.build(&format!("gfortran {mangling}"), "faults.f90");
        assert_eq!(lab.run("./program").trim(), "perf::PAGE-FAULTS program");
    }
}

#[test]
fn regions_reach_the_json_file_and_the_runtime() {
    let lab = Lab::new();
    lab.build("gcc -rdynamic", "regions.c");
    let line = "PMI_RANK=3 PAPI_OUTPUT_DIRECTORY=out ./program";
    lab.run(line);
    let output = succeed(&mut lab.command(line));
    assert_eq!(text(output.stdout), "+outer +in\"ner -in\"ner -outer +worker -worker +endless ");
    let stderr = text(output.stderr);
    assert!(
        stderr.contains("no-such-event is left out") && stderr.contains("never ended"),
        "{stderr}"
    );

    assert_eq!(
        fs::read_dir(lab.path("out")).unwrap().count(),
        2,
        "the first run's results are set aside"
    );
    assert_eq!(
        fs::read_dir(lab.path("out/papi_hl_output")).unwrap().count(),
        1,
        "the child has no regions"
    );
    let file = fs::read(lab.path("out/papi_hl_output/rank_000003.json")).unwrap();
    let json: Value = serde_json::from_slice(&file).unwrap();
    let names: Vec<_> = json["event_definitions"].as_object().unwrap().keys().collect();
    let [delta, instant] = names[..] else { panic!("{names:?}") };
    let summary = |thread: &str, region: &str| {
        let region = &json["threads"][thread]["regions"][region];
        json!([region["name"], region["parent_region_id"], region[delta], region[instant]])
    };
    let with_read = json!({"region_value": "111", "read_1": "100"});
    assert_eq!(summary("0", "0"), json!(["outer", "-1", with_read, with_read]));
    assert_eq!(summary("0", "1"), json!(["in\"ner", "0", "10", "110"]));
    assert_eq!(summary("1", "0"), json!(["worker", "-1", "7", "7"]));
    assert_eq!(json["threads"]["0"]["regions"].as_object().unwrap().len(), 2);
}
