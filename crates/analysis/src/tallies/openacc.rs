//! OpenACC's events by call path, queue, and variable or kernel.

use std::cmp::Reverse;

use skewline_format::tally::openacc::{BYTES, CALLS, FAMILY, SIZED_CALLS, TOTAL_NS};

use crate::{NodeId, Profile};

pub struct OpenAccRow<'a> {
    pub node: NodeId,
    pub queue: Option<i64>,
    pub object: Option<&'a str>,
    pub calls: u64,
    pub total_ns: u64,
    pub bytes: Option<u64>,
}

/// The row with the most time first.
pub fn openacc_rows<'a>(profile: &'a Profile) -> Vec<OpenAccRow<'a>> {
    let mut rows = Vec::new();
    for (name, subject) in profile.tallies.subjects(&FAMILY) {
        let (queue, object) = name.split_once(' ').unwrap_or_default();
        rows.extend(subject.paths.iter().map(|(&node, values)| {
            let value = |place: usize| values[place].max(0) as u64;
            OpenAccRow {
                node,
                queue: queue.parse().ok(),
                object: Some(object).filter(|object| !object.is_empty()),
                calls: value(CALLS),
                total_ns: value(TOTAL_NS),
                bytes: (value(SIZED_CALLS) > 0).then(|| value(BYTES)),
            }
        }));
    }
    rows.sort_by_key(|row| Reverse(row.total_ns));
    rows
}
