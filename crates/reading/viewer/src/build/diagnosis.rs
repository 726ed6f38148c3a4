//! The summary's findings, each with the place of its worst case, and its other figures.

use std::cmp::Reverse;

use skewline_model::{LocationId, Selection, accumulate};
use skewline_query::bounds::Overhead;
use skewline_query::outlook::Factors;
use skewline_query::summary::{self, Summary};
use skewline_query::{Passes, Profile};
use skewline_text::units::counted;

use super::chain::Chains;
use super::exchanges::Longest;
use crate::index::{Diagnosis, Efficiency, Factor, Finding, Place};
use crate::picture::{locate, time_in};
use crate::view::View;

pub fn collect(view: &View, longest: &[Longest]) -> Diagnosis {
    let profile = &summary::profile(view.run, &Selection::default(), Passes::FINDINGS);
    let cases = Cases { view, profile, longest, chains: Chains::new(view) };
    let finding = |found: summary::Finding| {
        let (place, chain) = cases.worst(&found).unzip();
        let summary::Finding { kind, finding, cost_ns, advice, work, function, .. } = found;
        let function = work.or(function.map(|it| view.run.functions[it].name.clone()));
        let chain = chain.unwrap_or_default();
        Finding { kind: kind.to_owned(), finding, cost_ns, advice, function, place, chain }
    };
    let by_row = |times: &mut dyn Iterator<Item = (LocationId, u64)>| {
        let mut all = vec![0; view.threads.len()];
        let of_threads = times.filter(|(location, _)| location.thread().is_some());
        of_threads.for_each(|(location, ns)| accumulate(&mut all[view.row_of(location)], ns));
        all
    };
    let (waits, costs) = (&profile.causality.waits, profile.causality.delays.costs(|_| true));
    // A wait with no known cause is charged to the waiter itself.
    let caused = costs.iter().filter(|it| it.pool.cause.is_some());
    Diagnosis {
        findings: summary::findings(&Summary::new(profile), profile)
            .into_iter()
            .map(finding)
            .collect(),
        gaps: profile.gaps.iter().map(|gap| gap.message).chain(counted_only(profile)).collect(),
        efficiency: efficiency(profile),
        overhead: Overhead::new(profile).map(|it| it.describe(profile)),
        waiting_ns: by_row(&mut waits.iter().map(|it| (it.waiter, it.wait_ns))),
        caused_ns: by_row(&mut caused.map(|it| (it.delay.location, summary::cost_ns(it)))),
    }
}

fn efficiency(profile: &Profile) -> Option<Efficiency> {
    let known = profile.outlook.efficiency?;
    let parts = known.mpi.zip(known.openmp).into_iter();
    let parts = parts.flat_map(|(ranks, threads)| [("Ranks", ranks), ("Threads", threads)]);
    let columns = Vec::from_iter([("All", known.all)].into_iter().chain(parts));
    let factor = |(index, (depth, name)): (usize, (usize, &str))| {
        let values = columns.iter().map(|(_, factors)| factors.values()[index]);
        Factor {
            depth,
            name: name.to_owned(),
            values: values.map(|it| (it, Factors::is_poor(it))).collect(),
        }
    };
    Some(Efficiency {
        factors: Factors::NAMES
            .into_iter()
            .enumerate()
            .filter(|it| known.all.get(it.0).is_some())
            .map(factor)
            .collect(),
        columns: columns.iter().map(|(name, _)| name.to_string()).collect(),
    })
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

struct Cases<'a> {
    view: &'a View<'a>,
    profile: &'a Profile<'a>,
    longest: &'a [Longest],
    chains: Chains<'a>,
}

/// A place, and the waits that follow from it.
type Case = (Place, Vec<Place>);

impl Cases<'_> {
    fn worst(&self, found: &summary::Finding) -> Option<Case> {
        let known = match found.kind {
            "deadlock" | "blocked" => self.standstill(found),
            _ => found.cause_path.as_ref().and_then(|_| self.root_cause(found)),
        };
        known.or_else(|| self.longest_wait(found)).or_else(|| {
            let function = found.function.map(|it| self.view.run.functions[it].name.as_str());
            let asleep = (found.kind == "asleep").then_some("[asleep]");
            let wanted = found.work.as_deref().or(function).or(asleep)?;
            let row =
                found.culprit.filter(|it| it.thread().is_some()).map(|it| self.view.row_of(it));
            Some((locate(self.view, row, &|name| name == wanted)?, Vec::new()))
        })
    }

    /// The calls that have not returned.
    fn standstill(&self, found: &summary::Finding) -> Option<Case> {
        let (view, all) = (self.view, &self.profile.causality);
        let place = |index: usize, cause: Option<LocationId>| {
            let call = &all.blocked[index];
            let to_ns = call.location.resolve(view.run).life_ns().end;
            let (row, cause) = (view.row_of(call.location), cause.map(|it| view.row_of(it)));
            Place { row, cause, from_ns: to_ns.saturating_sub(call.blocked_ns), to_ns }
        };
        let first = all.blocked.iter().position(|it| Some(it.location) == found.culprit)?;
        let cycle = if found.kind == "deadlock" { &all.deadlock[..] } else { &[] };
        let links = cycle.iter().zip(cycle.iter().cycle().skip(1)).take(Chains::MOST_LINKS);
        let chain = links.map(|(&own, &next)| place(own, Some(all.blocked[next].location)));
        Some((place(first, None), chain.collect()))
    }

    /// A wait for the culprit, from the place that has the most of those that follow the blamed work.
    /// At others it may only pass on another's delay. The case reaches back to that work.
    fn root_cause(&self, found: &summary::Finding) -> Option<Case> {
        let (view, culprit) = (self.view, found.culprit?);
        let row = culprit.thread().map(|_| view.row_of(culprit))?;
        let work_start_ns = |wait: &Place| {
            let (name, length_ns) = (found.work.as_deref()?, wait.length_ns());
            let mut starts_ns = [0, 1, 2, 4, 8]
                .into_iter()
                .map(|lengths| wait.from_ns.saturating_sub(length_ns.saturating_mul(lengths)));
            starts_ns
                .find(|&start_ns| time_in(view, row, name, &(start_ns..wait.to_ns)) > length_ns / 3)
        };
        let mut groups =
            Vec::from_iter(self.longest.iter().filter(|it| it.few[0].1.cause == Some(row)));
        groups.sort_by_key(|it| Reverse(it.total_ns));
        let case = |wait: Place, from_ns| {
            (Place { row, cause: None, from_ns, to_ns: wait.to_ns }, self.chains.from(wait))
        };
        // Of waits that are about as long, one near the end of the run passes its delay on to few.
        let with_work = groups.iter().find_map(|Longest { few, .. }| {
            let waits = few.iter().rev().filter(|it| it.0 >= few[0].0 / 4 * 3);
            let cases = waits.filter_map(|&(_, wait)| Some(case(wait, work_start_ns(&wait)?)));
            cases.max_by_key(|(_, chain)| chain.len())
        });
        with_work.or_else(|| groups.first().map(|it| case(it.few[0].1, it.few[0].1.from_ns)))
    }

    /// For a finding about waits that blames no one thread.
    fn longest_wait(&self, found: &summary::Finding) -> Option<Case> {
        let is_in_call = |it: &Longest| it.call == found.function;
        let is_meant = |it: &&Longest| {
            it.kind == found.kind || found.kind == "serialisation" && is_in_call(it)
        };
        let waits = self.longest.iter().filter(is_meant);
        let wait = waits
            .max_by_key(|it| (is_in_call(it), it.few[0].1.cause.is_some(), it.few[0].0))?
            .few[0]
            .1;
        let place = Place { row: wait.cause.unwrap_or(wait.row), cause: None, ..wait };
        Some((place, self.chains.from(wait)))
    }
}
