//! Replaying the run for a summary: its efficiencies, and what its advice would gain.

use skewline_model::{LocationId, Selection};
use skewline_store::{Run, Workers};

use super::breakdown::working_threads;
use super::findings::findings;
use super::overview::Summary;
use crate::efficiency;
use crate::outlook::Outlook;
use crate::prediction::{Planner, gain_ns};
use crate::profile::{Passes, Profile};

/// With the two for the efficiencies, that many scenarios take one replay.
const MOST_CHANGES: usize = 6;

/// Collective.
pub(crate) fn planner<'a>(profile: &'a Profile) -> Option<Planner<'a>> {
    Planner::new(profile, || {
        working_threads(profile).map(|row| LocationId::of_thread(row.0, row.1.number)).collect()
    })
}

/// Collective. It has an outlook if the passes include a replay.
pub fn profile<'a>(run: &'a Run, selection: &Selection, passes: Passes) -> Profile<'a> {
    let mut profile = Profile::new(run, selection, passes);
    profile.outlook = planner(&profile).map(|planner| outlook(&planner)).unwrap_or_default();
    profile
}

fn outlook(planner: &Planner) -> Outlook {
    let (profile, run) = (planner.profile, planner.profile.run);
    let changes = run.workers.broadcast(Workers::LEAD, || {
        // How a run would have ended is known only if it did.
        let is_whole = crate::bounds::timeline_end_ns(run).is_none()
            && run.processes.iter().all(|it| !it.fate.is_cut_short() || it.rank.is_none())
            && crate::pools::polling_parent(profile).is_none();
        let all = findings(&Summary::new(profile), profile)
            .into_iter()
            .filter(|_| is_whole && profile.causality.deadlock.is_empty());
        Vec::from_iter(all.filter_map(|found| found.change).take(MOST_CHANGES))
    });
    let advised = changes.chunks(1).map(|alone| planner.scenario(alone).0);
    let ends_ns = planner
        .script
        .replay(run, &Vec::from_iter(efficiency::scenarios().into_iter().chain(advised)));
    let gains_ns = ends_ns[2..].iter().map(|ends_ns| gain_ns(run, ends_ns, |_| true).max(0) as u64);
    let efficiency =
        efficiency::new(profile, &planner.script.totals(run), [&ends_ns[0], &ends_ns[1]]);
    // Those of a deadlocked job would only say how long it was left to hang.
    let efficiency = efficiency.filter(|_| profile.causality.deadlock.is_empty());
    Outlook { efficiency, gains_ns: changes.into_iter().zip(gains_ns).collect() }
}
