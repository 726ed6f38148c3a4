//! The data is never silently wrong, and stays its owner's.

mod bounds;
mod files;
mod fuzz;
mod kills;
mod privacy;
mod stored;

use std::ops::Range;

use crate::support::Lab;

/// `SKEWLINE_TEST_SEEDS`, as in `0..1000`, or else the first few.
fn seeds(usual_count: u64) -> Range<u64> {
    let Ok(text) = std::env::var("SKEWLINE_TEST_SEEDS") else { return 0..usual_count };
    let range =
        text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    range.expect("SKEWLINE_TEST_SEEDS is a range, as in 0..1000")
}

/// As the command lists them, so that a new view is tested too.
pub fn views(lab: &Lab) -> Vec<String> {
    let message = lab.execute("skewline report --view ?").stderr;
    let list = message.split_once("possible values: ").unwrap().1.split_once(']').unwrap().0;
    list.split(", ").map(str::to_owned).collect()
}
