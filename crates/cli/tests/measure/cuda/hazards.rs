//! Where tracing could harm the program, or lose work without a word.

use super::{Hopper, Release, STAND_IN, devices, measure, scenarios, start};
use crate::support::{Job, Lab};

#[test]
fn a_program_that_profiles_itself_gets_cupti() {
    let lab = scenarios(Release::Thirteen);
    let flags = Release::Thirteen.flags().replace("-shared", "");
    lab.build(&format!("gcc {} {flags}", lab.path(STAND_IN).display()), "cuda/own_profiler.c");
    for way in ["linked", "handle", "scope", "unsubscribed", "beside", "first"] {
        assert_eq!(lab.stdout(&format!("./own_profiler {way}")), "3\n", "{way}");
        assert_eq!(measure(&lab, &format!("-- ./own_profiler {way}")).stdout, "3\n", "{way}");
        let kernels = lab.report("kernels");
        let gap = kernels.gap("unmeasured-cuda");
        assert!(gap.contains("a profiler of its own"), "{way}: {gap}");
        assert_eq!(gap.contains("still open"), way == "beside", "{way}: {gap}");
        assert_eq!(kernels.sum("calls"), if way == "first" { 0 } else { 5 }, "{way}");
        assert!(kernels.gaps.iter().all(|gap| gap["kind"] != "lost-gpu-records"), "{kernels:?}");
    }
    measure(&lab, "-- ./own_profiler unused");
    assert_eq!(lab.report("kernels").assert_complete().row("before")["calls"], 5);
}

#[test]
fn a_program_without_cupti_finds_none() {
    let lab = Lab::with("gcc -O1", "cuda/no_cupti.c");
    measure(&lab, "-- ./no_cupti");
}

#[test]
fn cupti_gets_a_buffer_when_memory_is_short() {
    let lab = scenarios(Release::Twelve);
    measure(&lab, "-e cuda@1GiB -- ./scenarios cramped");
    assert_eq!(lab.report("kernels").assert_complete().row("tiny")["calls"], 505);
}

#[test]
fn work_outlasts_an_end_without_exit_handlers() {
    let lab = scenarios(Release::Thirteen);
    for scenario in ["_exit", "exec"] {
        measure(&lab, &format!("-- ./scenarios {scenario}"));
        assert_eq!(lab.report("kernels").assert_complete().row("tiny")["calls"], 5, "{scenario}");
    }
}

#[test]
fn a_graph_that_a_kill_has_cut_off_is_a_gap() {
    let lab = scenarios(Release::Thirteen);
    start(&lab, "-- ./scenarios killed").finish().exits(128 + libc::SIGKILL);
    let gap = lab.report("kernels").gap("lost-gpu-records");
    assert!(gap.contains("graphs are missing") && !gap.contains("launches"), "{gap}");
}

#[test]
fn work_on_a_wrong_clock_is_moved_and_is_a_gap() {
    let lab = scenarios(Release::Thirteen);
    for scenario in ["early", "late"] {
        measure(&lab, &format!("-- ./scenarios {scenario}"));
        let kernels = lab.report("kernels");
        assert_eq!(kernels.row("tiny")["calls"], 10);
        let moved = kernels.gaps.iter().find(|gap| gap.text("message").contains("were moved"));
        assert_eq!(moved.unwrap()["count"], 5, "{scenario}");
        let life_ns = lab.report("threads").sum("wall_ns");
        assert!(devices(&lab, "")[0].number("idle_ns") < life_ns, "{scenario}");
    }
    measure(&lab, "-- ./scenarios jump");
    assert!(lab.report("kernels").gap("lost-gpu-records").contains("the wall clock jumped"));
}

#[test]
fn what_is_not_followed_is_a_gap() {
    let lab = scenarios(Release::Thirteen);
    measure(&lab, "-- ./scenarios managed");
    assert!(lab.report("copies").gap("unmeasured-cuda").contains("page migrations"));
    measure(&lab, "-- ./scenarios poll");
    assert!(lab.report("waits").gap("unmeasured-cuda").contains("cudaStreamQuery"));
    measure(&lab, "-- ./scenarios plain");
    lab.report("waits").assert_complete();
    lab.report("critical-path").assert_complete();
}

#[test]
fn work_is_traced_under_mps_only_where_that_is_safe() {
    let gpu = Hopper::new(Release::Twelve);
    let lab = &gpu.0;
    lab.write("control", "");
    let under_mps = |options: &str, settings: &str| {
        let command =
            format!("{options} -- env CUDA_MPS_PIPE_DIRECTORY=. {settings} ./scenarios plain");
        Job::start(&mut gpu.prepared(lab.run_command(&command))).finish().exits(0);
        lab.report("kernels")
    };
    let kernels = under_mps("", "STAND_IN_MPS=1 STAND_IN_MAJOR=8");
    assert!(kernels.rows.is_empty() && kernels.gap("unmeasured-cuda").contains("MPS"));
    assert!(kernels.gaps.iter().all(|gap| gap["kind"] != "lost-gpu-records"), "{kernels:?}");
    assert_eq!(lab.report("flat").row("cudaLaunchKernel")["calls"], 5);
    for gpu in [
        "STAND_IN_MPS=1",
        "STAND_IN_MAJOR=8",
        "STAND_IN_MPS=1 STAND_IN_MAJOR=8 STAND_IN_CUDA=13000",
    ] {
        assert_eq!(under_mps("", gpu).assert_complete().row("tiny")["calls"], 5, "{gpu}");
    }
    let kernels = under_mps("-e gpu-counter:dram__bytes_read.sum", "STAND_IN_MPS=1");
    assert!(kernels.gap("counter-failed").contains("MPS"));
    assert_eq!(kernels.row("tiny")["counted_calls"], 0);
}
