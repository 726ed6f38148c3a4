//! Sharing the events with other tools.

use super::{C, at, build_tool};
use crate::support::{Job, Lab};

#[test]
fn each_tool_has_its_own_tool_info_and_toggles() {
    let lab = Lab::with(&format!("{C} -fopenmp"), "openacc/hazards.c");
    build_tool(&lab, "a", "");
    build_tool(&lab, "b", "");
    build_tool(&lab, "quitter", "-DQUITS");
    build_tool(&lab, "user", "");
    let mut command = lab.run_command("--acc-tool a.so --acc-tool b.so ./hazards nested");
    let finished = Job::start(command.env("ACC_PROFLIB", "./user.so")).finish().exits(0);
    assert_eq!(finished.stdout, "<user <a <b <user <a <b b> a> user> b> a> user> ");

    let output = lab.measure("--acc-tool quitter.so --acc-tool a.so ./hazards team").stdout;
    let heard = ["<a ", "a> ", "<quitter ", "quitter> "].map(|word| output.matches(word).count());
    assert!(matches!(heard, [4, 4, 1, 1] | [4, 4, 2, 2]), "{output}");
    let flat = lab.report("flat");
    assert_eq!(
        flat.assert_complete().row(&at("acc parallel", "hazards.c", "// inner"))["calls"],
        4
    );
}

#[test]
fn a_tool_that_the_program_links_is_left_alone() {
    let lab = Lab::new();
    build_tool(&lab, "a", "");
    lab.build(&format!("{C} ./a.so"), "openacc/linked_tool.c");
    assert_eq!(lab.measure("./linked_tool").stdout, "<a a> ");
    assert_eq!(lab.report("openacc").only(|row| row.text("name").contains("parallel"))["calls"], 1);
}

#[test]
fn a_new_environment_gets_the_hook_beside_its_own_tools() {
    let lab = Lab::with(&format!("{C} -fopenmp"), "openacc/hazards.c");
    build_tool(&lab, "a", "");
    for (variables, output) in [("-i", ""), ("ACC_PROFLIB=./a.so", "<a <a a> a> ")] {
        assert_eq!(lab.measure(&format!("env {variables} ./hazards nested")).stdout, output);
        assert_eq!(
            lab.report("flat").row(&at("acc parallel", "hazards.c", "// inner"))["calls"],
            1
        );
    }
    assert!(!lab.measure("-x openacc env").stdout.contains("ACC_PROFLIB"));
}

#[test]
fn a_bad_tool_is_refused_or_reported() {
    let lab = Lab::with(&format!("{C} -fopenmp"), "openacc/hazards.c");
    build_tool(&lab, "a", "");
    build_tool(&lab, "plain", "-Dacc_register_library=other");
    lab.write("text.so", "no library");
    for (options, reason) in [
        ("--acc-tool gone.so", "--acc-tool gone.so: No such file"),
        ("--acc-tool .", "not a file"),
        ("--acc-tool text.so", "not a 64-bit ELF library"),
        ("--acc-tool plain.so", "does not define acc_register_library"),
        ("--acc-tool a.so --acc-tool ./a.so", "given twice"),
        (&"--acc-tool a.so ".repeat(9), "at most 8 times"),
        ("--acc-tool a.so -x openacc", "needs the source `openacc`"),
    ] {
        let stderr = lab.start_run(&format!("{options} true")).finish().exits(125).stderr;
        assert!(stderr.contains(reason) && !lab.path("run").exists(), "{stderr}");
    }
    build_tool(&lab, "needy", "-Wl,--no-as-needed ./plain.so");
    std::fs::remove_file(lab.path("plain.so")).unwrap();
    let finished = lab.measure("--acc-tool needy.so --acc-tool a.so ./hazards nested");
    assert_eq!(finished.stdout, "<a <a a> a> ");
    assert!(lab.report("openacc").gap("acc-tool-failed").contains("plain.so"));
}
