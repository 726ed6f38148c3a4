//! The limits of `docs/reference/limits.md`: all is kept up to each, and beyond it there is a gap or a refusal.

use crate::errors::assert_refused;
use crate::support::{Job, Lab, TRACED};

#[test]
fn the_name_of_a_region() {
    let lab = Lab::new();
    lab.build(&format!("gcc {}", lab.stdout("skewline config --cflags api")), "harm/long_names.c");
    lab.measure("-- ./long_names 4095");
    assert_eq!(lab.report("flat").assert_complete().calls().len(), 2);
    lab.measure("-- ./long_names 5000");
    let flat = lab.report("flat");
    assert!(flat.assert_calls(&[(&"a".repeat(4096), 2)]).gap("cut-names").contains("4096 bytes"));
}

#[test]
fn the_path_of_the_run() {
    let path = format!("{}/", "a".repeat(200)).repeat(20);
    assert_refused(&Lab::new(), &format!("-o {path}"), &["longer than 3840 bytes"]);
}

#[test]
fn a_filter_without_end() {
    let lab = Lab::new();
    assert_refused(&lab, "--filter /dev/zero", &["/dev/zero", "NUL"]);
    lab.write("rules", &"# a comment\n".repeat(1_500_000));
    assert_refused(&lab, "--filter rules", &["rules", "beyond 16 MiB"]);
}

#[test]
fn a_new_environment_with_too_many_variables() {
    let lab = Lab::with(TRACED, "calls.c");
    let measure = |count| {
        let mut command = lab.run_command("-- env -i");
        command.args((0..count).map(|index| format!("V{index}=1"))).args(["./calls", "1"]);
        Job::start(&mut command).finish().exits(0);
        lab.report("flat")
    };
    assert_eq!(measure(1019).assert_complete().row("step")["calls"], 1);
    assert!(measure(1020).gap("unmeasured-process").contains("calls"));
}

/// The paths of this tree take 45 MB as JSON, and ten times that as values in memory.
#[test]
fn a_deep_tree_is_written_row_by_row() {
    let lab = Lab::with(TRACED, "recursion.c");
    lab.measure("-- ./recursion 3000 1 0");
    for format in ["json", "csv"] {
        let report = format!("skewline report run --view tree --format {format}");
        let mut command = lab.command(&format!("prlimit --data=30000000 {report}"));
        let text = Job::start(command.env("RAYON_NUM_THREADS", "2")).finish().exits(0).stdout;
        assert!(text.len() > 45_000_000 && text.contains("leaf"));
    }
}
