//! Numbers for people.

use std::collections::BTreeSet;

/// Three significant digits, such as `1.25 s` or `310 ms`.
pub fn duration(ns: u64) -> String {
    let units = [
        (3600e9, "h", 2.0),
        (60e9, "min", 10.0),
        (1e9, "s", 0.9995),
        (1e6, "ms", 0.9995),
        (1e3, "µs", 0.9995),
    ];
    let fitting = units
        .into_iter()
        .map(|(scale, unit, least)| (ns as f64 / scale, unit, least))
        .find(|&(value, _, least)| value >= least);
    match fitting {
        Some((value, unit, _)) => three_digits(value, unit),
        None if ns == 0 => "0".to_owned(),
        None => format!("{ns} ns"),
    }
}

/// Such as `512 B` or `43.0 MB`.
pub fn size(bytes: u64) -> String {
    let units = [(1e15, "PB"), (1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units
        .into_iter()
        .map(|(scale, unit)| (bytes as f64 / scale, unit))
        .find(|&(value, _)| value >= 0.9995)
    {
        Some((value, unit)) => three_digits(value, unit),
        None => format!("{bytes} B"),
    }
}

fn three_digits(value: f64, unit: &str) -> String {
    format!("{value:.*} {unit}", usize::from(value < 99.95) + usize::from(value < 9.995))
}

/// With commas between thousands.
pub fn count(value: u64) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Such as `1 rank` or `2,048 ranks`.
pub fn counted(value: u64, singular: &str) -> String {
    let ending = match value {
        1 => "",
        _ if singular.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {singular}{ending}", count(value))
}

/// A counter's value.
pub fn amount(value: i64, unit: Option<&str>) -> String {
    let (sign, magnitude) = (if value < 0 { "-" } else { "" }, value.unsigned_abs());
    match unit {
        Some("ns") => format!("{sign}{}", duration(magnitude)),
        Some("bytes") => format!("{sign}{}", size(magnitude)),
        Some(unit) => format!("{sign}{} {unit}", count(magnitude)),
        None => format!("{sign}{}", count(magnitude)),
    }
}

pub fn share(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

pub fn percent(part: u64, whole: u64) -> String {
    let value = 100.0 * share(part, whole);
    format!("{value:.*}%", usize::from(value < 9.95))
}

/// Such as `rank 3` or `ranks 0-2, 7`.
pub fn rank_list(ranks: impl IntoIterator<Item = u32>) -> String {
    numbered("rank", ranks)
}

/// The same for any `noun`.
pub fn numbered(noun: &str, ranks: impl IntoIterator<Item = u32>) -> String {
    const MOST_RANGES: usize = 6;
    let ranks = Vec::from_iter(BTreeSet::from_iter(ranks));
    let mut ranges = ranks.chunk_by(|first, second| first + 1 == *second);
    let text = |range: &[u32]| match range {
        [first, second] => format!("{first}, {second}"),
        [first, .., last] => format!("{first}-{last}"),
        _ => range[0].to_string(),
    };
    let shown = ranges.by_ref().take(MOST_RANGES).map(text).collect::<Vec<_>>().join(", ");
    match (ranks.len(), ranges.map(<[_]>::len).sum()) {
        (1, _) => format!("{noun} {shown}"),
        (_, 0usize) => format!("{noun}s {shown}"),
        (_, more) => format!("{noun}s {shown} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_three_digits_across_units() {
        let cases = [
            (0, "0"),
            (999, "999 ns"),
            (1_250, "1.25 µs"),
            (99_960_000, "100 ms"),
            (999_900_000, "1.00 s"),
            (599_000_000_000, "599 s"),
            (900_000_000_000, "15.0 min"),
            (9_000_000_000_000, "2.50 h"),
        ];
        for (ns, text) in cases {
            assert_eq!(duration(ns), text);
        }
    }

    #[test]
    fn counts_are_grouped_and_declined() {
        assert_eq!(counted(1, "rank"), "1 rank");
        assert_eq!(counted(1_234_567, "process"), "1,234,567 processes");
    }
}
