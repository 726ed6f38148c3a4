//! Messages and bytes that differ. They are counted exactly, so any difference is listed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::change::Pair;
use crate::profile::Profile;
use crate::views;
use skewline_causality::mpi::Rank;

pub struct Traffic {
    /// A kind of message such as `send`, or a function of MPI that moves data.
    pub name: String,
    pub is_function: bool,
    /// From and to; `None` is for all ranks together.
    pub ranks: Option<(Rank, Rank)>,
    pub count: Pair<u64>,
    pub bytes: Pair<u64>,
}

pub(super) fn changes(
    profiles: Pair<&Profile>,
    divisors: Pair<u64>,
    has_pairs: bool,
) -> Vec<Traffic> {
    let mut sums = BTreeMap::<_, (Pair<u64>, Pair<u64>)>::new();
    for (side, profile) in profiles.into_iter().enumerate() {
        let mut add = |key, count, bytes| {
            let sum = sums.entry(key).or_default();
            sum.0[side] = sum.0[side].saturating_add(count);
            sum.1[side] = sum.1[side].saturating_add(bytes);
        };
        for row in views::messages(profile) {
            add((false, row.kind, None), row.count, row.bytes);
            if let Some(to) = row.to.filter(|_| has_pairs) {
                add((false, row.kind, Some((row.from, to))), row.count, row.bytes);
            }
        }
        // The others include the polls, whose number is chance.
        for row in views::mpi(profile).into_iter().filter(|row| row.bytes > 0) {
            add((true, row.name, None), row.calls, row.bytes);
        }
    }
    let row = |((is_function, name, ranks), (count, bytes)): ((_, &str, Option<_>), _)| {
        let divided = |sums: Pair<u64>| match ranks {
            Some(_) => sums,
            None => [0, 1].map(|side| sums[side].div_ceil(divisors[side])),
        };
        Traffic {
            name: name.into(),
            is_function,
            ranks,
            count: divided(count),
            bytes: divided(bytes),
        }
    };
    let mut rows: Vec<Traffic> = sums.into_iter().map(row).collect();
    let size = |pair: Pair<u64>| pair[0].abs_diff(pair[1]);
    rows.retain(|row| size(row.bytes) > 0 || size(row.count) > 0);
    rows.sort_by_key(|row| Reverse((size(row.bytes), size(row.count))));
    rows
}
