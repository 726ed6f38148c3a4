//! Predicting the elapsed time after some changes.

use std::collections::BTreeSet;

use skewline_causality::Detail;
use skewline_model::{Activity, LocationId, Selection};
use skewline_store::{Gaps, Run, Workers};
use skewline_text::units::{percent, share};

use crate::outlook::Change;
use crate::prediction::gain_ns;
use crate::profile::{Passes, Profile};
use crate::summary::{self, Summary, findings};
use crate::table::Table;
use crate::{bounds, naming, pools, row, within};

row! {
    pub struct Prediction {
        change: String,
        before_ns: u64,
        after_ns: u64,
        ;
        /// The same as a phrase.
        description: String,
    }
}

/// Only the lead's is whole.
pub struct WhatIf {
    pub rows: Vec<Prediction>,
    /// What the times are of.
    pub title: String,
    pub assumptions: Vec<String>,
    pub gaps: Gaps,
}

impl WhatIf {
    /// Collective. Without changes, it ranks the most rewarding. An error is the same for all workers.
    pub fn new(run: &Run, selection: &Selection, given: &[Change]) -> Result<WhatIf, String> {
        let traced = bounds::traced(run, selection);
        let title = traced
            .as_ref()
            .map_or(within::title(run, selection), |_| "time up to the size limit".to_owned());
        let selection = traced.as_ref().unwrap_or(selection);
        let whole = |name| naming::whole_name(&run.functions, name);
        let named = given.iter().map(|change| {
            Ok(match change {
                Change::Faster(name, factor) => Change::Faster(whole(name)?, *factor),
                Change::Balance(name) => Change::Balance(whole(name)?),
                Change::IdealNetwork => Change::IdealNetwork,
            })
        });
        let mut changes = named.collect::<Result<Vec<_>, String>>()?;
        let passes = Passes {
            dependencies: Some(Detail::ForFindings),
            causes: given.is_empty(),
            only_dependencies: !given.is_empty(),
            ..Passes::FINDINGS
        };
        let profile = Profile::new(run, selection, passes);
        let polls = || pools::polling_parent(&profile).map(|it| it.label());
        if let Some(parent) = run.workers.broadcast(Workers::LEAD, polls) {
            return Err(format!(
                "{parent} keeps waking while its workers compute, and what it is waiting for is not known, so no time can be predicted"
            ));
        }
        if given.is_empty() {
            changes = run.workers.broadcast(Workers::LEAD, || candidates(&profile));
        }
        let planner = summary::planner(&profile).expect("the passes include a replay");
        let (mut scenarios, peers): (Vec<_>, Vec<_>) =
            changes.chunks(1).map(|alone| planner.scenario(alone)).unzip();
        let mut texts = Vec::from_iter(
            changes
                .iter()
                .zip(&peers)
                .map(|(it, peers)| (it.to_string(), describe(&profile, it, peers))),
        );
        if given.len() > 1 {
            scenarios.push(planner.scenario(&changes).0);
            texts.push(("all".to_owned(), "All of these together".to_owned()));
        }
        let before_ns = within::selected_ns(run, selection);
        let row = |((change, description), ends_ns): ((String, String), Vec<u64>)| {
            let after_ns =
                before_ns.saturating_add_signed(gain_ns(run, &ends_ns, |_| true).saturating_neg());
            Prediction { change, before_ns, after_ns, description }
        };
        let mut rows =
            Vec::from_iter(texts.into_iter().zip(planner.script.replay(run, &scenarios)).map(row));
        if given.is_empty() {
            rows.retain(|row| share(row.after_ns, before_ns) <= 0.99);
            changes.retain(|it| rows.iter().any(|row| row.change == it.to_string()));
            rows.sort_by_key(|row| row.after_ns);
        }
        Ok(WhatIf {
            rows,
            title,
            assumptions: assumptions(&profile, &changes),
            gaps: profile.gaps.clone(),
        })
    }

    pub fn table(&self) -> Table<'_> {
        let rows = self.rows.iter().map(|it| Prediction {
            change: it.change.clone(),
            description: String::new(),
            ..*it
        });
        Table::new(rows).with("assumptions", self.assumptions.clone())
    }
}

/// Those of the findings, and the obvious ones for the costliest functions.
fn candidates(profile: &Profile) -> Vec<Change> {
    const MOST: usize = 16;
    let (summary, mut all) = (Summary::new(profile), Vec::new());
    let spots = summary
        .spots_of(Activity::Compute)
        .filter(|it| !it.function.is_stand_in() && it.ns >= summary.total_ns / 200)
        .take(6);
    let names = spots.map(|spot| profile.run.functions[spot.function].name.clone());
    let usual = names.flat_map(|name| [Change::Faster(name.clone(), 2.0), Change::Balance(name)]);
    let advised = findings(&summary, profile).into_iter().filter_map(|found| found.change);
    for change in profile
        .communication()
        .map(|_| Change::IdealNetwork)
        .into_iter()
        .chain(advised)
        .chain(usual)
    {
        all.extend((all.len() < MOST && !all.contains(&change)).then_some(change));
    }
    all
}

fn describe(profile: &Profile, change: &Change, peers: &BTreeSet<LocationId>) -> String {
    match change {
        Change::Faster(name, 2.0) => format!("{name} twice as fast"),
        Change::Faster(name, f64::INFINITY) => format!("{name} taking no time"),
        Change::Faster(name, factor) => format!("{name} {factor} times as fast"),
        Change::Balance(name) if peers.len() < 2 => {
            format!("{name} as it is: there is no other selected rank or thread to share it")
        }
        Change::Balance(name) => {
            let has_threads = peers
                .iter()
                .zip(peers.iter().skip(1))
                .any(|(first, next)| first.process_index() == next.process_index());
            format!("{name} spread evenly over {}", summary::label(profile, peers, has_threads))
        }
        Change::IdealNetwork => "An ideal network, on which MPI only waits".to_owned(),
    }
}

fn assumptions(profile: &Profile, changes: &[Change]) -> Vec<String> {
    let has_threads = profile.causality.waits.iter().any(|it| !it.kind.is_between_ranks());
    let (ready_ns, cpu_ns) = (profile.sum(|it| it.runnable_ns), profile.sum(|it| it.cpu_ns));
    let crowded = format!(
        "Threads lack a core as long as they did, which was {} of their CPU time. With cores of their own, the gain may be quite another.",
        percent(ready_ns, cpu_ns)
    );
    let all = [
        (
            true,
            "All other work takes as long as it did, also where ranks and threads share memory, caches or disks.",
        ),
        (
            profile.communication().is_some(),
            "Each receive gets the message that it got, also one from any source. A loop that works until a poll succeeds works as long as it did.",
        ),
        (
            has_threads,
            "Locks are taken in the same order, and each task or iteration runs in the same thread. A lock that was free, or a queue that was not empty, stays so. If the change makes threads meet at a lock more often, it gains less.",
        ),
        (
            changes.iter().any(|it| matches!(it, Change::Balance(_))),
            "Spreading work costs nothing, and gives each the same total. It does not mend an imbalance that moves about.",
        ),
        (
            ready_ns > cpu_ns.max(within::selected_ns(profile.run, &profile.selection)) / 10,
            &crowded,
        ),
    ];
    all.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()).collect()
}
