//! The summary's findings, each with the place of its worst case.

use skewline_model::Selection;
use skewline_query::summary::{self, Summary};
use skewline_query::{Passes, Profile};
use skewline_text::units::counted;

use super::exchanges::Longest;
use crate::index::{Finding, Findings, Place};
use crate::picture::locate;
use crate::view::View;

pub fn collect(view: &View, longest: &[Longest]) -> Findings {
    let profile = Profile::new(view.run, &Selection::default(), Passes::FINDINGS);
    let row = |found: summary::Finding| {
        let place = worst_case(view, &found, longest);
        let summary::Finding { kind, finding, cost_ns, advice, .. } = found;
        Finding { kind: kind.to_owned(), finding, cost_ns, advice, place }
    };
    Findings {
        rows: summary::findings(&Summary::new(&profile), &profile).into_iter().map(row).collect(),
        gaps: profile.gaps.iter().map(|gap| gap.message).chain(counted_only(&profile)).collect(),
    }
}

/// Reports have these calls, but they have no times at which to draw them.
fn counted_only(profile: &Profile) -> Option<String> {
    let calls = &profile.counted.calls;
    let (&most, _) = calls.iter().max_by_key(|&(_, count)| count)?;
    let count = calls.values().copied().fold(0, u64::saturating_add);
    (count > 0).then(|| {
        format!(
            "{}, most often of {}, were only counted. They are not on this page, but `skewline report` has them",
            counted(count, "call"),
            profile.run.functions[most].name
        )
    })
}

/// The longest of a finding's waits, or else where its function is busiest.
fn worst_case(view: &View, found: &summary::Finding, longest: &[Longest]) -> Option<Place> {
    let in_call = longest.iter().filter(|waits| waits.call == found.function);
    let waits = match found.kind {
        "deadlock" => longest.iter().max_by_key(|waits| waits.place.to_ns),
        "blocked" => in_call.max_by_key(|waits| waits.place.to_ns),
        "serialisation" => in_call.max_by_key(|waits| waits.total_ns),
        // A call on several paths may have a finding for each, and their costs tell them apart.
        kind => in_call
            .filter(|waits| waits.kind == kind)
            .min_by_key(|waits| waits.total_ns.abs_diff(found.cost_ns)),
    };
    waits.map(|waits| waits.place).or_else(|| {
        let wanted = match found.function {
            Some(function) => view.run.functions[function].name.as_str(),
            None => (found.kind == "asleep").then_some("[asleep]")?,
        };
        locate(view, &|name| name == wanted)
    })
}
