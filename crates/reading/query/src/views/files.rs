//! Input and output by file.

use std::cmp::Reverse;

use skewline_format::aggregate::io::{FAMILY, class};

use crate::aggregates::{Subject, Values, add};
use crate::profile::Profile;
use crate::row;
use crate::table::Names;

row! {
    pub struct FileRow<'a> {
        name: &'a str,
        operations: u64,
        read_bytes: u64,
        written_bytes: u64,
        total_ns: u64,
        costliest_path: Names<'a>,
        ;
        /// The part of the time that is not waiting for another process or for the user.
        busy_ns: u64,
        /// The operations and bytes on that path.
        costliest_amounts: [u64; 2],
    }
}

fn of_file<'a>(profile: &'a Profile, (name, subject): (&'a str, &Subject)) -> Option<FileRow<'a>> {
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
        costliest_path: profile.names(profile.tree.path(costliest)),
        costliest_amounts: [most[0], most[1] + most[2]],
    })
}

/// The file with the most time first.
pub fn files<'a>(profile: &'a Profile) -> Vec<FileRow<'a>> {
    let mut rows: Vec<_> =
        profile.aggregates.subjects(&FAMILY).filter_map(|it| of_file(profile, it)).collect();
    rows.sort_by_key(|row| Reverse(row.total_ns));
    rows
}
