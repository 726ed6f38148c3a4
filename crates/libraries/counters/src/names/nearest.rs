//! The name that was probably meant.

/// `None` if every name differs in more than a third of its letters.
pub fn among(typed: &str, known: impl Iterator<Item = String>) -> Option<String> {
    let limit = (typed.len() / 3).max(1);
    let score = |name: &str| {
        let without_pmu = name.rsplit("::").next().unwrap_or(name);
        let close = [name, without_pmu]
            .into_iter()
            .filter(|name| name.len().abs_diff(typed.len()) <= limit);
        close.map(|name| strsim::osa_distance(&typed.to_lowercase(), &name.to_lowercase())).min()
    };
    let scored =
        known.filter_map(|name| Some((score(&name).filter(|&edits| edits <= limit)?, name)));
    scored.min_by_key(|(edits, _)| *edits).map(|(_, name)| name)
}
