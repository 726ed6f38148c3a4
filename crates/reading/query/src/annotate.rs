//! The figures that go beside the source of the hottest functions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use skewline_causality::Detail;
use skewline_model::{Selection, accumulate};
use skewline_store::{FunctionId, Run, SourceFile};

use crate::lines::{Place, Reach};
use crate::naming;
use crate::profile::{Passes, Profile};

#[derive(Default, serde::Serialize)]
pub struct Margin {
    pub self_cpu_ns: u64,
    pub total_cpu_ns: u64,
    pub wait_ns: u64,
    /// If a loop has its condition here: its total CPU time, and the width of its vectors.
    pub in_loop: Option<(u64, Option<u32>)>,
}

/// A function's lines in one file.
pub struct Listing {
    pub function: FunctionId,
    pub file: Arc<str>,
    pub source: Option<SourceFile>,
    pub margins: BTreeMap<u32, Margin>,
    /// The time at its own lines, with what those spend in libraries or in waits.
    pub cost_ns: u64,
}

/// For each line: its margin, and the CPU time for which it is the innermost of the user's.
type Figures = BTreeMap<u32, (Margin, u64)>;

pub fn profile<'a>(run: &'a Run, selection: &Selection) -> Profile<'a> {
    let (dependencies, lines) = (Some(Detail::ForFindings), Reach::Callers);
    let passes = Passes { dependencies, lines, only_dependencies: true, ..Passes::default() };
    let mut profile = Profile::new(run, selection, passes);
    profile.report_missing_loops();
    profile
}

/// For a function that may have no lines with figures: its own, or else its start, or else those of
/// the user's functions that call it.
pub fn listings_near(profile: &Profile, name: &str) -> Vec<Listing> {
    const MOST_CALLERS: usize = 3;
    let (run, tree) = (profile.run, &profile.tree);
    let named = naming::having(&run.functions, name);
    let start = |&function: &FunctionId| {
        let own = Some(&run.functions[function]).filter(|it| it.is_own_code())?;
        let (file, margins) =
            (Arc::from(own.file.as_deref()?), [(own.line?, Margin::default())].into());
        Some(Listing { function, source: source_of(run, &file), file, margins, cost_ns: 0 })
    };
    let callers = || {
        let sampled =
            tree.ids().filter(|&it| named.contains(&tree[it].function)).map(|it| tree.path(it));
        let waits = profile.causality.waits.iter().map(|it| it.path.clone());
        let caller = |path: Vec<FunctionId>| {
            let outer = &path[..path.iter().position(|it| named.contains(it))?];
            outer.iter().copied().rfind(|&it| run.functions[it].is_own_code())
        };
        let callers = BTreeSet::from_iter(sampled.chain(waits).filter_map(caller));
        let all = listings(profile, None).unwrap_or_default().into_iter();
        all.filter(|it| callers.contains(&it.function)).take(MOST_CALLERS).collect()
    };
    let own = || listings(profile, Some(name)).ok().filter(|_| !named.is_empty());
    own().or_else(|| Some(vec![named.iter().find_map(start)?])).unwrap_or_else(callers)
}

fn source_of(run: &Run, file: &str) -> Option<SourceFile> {
    run.processes.iter().find_map(|it| it.structure().source(file))
}

/// Of the functions with that name, or else of all the user's own. The costliest first.
pub fn listings(profile: &Profile, name: Option<&str>) -> Result<Vec<Listing>, String> {
    let functions = &profile.run.functions;
    let name = name.map(|name| naming::whole_name(functions, name)).transpose()?;
    let mut files = BTreeMap::<_, Figures>::new();
    let mut change = |(id, position): &Place, change: &dyn Fn(&mut Margin, &mut u64)| {
        let is_wanted =
            name.as_ref().map_or(functions[*id].is_own_code(), |it| *it == functions[*id].name);
        if let Some((file, line)) = position.clone().filter(|_| is_wanted) {
            let (margin, charged_ns) =
                files.entry((*id, file)).or_default().entry(line).or_default();
            change(margin, charged_ns);
        }
    };
    for (place, spent) in &profile.lines.lines {
        change(place, &|margin, charged_ns| {
            (margin.self_cpu_ns, margin.total_cpu_ns) = (spent.own.cpu_ns, spent.total.cpu_ns);
            spent.functions_ns.values().for_each(|&ns| accumulate(charged_ns, ns));
        });
    }
    // Of several loops on one line, the one with the most time of its own gives the width.
    let mut loops = Vec::from_iter(&profile.lines.loops);
    loops.sort_by_key(|&(place, spent)| (spent.own.cpu_ns, place));
    for (it, spent) in loops {
        change(&it.place, &|margin, _| {
            let longest_ns = margin.in_loop.map_or(0, |known| known.0).max(spent.total.cpu_ns);
            margin.in_loop = Some((longest_ns, spent.vector_bits()));
        });
    }
    for (line, &[_, ns]) in profile.causality.waits.iter().flat_map(|wait| &wait.lines) {
        let place = (line.function, Some(line.position.clone()));
        change(&place, &|margin, _| accumulate(&mut margin.wait_ns, ns));
    }
    let listing = |((function, file), lines): ((_, Arc<str>), Figures)| Listing {
        function,
        source: source_of(profile.run, &file),
        file,
        // A rank that waits uses the CPU too.
        cost_ns: lines.values().map(|it| it.1.max(it.0.wait_ns)).fold(0, u64::saturating_add),
        margins: lines.into_iter().map(|(line, it)| (line, it.0)).collect(),
    };
    let mut all = Vec::from_iter(files.into_iter().map(listing));
    all.sort_by_key(|it| Reverse(it.cost_ns));
    match name {
        Some(name) if all.is_empty() => Err(format!(
            "no sample or wait has a source line in {name}; if it has any time, build it with -g"
        )),
        _ => Ok(all),
    }
}
