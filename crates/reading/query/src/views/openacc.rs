//! OpenACC's events by call path, queue, and variable or kernel.

use std::cmp::Reverse;

use skewline_format::aggregate::openacc::{BYTES, CALLS, FAMILY, SIZED_CALLS, TOTAL_NS};

use crate::profile::Profile;
use crate::row;
use crate::table::Names;

row! {
    pub struct OpenAccRow<'a> {
        name: &'a str,
        path: Names<'a>,
        queue: Option<i64>,
        object: Option<&'a str>,
        calls: u64,
        total_ns: u64,
        bytes: Option<u64>,
    }
}

/// The row with the most time first.
pub fn openacc<'a>(profile: &'a Profile) -> Vec<OpenAccRow<'a>> {
    let mut rows = Vec::new();
    for (name, subject) in profile.aggregates.subjects(&FAMILY) {
        let (queue, object) = name.split_once(' ').unwrap_or_default();
        rows.extend(subject.paths.iter().map(|(&node, values)| {
            let value = |place: usize| values[place].max(0) as u64;
            OpenAccRow {
                name: &profile.run.functions[profile.tree[node].function].name,
                path: profile.names(profile.tree.path(node)),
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
