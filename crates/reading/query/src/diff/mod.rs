//! What changed between two runs.
//!
//! `names` matches functions across builds, `paths` lays the two trees over each other, `noise`
//! says which times differ by more than chance, and `traffic` compares messages.

mod change;
mod names;
mod noise;
mod paths;
mod traffic;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use skewline_model::Selection;
use skewline_store::{FunctionId, Functions, Gaps, Run};
use skewline_text::units::{counted, duration};

use crate::bounds::{lacks_later_samples, timeline_end_ns};
use crate::lines::Reach;
use crate::profile::{Passes, Profile};
use crate::row;
use crate::summary::working_threads;
use crate::table::{self, Table};
use crate::views::waits;
pub use change::{Change, Clock, Frame, Pair, Subject, Totals};
use names::Names;
use noise::{Cost, Judge};

pub use traffic::Traffic;

pub struct Diff {
    pub totals: Pair<Totals>,
    /// The largest first, here and in `traffic`.
    pub changes: Vec<Change>,
    pub traffic: Vec<Traffic>,
    /// The two call trees as one. Empty if functions cannot be compared.
    pub frames: Vec<Frame>,
    pub functions: Functions,
    pub gaps: Gaps,
}

impl Diff {
    /// What [`Diff::new`] needs of a run.
    pub fn profile(run: &Run) -> Profile<'_> {
        let passes =
            Passes { causes: false, replay: false, lines: Reach::None, ..Passes::FINDINGS };
        Profile::new(run, &Selection::default(), passes)
    }

    /// With `is_per_rank`, each run's sums are divided by its ranks.
    pub fn new(profiles: Pair<&Profile>, is_per_rank: bool) -> Diff {
        let names = Names::new(profiles.map(|profile| &profile.run.functions));
        let divisors =
            profiles.map(|profile| if is_per_rank { ranks(profile.run).max(1) } else { 1 });
        let totals = [0, 1].map(|side| totals(profiles[side], divisors[side]));
        let judge = Judge::new(profiles, &totals, divisors);
        let overlay = paths::Overlay::new(profiles, &names);
        let (mut changes, mut gaps) = (Vec::new(), gaps(profiles, overlay.timed_in_one_run()));
        let mut frames = Vec::new();
        if totals.iter().all(|run| run.has_all_functions) {
            (changes, frames) = (overlay.changes(&judge), overlay.frames(&judge));
            if totals.iter().all(|run| run.has_all_times) {
                changes.extend(wait_changes(profiles, &names, &judge));
            }
            if let Some(doubt) = overlay.largest_doubt(&judge, &changes) {
                gaps.add("too-few-samples", 1, in_doubt(&doubt, &names.functions));
            }
        }
        changes.sort_by_cached_key(|change| {
            (Reverse(change.size_ns()), change.subject, change.path.clone())
        });
        Diff {
            traffic: traffic::changes(profiles, divisors, totals[0].ranks == totals[1].ranks),
            gaps,
            functions: names.functions,
            totals,
            changes,
            frames,
        }
    }

    pub fn table(&self) -> Table<'_> {
        let times = self.changes.iter().map(|change| {
            let last = change.path.last().map(|&function| &*self.functions[function].name);
            let (kind, name) = match change.subject {
                Subject::Function => ("function", last),
                Subject::Path => ("path", last),
                Subject::Wait(kind) => ("wait", Some(kind)),
            };
            let [before_ns, after_ns] = change.time_ns;
            DiffRow {
                kind,
                name,
                path: (change.subject != Subject::Function)
                    .then(|| table::Names((&change.path).into(), &self.functions)),
                clock: Some(if change.clock == Clock::Cpu { "cpu" } else { "elapsed" }),
                before_ns: Some(before_ns),
                after_ns: Some(after_ns),
                change_ns: Some(after_ns.wrapping_sub(before_ns) as i64),
                noise_ns: Some(change.noise_ns),
                before_count: change.count.map(|count| count[0]),
                after_count: change.count.map(|count| count[1]),
                ..DiffRow::default()
            }
        });
        let traffic = self.traffic.iter().map(|it| {
            let (kind, (from, to)) =
                (if it.is_function { "mpi" } else { "messages" }, it.ranks.unzip());
            let ([before_count, after_count], [before_bytes, after_bytes]) =
                (it.count.map(Some), it.bytes.map(Some));
            DiffRow {
                kind,
                name: Some(&it.name),
                before_count,
                after_count,
                before_bytes,
                after_bytes,
                from,
                to,
                ..DiffRow::default()
            }
        });
        let [before, after] = self.totals.each_ref().map(|Totals { elapsed_ns, cpu_ns, asleep_ns, wait_ns, ranks, .. }| {
            let ranks = (*ranks > 0).then_some(ranks);
            json!({"elapsed_ns": elapsed_ns, "cpu_ns": cpu_ns, "asleep_ns": asleep_ns, "wait_ns": wait_ns, "ranks": ranks})
        });
        Table::new(times.chain(traffic)).with("totals", json!({"before": before, "after": after}))
    }
}

row! {
    #[derive(Default)]
    pub struct DiffRow<'a> {
        kind: &'static str,
        name: Option<&'a str>,
        path: Option<table::Names<'a>>,
        clock: Option<&'static str>,
        before_ns: Option<u64>,
        after_ns: Option<u64>,
        change_ns: Option<i64>,
        noise_ns: Option<u64>,
        before_count: Option<u64>,
        after_count: Option<u64>,
        before_bytes: Option<u64>,
        after_bytes: Option<u64>,
        from: Option<u32>,
        to: Option<u32>,
    }
}

fn ranks(run: &Run) -> u64 {
    run.processes.iter().filter_map(|process| process.rank).collect::<BTreeSet<_>>().len() as u64
}

fn totals(profile: &Profile, divisor: u64) -> Totals {
    let processes = || profile.run.processes.iter();
    let start_ns = processes().map(|process| process.clock.time_ns(process.start_ticks)).min();
    let end_ns = processes().map(|process| process.clock.time_ns(process.end_ticks)).max();
    let has_all_times = timeline_end_ns(profile.run).is_none();
    let sampled = |sum_ns: u64| {
        (!lacks_later_samples(profile.run) && profile.is_sampled()).then_some(sum_ns / divisor)
    };
    let wait_ns = waits(profile).fold(0u64, |sum, wait| sum.saturating_add(wait.wait_ns));
    Totals {
        has_all_times,
        has_all_functions: has_all_times
            || !lacks_later_samples(profile.run)
                && processes().all(|it| it.has_only_wrapped_calls()),
        elapsed_ns: end_ns.unwrap_or(0).saturating_sub(start_ns.unwrap_or(0)),
        cpu_ns: sampled(profile.sum(|totals| totals.cpu_ns)),
        asleep_ns: sampled(
            working_threads(profile)
                .map(|(.., totals)| totals.off_cpu_ns())
                .fold(0, u64::saturating_add),
        ),
        wait_ns: has_all_times.then_some(wait_ns / divisor),
        ranks: ranks(profile.run),
        // An imported run has only the gaps to tell.
        is_cut_short: profile
            .gaps
            .iter()
            .any(|gap| ["killed", "running", "damaged-file"].contains(&&*gap.kind)),
    }
}

/// Summed over who waits and who is waited for, which need not be the same ranks in both runs.
fn wait_changes(profiles: Pair<&Profile>, names: &Names, judge: &Judge) -> Vec<Change> {
    let mut costs = BTreeMap::<(&str, Vec<FunctionId>), Pair<Cost>>::new();
    for (side, profile) in profiles.into_iter().enumerate() {
        for wait in waits(profile) {
            let path = wait.path.iter().map(|&function| names.joint(side, function)).collect();
            costs.entry((wait.kind, path)).or_default()[side] +=
                Cost { ns: wait.wait_ns, count: wait.count };
        }
    }
    let change = |((kind, path), costs)| {
        judge.change(Subject::Wait(kind), Clock::Elapsed, costs, 1, || path)
    };
    costs.into_iter().filter_map(change).collect()
}

fn in_doubt(change: &Change, functions: &Functions) -> String {
    let [before, after] = change.time_ns.map(duration);
    format!(
        "the runs are too short to tell whether {} changed: it went from {before} to {after}, and \
         sampling can explain up to {}. Measure longer, or sample more often, as with -e cpu@5kHz",
        functions[change.path[0]].name,
        duration(change.noise_ns)
    )
}

fn gaps(profiles: Pair<&Profile>, timed_in_one_run: u64) -> Gaps {
    let mut gaps = Gaps::default();
    for (side, label) in ["before", "after"].into_iter().enumerate() {
        for gap in profiles[side].gaps.iter() {
            gaps.add(&gap.kind, gap.count, format!("{label}: {}", gap.message));
        }
        let (run, other) = (profiles[side].run, profiles[1 - side].run);
        // An imported run names no sources.
        for request in run.sources.iter().filter(|_| !other.sources.is_empty()) {
            if !other.has_source(skewline_format::manifest::split_request(request).0) {
                let message = format!("only the run {label} has the source {request}");
                gaps.add("not-comparable", 1, message);
            }
        }
    }
    if timed_in_one_run > 0 {
        let message = format!(
            "only one run times the calls of {}, so those are compared by their samples",
            counted(timed_in_one_run, "function")
        );
        gaps.add("not-comparable", timed_in_one_run, message);
    }
    gaps
}
