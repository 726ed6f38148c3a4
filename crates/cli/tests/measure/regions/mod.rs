//! The program's own regions, markers and counters.

mod hazards;
mod kokkos;
mod languages;
mod nvtx;

use std::collections::BTreeMap;

use crate::support::{Lab, Report};

/// Builds a file from `programs/regions` with the flags of `skewline config`.
fn build(lab: &Lab, compiler: &str, source: &str) {
    let flags = lab.stdout("skewline config --cflags --libs api");
    lab.build(&format!("{compiler} {flags}"), &format!("regions/{source}"));
}

/// These are the calls of all regions and markers, by their paths among one another and the
/// instrumented functions.
#[track_caller]
fn assert_regions(tree: &Report, expected: &[(&str, u64)]) {
    let is_annotation = |module: Option<&str>| matches!(module, Some("[region]" | "[marker]"));
    let mut found = BTreeMap::<String, u64>::new();
    for row in tree.rows.iter().filter(|row| is_annotation(row["module"].as_str())) {
        *found.entry(row.key()).or_default() += row["calls"].as_u64().unwrap_or(0);
    }
    found.retain(|_, calls| *calls > 0);
    assert_eq!(found, expected.iter().map(|&(path, calls)| (path.to_owned(), calls)).collect());
}
