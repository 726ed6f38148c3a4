//! The name that was probably meant.

/// `None` if every name differs in more than a third of its letters.
pub fn among(typed: &str, known: impl Iterator<Item = String>) -> Option<String> {
    let limit = (typed.len() / 3).max(1);
    let score = |name: &str| {
        let without_pmu = name.rsplit("::").next().unwrap_or(name);
        let close = [name, without_pmu]
            .into_iter()
            .filter(|name| name.len().abs_diff(typed.len()) <= limit);
        close.map(|name| distance(typed.as_bytes(), name.as_bytes())).min()
    };
    let scored =
        known.filter_map(|name| Some((score(&name).filter(|&edits| edits <= limit)?, name)));
    scored.min_by_key(|(edits, _)| *edits).map(|(_, name)| name)
}

/// The fewest letters to insert, remove or replace, ignoring case.
fn distance(first: &[u8], second: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=second.len()).collect();
    for letter in first {
        let mut diagonal = row[0];
        row[0] += 1;
        for (column, other) in second.iter().enumerate() {
            let replaced = diagonal + usize::from(!letter.eq_ignore_ascii_case(other));
            diagonal = row[column + 1];
            row[column + 1] = replaced.min(diagonal + 1).min(row[column] + 1);
        }
    }
    row[second.len()]
}
