//! `--filter`.

use crate::functions::tree_of_calls;
use crate::support::{Lab, TRACED};

fn measure(lab: &Lab, kind: &str, rules: &str, command: &str) {
    lab.write("rules", &format!("SCOREP_{kind}_NAMES_BEGIN\n{rules}\nSCOREP_{kind}_NAMES_END\n"));
    lab.measure(&format!("--filter rules -- {command}"));
}

#[test]
fn callees_of_an_excluded_function_go_to_its_caller() {
    let lab = Lab::with(TRACED, "calls.c");
    measure(&lab, "REGION", "EXCLUDE s*p", "./calls 10");
    let calls = [("main", 1), ("main/leaf", 21), ("main/inlined", 10), ("main/inlined/leaf", 10)];
    lab.report("tree").assert_calls(&calls).assert_complete();
}

#[test]
fn a_later_include_wins() {
    let lab = Lab::with(TRACED, "calls.c");
    measure(&lab, "REGION", "EXCLUDE *\nINCLUDE main st?p", "./calls 10");
    lab.report("tree").assert_calls(&[("main", 1), ("main/step", 10)]).assert_complete();
}

#[test]
fn matches_cpp_and_fortran_names() {
    let lab = Lab::with("g++ -O2 -finstrument-functions", "shapes.cpp");
    measure(&lab, "REGION", "EXCLUDE *\nINCLUDE shapes::Grid::fill(int)", "./shapes");
    lab.report("tree").assert_calls(&[("shapes::Grid::fill", 6)]);
    lab.build("gfortran -O2 -finstrument-functions", "heat.f90");
    measure(&lab, "REGION", "EXCLUDE *\nINCLUDE relax", "./heat");
    lab.report("tree").assert_calls(&[("grid::relax", 40)]);
}

#[test]
fn excludes_by_file_in_a_library_loaded_later() {
    let lab = Lab::with(TRACED, "reload.c");
    lab.build_as(&format!("{TRACED} -shared -fPIC"), "plugin.c", "plugin.so");
    measure(&lab, "FILE", "EXCLUDE */plugin.c", "./reload ./plugin.so");
    lab.report("tree").assert_calls(&[("main", 1)]).assert_complete();
    measure(&lab, "FILE", "EXCLUDE *\nINCLUDE */plugin.c", "./reload ./plugin.so");
    lab.report("tree").assert_calls(&[("work", 1)]).assert_complete();
}

#[test]
fn holds_in_children_and_leaves_their_parent_alone() {
    let lab = Lab::with(TRACED, "launch.c");
    lab.build(TRACED, "calls.c");
    measure(&lab, "REGION", "EXCLUDE before after", "./launch posix_spawnp-empty");
    let mut calls = tree_of_calls(7);
    calls[0] = ("main", 2);
    lab.report("tree").assert_calls(&calls).assert_complete();
    assert_eq!(lab.report("threads").column("program"), serde_json::json!(["launch", "calls"]));
}

#[test]
fn nests_after_a_jump_between_excluded_functions() {
    let lab = Lab::with(TRACED, "jumps.c");
    measure(&lab, "REGION", "EXCLUDE lands jumper", "./jumps");
    let calls = [("main", 1), ("main/inlined", 5), ("main/large_frame", 5)];
    lab.report("tree").assert_calls(&calls).assert_complete();
}

#[test]
fn a_wrong_line_is_named() {
    let lab = Lab::new();
    lab.write(
        "rules",
        "# rules\nSCOREP_REGION_NAMES_BEGIN\nEXCLUDES leaf\nSCOREP_REGION_NAMES_END\n",
    );
    crate::errors::assert_refused(&lab, "--filter rules", &["rules", "line 3", "EXCLUDES"]);
}
