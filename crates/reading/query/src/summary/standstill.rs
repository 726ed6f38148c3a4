//! Findings about what stands still: a deadlock, and the calls that a job was left in.

use std::collections::{BTreeMap, BTreeSet};

use skewline_causality::Blocked;
use skewline_store::Process;
use skewline_text::units::{numbered, rank_list};

use super::finding::{Finding, Pointer};
use super::places::place;
use crate::profile::Profile;

/// A rank's thread is named only if it is not the first.
pub fn who(rank: Option<u32>, thread: u32) -> String {
    match (rank, thread) {
        (None, _) => format!("thread {thread}"),
        (Some(rank), 0) => format!("rank {rank}"),
        (Some(rank), _) => format!("rank {rank} thread {thread}"),
    }
}

/// Such as `In ranks 0-3, t`, or just `T`: the start of a sentence about threads.
pub(super) fn lead<'a>(profile: &Profile, processes: impl Iterator<Item = &'a Process>) -> String {
    let processes: Vec<&Process> = processes.collect();
    match processes[0].rank {
        _ if profile.run.processes.len() == 1 => "T".to_owned(),
        Some(_) => {
            format!("In {}, t", rank_list(processes.iter().filter_map(|process| process.rank)))
        }
        None => format!("In {}, t", processes[0].program),
    }
}

/// Such as `, waiting for rank 1`; empty if that is not known.
pub fn awaited_clause(call: &Blocked) -> String {
    let (ranks, mut threads) =
        (BTreeSet::from_iter(call.ranks()), call.threads().filter_map(|it| it.thread()).peekable());
    match ranks.len() {
        0 if threads.peek().is_none() => String::new(),
        0 => format!(", waiting for {}", numbered("thread", threads)),
        2.. if call.needs.len() == 1 => format!(", waiting for any of {}", rank_list(ranks)),
        _ => format!(", waiting for {}", rank_list(ranks)),
    }
}

pub(super) fn deadlock(profile: &Profile) -> Option<Finding> {
    const SHOWN: usize = 4;
    let (run, all) = (profile.run, &profile.causality);
    let cycle = Vec::from_iter(all.deadlock.iter().map(|&index| &all.blocked[index]));
    let locations = Vec::from_iter(cycle.iter().map(|call| call.location.resolve(run)));
    let (first, has_ranks) =
        (locations.first()?.process, cycle.iter().any(|call| call.ranks().next().is_some()));
    let has_threads = cycle.iter().any(|call| call.threads().next().is_some());
    let name = |index: usize| {
        let location = locations[index % locations.len()];
        match (location.process.rank.filter(|_| has_ranks), location.thread.number) {
            (Some(rank), thread) if has_threads => format!("rank {rank} thread {thread}"),
            (rank, thread) => who(rank, thread),
        }
    };
    let step = |(index, call): (usize, &&Blocked)| {
        format!(
            "{} waits in {} for {}",
            name(index),
            place(&call.path, &run.functions),
            name(index + 1)
        )
    };
    let steps = Vec::from_iter(cycle.iter().enumerate().take(SHOWN).map(step)).join("; ");
    let rest = match (cycle.len() > SHOWN, has_ranks) {
        (true, true) => format!(
            "; and so on round {}",
            rank_list(locations.iter().filter_map(|it| it.process.rank))
        ),
        (true, false) => "; and so on".to_owned(),
        _ => String::new(),
    };
    let lead = if has_ranks { "T".to_owned() } else { lead(profile, [first].into_iter()) };
    let advice = match (has_ranks, has_threads) {
        (true, true) => {
            "Do not wait for another rank while holding a lock that the answer depends on: release it first, or use a non-blocking call."
        }
        (true, false) => {
            "Change the order of these calls on one rank, or use MPI_Sendrecv or non-blocking calls; check that tags and communicators agree."
        }
        _ => "Take these locks in the same order in every thread, and none twice.",
    };
    let stalled = all
        .blocked
        .iter()
        .enumerate()
        .filter(|(index, it)| it.is_stalled || all.deadlock.contains(index));
    Some(Finding {
        kind: "deadlock",
        finding: format!("{lead}here is a deadlock, a cycle in which {steps}{rest}."),
        cost_ns: stalled.map(|(_, call)| call.blocked_ns).fold(0, u64::saturating_add),
        advice: advice.to_owned(),
        pointer: cycle_pointer(&cycle[..cycle.len().min(SHOWN)]),
        function: cycle[0].path.last().copied(),
        culprit: Some(cycle[0].location),
        ..Finding::default()
    })
}

fn cycle_pointer(cycle: &[&Blocked]) -> Option<Pointer> {
    let known = cycle.iter().filter_map(|call| Some(&call.line.as_ref()?.position));
    let mut all = Vec::from_iter(BTreeSet::from_iter(known));
    let last = all.pop();
    let others = String::from_iter(all.iter().map(|(file, line)| format!(" {file}:{line} and")));
    Pointer::to(&format!("The calls are at{others}"), last)
}

/// One for the ranks that are in the same call and wait for the same ranks.
pub(super) fn blocked(profile: &Profile) -> Vec<Finding> {
    let mut groups = BTreeMap::<_, Vec<&Blocked>>::new();
    for call in profile.causality.blocked.iter().filter(|call| call.is_stalled) {
        groups.entry((&call.path, awaited_clause(call))).or_default().push(call);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, calls)| calls[0].location);
    let finding = |((path, clause), calls): ((&Vec<_>, String), Vec<&Blocked>)| {
        let who =
            rank_list(calls.iter().filter_map(|call| call.location.process(profile.run).rank));
        let verb = if calls.len() == 1 { "is" } else { "are" };
        Finding {
            kind: "blocked",
            finding: format!(
                "R{} {verb} in {}{clause}.",
                &who[1..],
                place(path, &profile.run.functions)
            ),
            cost_ns: calls.iter().map(|call| call.blocked_ns).fold(0, u64::saturating_add),
            advice: "See where the others are with `--view threads`.".to_owned(),
            pointer: Pointer::to("The call is at", calls[0].line.as_ref().map(|it| &it.position)),
            function: path.last().copied(),
            culprit: Some(calls[0].location),
            ..Finding::default()
        }
    };
    groups.into_iter().map(finding).collect()
}
