//! Callers that no table in memory gives.

use std::collections::BTreeSet;

use super::has_feature;
use crate::support::Lab;

/// The paths that have more than a stray sample.
fn sampled_paths(lab: &Lab) -> BTreeSet<String> {
    let tree = lab.report("tree");
    tree.assert_complete();
    let sampled = tree.rows.iter().filter(|row| row.number("self_samples") > 3);
    sampled.map(|row| row.key().trim_end_matches("/[kernel]").to_owned()).collect()
}

#[test]
fn the_kernels_of_openblas_have_their_callers() {
    let folder = format!("{}/../../target/tools/libopenblas/lib", env!("CARGO_MANIFEST_DIR"));
    let lab = Lab::with(
        &format!("gcc -O2 {folder}/libopenblas.so.0 -Wl,-rpath,{folder}"),
        "lines/level3.c",
    );
    let cores = [
        ("Prescott", true),
        ("Nehalem", has_feature("sse4_2")),
        ("Sandybridge", has_feature("avx")),
        ("Haswell", has_feature("avx2")),
        ("SkylakeX", has_feature("avx512vl")),
    ];
    for (core, _) in cores.into_iter().filter(|core| core.1) {
        lab.measure(&format!(
            "-e cpu@4kHz -- env OPENBLAS_NUM_THREADS=1 OPENBLAS_CORETYPE={core} ./level3"
        ));
        let tree = lab.report("tree");
        let is_kernel =
            |name: &str| name.contains("_kernel") && name.ends_with(&core.to_uppercase());
        let inside = Vec::from_iter(tree.rows.iter().filter(|row| is_kernel(row.text("name"))));
        let samples = |start: &str| -> u64 {
            inside
                .iter()
                .filter(|row| row.key().starts_with(start))
                .map(|row| row.number("self_samples"))
                .sum()
        };
        let [all, first, second] =
            ["", "main/solver_a/solve/", "main/solver_b/solve/"].map(samples);
        assert!(all > 20 && second > 0 && first + second == all, "{core}: {inside:#?}");
        assert!(tree.gaps.iter().all(|gap| gap["kind"] != "guessed-stacks"), "{:?}", tree.gaps);
    }
}

#[test]
fn tail_calls_are_restored_as_far_as_they_are_certain() {
    for compiler in ["gcc -O2", "clang -O2", "gcc -O2 -g0"] {
        let lab = Lab::with(compiler, "lines/tails.c");
        lab.measure("-- ./tails");
        let expected =
            ["main/direct/work", "main/either/work", "main/hooked/work", "main/twice/direct/work"];
        assert_eq!(sampled_paths(&lab), expected.map(String::from).into(), "{compiler}");
    }
}

#[test]
fn debug_frame_serves_where_the_instructions_cannot() {
    for compiler in ["gcc", "clang"] {
        let lab = Lab::with(
            &format!("{compiler} -O2 -fno-asynchronous-unwind-tables"),
            "lines/endless.c",
        );
        lab.measure("-- ./endless");
        assert_eq!(sampled_paths(&lab), ["main/serve".to_owned()].into(), "{compiler}");
    }
}
