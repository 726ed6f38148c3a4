use std::path::Path;

use super::assert_regions;
use crate::support::Lab;

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools");

/// The interpreter of one of the Python packages that `./dev test` installs.
fn python(package: &str) -> String {
    let path = format!("{TOOLS}/{package}/bin/python");
    assert!(Path::new(&path).exists(), "{path} is missing; `./dev test` installs it");
    path
}

#[test]
fn from_c() {
    let lab = Lab::new();
    let packages = "print(__import__('sysconfig').get_path('purelib'),end='')";
    let packages = lab.stdout(&format!("{} -c {packages}", python("nvidia-nvtx")));
    lab.build(&format!("gcc -O2 -isystem {packages}/nvidia/cu13/include -ldl"), "regions/ranges.c");
    lab.measure("-- ./ranges");
    let tree = lab.report("tree");
    assert_regions(
        &tree,
        &[
            ("narrow", 1),
            ("narrow/widé", 1),
            ("narrow/widé/mark", 1),
            ("narrow/[unnamed]", 1),
            ("narrow/library:registered", 1),
            ("library:registered/library:registered", 1),
            ("handed over", 1),
        ],
    );
    assert!(tree.row("handed over").number("total_ns") >= 50_000_000);
    lab.report("threads").row("finisher");
    let gaps = tree.gap("unmatched-regions");
    assert_eq!(gaps.lines().count(), 3, "{gaps}");
    assert!(["nvtxRangePop", "nvtxRangeEnd", "forgotten"].iter().all(|name| gaps.contains(name)));

    lab.measure("-x regions -- ./ranges");
    assert_regions(lab.report("tree").assert_complete(), &[]);
}

#[test]
fn from_python() {
    let lab = Lab::new();
    lab.copy("regions/ranges.py");
    lab.measure(&format!("-- {} ranges.py", python("nvtx")));
    assert_regions(
        lab.report("tree").assert_complete(),
        &[
            ("library:outer", 1),
            ("library:outer/decorated", 2),
            ("library:outer/decorated/mark", 2),
            ("overlapping", 1),
        ],
    );
}

#[test]
fn another_tool_keeps_its_place() {
    let lab = Lab::new();
    let mut command = lab.run_command("-q -- printenv NVTX_INJECTION64_PATH");
    let job = crate::support::Job::start(command.env("NVTX_INJECTION64_PATH", "theirs.so"));
    assert_eq!(job.finish().exits(0).stdout, "theirs.so\n");
}
