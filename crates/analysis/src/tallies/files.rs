//! Input and output by file.

use std::cmp::Reverse;

use skewline_format::tally::io::{FAMILY, class};

use super::{Subject, Values, add};
use crate::{NodeId, Profile};

pub struct FileRow<'a> {
    pub name: &'a str,
    pub operations: u64,
    pub read_bytes: u64,
    pub written_bytes: u64,
    pub total_ns: u64,
    /// The part of that which is not waiting for another process or for the user.
    pub(crate) busy_ns: u64,
    /// The call path with the most time, and its operations and bytes.
    pub costliest: NodeId,
    pub(crate) costliest_amounts: [u64; 2],
}

fn row<'a>((name, subject): (&'a str, &Subject)) -> Option<FileRow<'a>> {
    let amounts = |values: &Values| [0, 1, 2, 3].map(|place| values[place].max(0) as u64);
    let is_busy = |values: &Values| match (subject.class, amounts(values)) {
        (class::STORAGE, _) => true,
        (class::OTHER, [_, _, written_bytes, _]) => written_bytes > 0,
        _ => false,
    };
    let (mut sums, mut busy) = (Values::default(), Values::default());
    for values in subject.paths.values() {
        add(&mut sums, *values);
        add(&mut busy, if is_busy(values) { *values } else { Values::default() });
    }
    let (&costliest, most) = subject.paths.iter().max_by_key(|(_, values)| amounts(values)[3])?;
    let ([operations, read_bytes, written_bytes, total_ns], most) = (amounts(&sums), amounts(most));
    Some(FileRow {
        name,
        operations,
        read_bytes,
        written_bytes,
        total_ns,
        busy_ns: amounts(&busy)[3],
        costliest,
        costliest_amounts: [most[0], most[1] + most[2]],
    })
}

/// The file with the most time first.
pub fn file_rows<'a>(profile: &'a Profile) -> Vec<FileRow<'a>> {
    let mut rows: Vec<_> = profile.tallies.subjects(&FAMILY).filter_map(row).collect();
    rows.sort_by_key(|row| Reverse(row.total_ns));
    rows
}
