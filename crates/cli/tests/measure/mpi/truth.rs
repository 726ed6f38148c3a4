//! What a program says that it did; see `programs/mpi/truth.h`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use crate::support::{Lab, Report, Row};

/// The lines that have `field`.
pub fn entries(lab: &Lab, field: &str) -> Vec<Row> {
    let text = std::fs::read_to_string(lab.path("truth")).unwrap();
    let rows = text.lines().map(|line| Row(serde_json::from_str(line).unwrap()));
    rows.filter(|row| row.0.get(field).is_some()).collect()
}

/// Counts and bytes by `key`. A row without the field `count` counts once.
fn sums<Key: Ord>(rows: &[Row], count: &str, key: fn(&Row) -> Key) -> BTreeMap<Key, [u64; 2]> {
    let mut sums = BTreeMap::<Key, [u64; 2]>::new();
    for row in rows {
        let sum = sums.entry(key(row)).or_default();
        *sum = [sum[0] + row.0[count].as_u64().unwrap_or(1), sum[1] + row.number("bytes")];
    }
    sums
}

#[track_caller]
fn assert_same<Key: Ord + Debug>(rows: [&[Row]; 2], count: &str, key: fn(&Row) -> Key) {
    let [reported, noted] = rows.map(|rows| sums(rows, count, key));
    let keys = BTreeSet::from_iter(reported.keys().chain(noted.keys()));
    let mut pairs = Vec::from_iter(keys.iter().map(|key| (key, reported.get(key), noted.get(key))));
    pairs.retain(|(_, reported, noted)| reported != noted);
    assert!(pairs.is_empty(), "the report, and then the truth, have {pairs:?}");
}

/// The run has exactly the truth's calls, messages and bytes, and nothing unmatched.
#[track_caller]
pub fn assert_agrees(lab: &Lab) {
    assert_totals_agree(lab).assert_complete();
}

/// Returns the messages.
#[track_caller]
pub fn assert_totals_agree(lab: &Lab) -> Report {
    let (calls, messages) = (lab.report("mpi"), lab.report("messages"));
    assert!(calls.rows.len() > 2, "{calls:#?}");
    assert_same([&calls.rows, &entries(lab, "calls")], "calls", Row::key);
    let pair = |row: &Row| (row.text("kind").to_owned(), row.number("from"), row.number("to"));
    assert_same([&messages.rows, &entries(lab, "to")], "count", pair);
    messages
}
