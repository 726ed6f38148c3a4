//! Gaps for plugins that did not measure what they were asked to.

use crate::{Gaps, Process};
use skewline_format::annotation::scope;
use skewline_format::plugin::{self, Request};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Reports each plugin among the `requests` of which neither `processes` nor `gaps` say anything.
pub(crate) fn report_idle_plugins(requests: &[String], processes: &[Process], gaps: &mut Gaps) {
    for name in requests.iter().filter_map(|request| Request::parse(request)).map(Request::name) {
        let subject = format!("the plugin `{name}` ");
        let mut series = processes.iter().flat_map(|process| process.annotations.series.values());
        if !series.any(|series| series.group == name)
            && !gaps.iter().any(|gap| gap.message.starts_with(&subject))
        {
            let message = subject + "ran in no process: launchers and shells do not run plugins";
            gaps.add(plugin::GAP, 1, message);
        }
    }
}

/// Reports each plugin for a host or the job whose processes missed much of a worker's life.
pub(crate) fn report_uncovered_work(workers: &[Process], gaps: &mut Gaps) {
    /// Ranks start and end about this far apart.
    const SLACK_NS: u64 = 250_000_000;
    let mut owners = BTreeMap::<_, Vec<&Process>>::new();
    for process in workers {
        let shared = process.annotations.series.values().filter(|series| series.is_shared());
        for plugin in BTreeSet::from_iter(shared.map(|series| (&series.group, series.scope))) {
            owners.entry(plugin).or_default().push(process);
        }
    }
    for ((name, scope), owners) in owners {
        let missed_ns = |worker: &Process| {
            let Range { start: start_ns, end: end_ns } = worker.life_ns();
            let near =
                owners.iter().filter(|owner| scope == scope::JOB || owner.host == worker.host);
            let covered = near
                .map(|owner| owner.life_ns())
                .map(|life| life.end.min(end_ns).saturating_sub(life.start.max(start_ns)));
            let length_ns = end_ns.saturating_sub(start_ns);
            // What its children miss is theirs to report.
            let missed_ns = length_ns
                .saturating_sub(covered.fold(worker.with_children_ns, u64::saturating_add));
            (missed_ns > SLACK_NS.max(length_ns / 10)).then_some(missed_ns)
        };
        let missed = workers.iter().filter_map(|worker| Some((missed_ns(worker)?, worker)));
        if let Some((_, worker)) = missed.max_by_key(|&(missed_ns, _)| missed_ns) {
            let (owner, worker) = (owners[0].label(), worker.label());
            gaps.add(
                plugin::GAP,
                1,
                format!(
                    "the plugin `{name}` ran in {owner}, and missed part of the work of {worker}"
                ),
            );
        }
    }
}
