//! The calls in which a killed or hung job stands, and what the replay could not match.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use skewline_model::Location;
use skewline_store::{Fate, Gaps, Role, Run};
use skewline_text::units::{counted, rank_list};

use super::job::{Job, Member};
use super::loads::Clocking;
use super::replay::{Remains, Stuck};
use crate::deadlock::{Awaited, Blocked, SETTLED_NS};
use crate::matcher::Remainder;

/// A running job is always in some call. It is overdue after this long, and after so many times
/// the longest that has returned.
const OVERDUE_NS: u64 = 10_000_000_000;
const OVERDUE_FACTOR: u64 = 4;
/// No launcher takes longer to notice that a rank has died.
const NOTICED_NS: u64 = 5_000_000_000;

/// Adds the blocked calls. Returns the processes that exited early from a job with such calls.
pub(super) fn standing(
    job: &Job,
    mut remains: Remains,
    clockings: &[Clocking],
    remainder: &mut Remainder,
) -> BTreeSet<usize> {
    let member_of = |call: &Stuck| &job.members[job.threads[call.visit.thread].0];
    let is_in_finalize = |call: &&Stuck| is_in(job, call, Role::Finalize);
    let unfinished = FxHashSet::from_iter(
        remains.stuck.iter().filter(is_in_finalize).map(|it| member_of(it).peer),
    );
    // A signal handler, `MPI_Abort` or the library itself may end a rank with `exit`.
    let has_left = |&(index, member): &(usize, &Member)| {
        !member.process.fate.is_cut_short()
            && !remains.cut_short.contains(&index)
            && (!clockings[index].has_finalized() || unfinished.contains(&member.peer))
    };
    let leavers = Vec::from_iter(job.members.iter().enumerate().filter(has_left).map(|it| it.1));
    let is_killed = |member: &&Member| matches!(member.process.fate, Fate::Killed(_));
    let lost = job.members.iter().filter(is_killed).chain(leavers.iter().copied());
    let broken = FxHashSet::from_iter(lost.map(Member::job));
    // In a job that has ended in good order, what a leftover thread was waiting for does not matter.
    remains.stuck.retain(|call| {
        member_of(call).process.fate.is_cut_short() || broken.contains(&member_of(call).job())
    });
    let stuck = &remains.stuck;
    let inside = FxHashSet::from_iter(stuck.iter().map(|call| member_of(call).peer));
    let left_inside =
        Vec::from_iter(leavers.iter().filter(|it| inside.contains(&it.peer)).map(|it| it.rank));
    if !left_inside.is_empty() {
        let (count, who) = (left_inside.len() as u64, rank_list(left_inside));
        let message =
            format!("{who} exited inside an MPI call, by a signal handler, an abort or an error");
        remainder.gaps.add("killed", count, message);
    }
    // A watchdog that aborts the job neither waits nor lets anybody go on.
    let aborts = |call: &&Stuck| is_in(job, call, Role::Abort);
    let watchdogs = FxHashSet::from_iter(stuck.iter().filter(aborts).map(|call| call.visit.thread));
    let can_act = |&thread: &usize| {
        remains.has_called[thread]
            && job.threads[thread].1.end_ticks.is_none()
            && !watchdogs.contains(&thread)
    };
    remainder
        .actors
        .extend((0..job.threads.len()).filter(can_act).map(|thread| job.locations[thread]));
    let longest_ns = clockings.iter().map(|clocking| clocking.longest_ns).max().unwrap_or(0);
    let overdue_ns = OVERDUE_NS.max(longest_ns.saturating_mul(OVERDUE_FACTOR));
    remainder.blocked.extend(stuck.iter().map(|call @ Stuck { visit, path, line, needs }| {
        let blocked_ns = visit.exit_ns.saturating_sub(visit.since_ns);
        let awaited = |&peer: &u32| {
            Awaited::Process(
                job.member_of(peer).map(|it| job.members[it].process.index as u32),
                job.rank_of(peer),
            )
        };
        // The records of the dead are final: a need that is certain and unmet says enough.
        let is_killed = matches!(member_of(call).process.fate, Fate::Killed(_));
        let is_sure = is_killed && !job.is_ending && needs.iter().all(|need| need.is_certain);
        // The last moments may lack a message that was on its way, and a death may be noticed late.
        let Location { process, thread } = job.location(visit.thread);
        let seen_ns = match thread.samples.last() {
            _ if !is_killed
                || !job.is_ending
                || blocked_ns >= NOTICED_NS
                || is_in(job, call, Role::Finalize) =>
            {
                blocked_ns
            }
            last => last.map_or(0, |it| {
                process.clock.time_ns(it.header.last_ticks).saturating_sub(visit.since_ns)
            }),
        };
        Blocked {
            location: job.locations[visit.thread],
            path: path.clone(),
            line: line.clone(),
            blocked_ns,
            needs: needs.iter().map(|need| need.peers.iter().map(awaited).collect()).collect(),
            is_settled: (seen_ns >= SETTLED_NS || is_sure) && !aborts(&call),
            is_stalled: broken.contains(&member_of(call).job()) || blocked_ns >= overdue_ns,
        }
    }));
    let stopped = FxHashSet::from_iter(stuck.iter().map(|call| member_of(call).job()));
    leavers
        .iter()
        .filter(|member| stopped.contains(&member.job()))
        .map(|it| it.process.index)
        .collect()
}

fn is_in(job: &Job, call: &Stuck, role: Role) -> bool {
    call.path.last().is_some_and(|&function| job.run.functions[function].role == role)
}

/// No call of a job with a deadlock will return.
pub(crate) fn stall_job_of(run: &Run, deadlock: &[usize], blocked: &mut [Blocked]) {
    let job_of = |call: &Blocked| call.location.process(run).mpi.as_ref().map(|mpi| mpi.job);
    let Some(job) = deadlock.first().and_then(|&index| job_of(&blocked[index])) else { return };
    for call in blocked.iter_mut().filter(|call| job_of(call) == Some(job)) {
        call.is_stalled |= call.path.last().is_some_and(|&last| run.functions[last].is_mpi());
    }
}

pub(super) fn report_gaps(job: &Job, remains: &Remains, gaps: &mut Gaps) {
    // The size limit has a gap of its own, and the other ends of its messages have been counted.
    let is_limited = |&member: &usize| job.members[member].process.bounds.timeline_end.is_some();
    let unmatched = if remains.cut_short.iter().any(is_limited) { 0 } else { remains.unmatched };
    let mut report = |kind, count, thing, what: &str| {
        if count > 0 {
            gaps.add(kind, count, format!("{} {what}", counted(count, thing)));
        }
    };
    report("unmatched-messages", unmatched, "message", "had only a send or only a receive");
    report(
        "unmatched-messages",
        remains.unrecorded,
        "message",
        "had a peer whose calls were not recorded, so waits for it are not known",
    );
    report(
        "unmeasured-mpi",
        job.unrecorded(),
        "rank",
        "left no MPI calls; waits and efficiencies cover only the others",
    );
    for &member in remains.cut_short.iter().filter(|&member| !is_limited(member)) {
        let message = format!(
            "the MPI calls of {} are analysed only as far as its events are whole",
            job.members[member].process.label()
        );
        gaps.add("unmeasured-mpi", 1, message);
    }
}
