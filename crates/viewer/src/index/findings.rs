//! The summary's findings, each with the place of its worst case.

use serde::{Deserialize, Serialize};
use skewline_analysis::summary::{self, Summary};
use skewline_analysis::threads::Detail;
use skewline_analysis::units::counted;
use skewline_analysis::{Profile, Selection};

use super::exchanges::Longest;
use crate::picture::locate;
use crate::scene::Scene;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Place {
    pub row: usize,
    /// The row that it waits for.
    pub cause: Option<usize>,
    pub from_ns: u64,
    pub to_ns: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    kind: String,
    finding: String,
    cost_ns: u64,
    advice: String,
    place: Option<Place>,
}

#[derive(Serialize, Deserialize)]
pub struct Findings {
    pub rows: Vec<Finding>,
    pub gaps: Vec<String>,
}

pub fn collect(scene: &Scene, longest: &[Longest]) -> Findings {
    let mut profile = Profile::new(scene.run, &Selection::default());
    profile.add_waits(&Selection::default(), Detail::ForFindings);
    let row = |found: summary::Finding| {
        let place = worst_case(scene, &found, longest);
        let summary::Finding { kind, finding, cost_ns, advice, .. } = found;
        Finding { kind: kind.to_owned(), finding, cost_ns, advice, place }
    };
    Findings {
        rows: Summary::new(&profile).findings.into_iter().map(row).collect(),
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
fn worst_case(scene: &Scene, found: &summary::Finding, longest: &[Longest]) -> Option<Place> {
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
            Some(function) => scene.run.functions[function].name.as_str(),
            None => (found.kind == "asleep").then_some("[asleep]")?,
        };
        locate(scene, &|name| name == wanted)
    })
}
