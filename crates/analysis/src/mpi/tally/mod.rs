//! Adding up what the replay finds.

mod loads;
mod stuck;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use skewline_store::{FunctionId, Gaps};

use super::job::{Job, Peer};
use super::read::{Class, Deed, Operation, Visit};
use super::replay::{Cause, Need, Observer, Remains, replay};
use super::{Communication, Messages, Usage, Wait, WaitKind};
use crate::Selection;
use crate::critical::{self, Chain};
use crate::selection::overlap;
use crate::stacks::call_path;
use crate::timeline::{Counts, Grid, Timeline};
use crate::units::counted;
use loads::{Clocking, prorated};

/// A send, then the kinds of one-sided access.
const MESSAGE_KINDS: [&str; 5] = ["send", "get", "put", "accumulate", "atomic"];

/// Waits of one kind, in one call of one thread, for one other thread.
#[derive(Default)]
struct Waits {
    count: u64,
    wait_ns: u64,
    /// Of the cause's timeline.
    meanwhile: Counts,
    /// The call that the cause came late to.
    late_region: Option<u32>,
}

struct Tally<'a> {
    job: &'a Job<'a>,
    window_ns: Range<u64>,
    grid: Grid,
    /// These four are by thread.
    is_selected: Vec<bool>,
    has_called: Vec<bool>,
    timelines: Vec<Timeline>,
    chains: Vec<Chain>,
    /// By member.
    clockings: Vec<Clocking>,
    /// Count and bytes, by member, peer and kind.
    messages: FxHashMap<(usize, Peer, usize), (u64, u64)>,
    /// By thread, region, kind and the cause's thread.
    waits: FxHashMap<(usize, u32, WaitKind, usize), Waits>,
    usages: FxHashMap<FunctionId, Usage>,
}

pub(super) fn add_up(job: &Job, selection: &Selection, gaps: &mut Gaps) -> Communication {
    let threads = 0..job.threads.len();
    let grid = Grid::new(threads.clone().map(|_| 0..job.run.duration_ns));
    let mut tally = Tally {
        job,
        window_ns: selection.window_ns(),
        grid,
        is_selected: threads
            .clone()
            .map(|thread| selection.admits(job.process_of(thread), job.threads[thread].1))
            .collect(),
        has_called: vec![false; threads.len()],
        timelines: threads
            .clone()
            .into_par_iter()
            .map(|thread| {
                Timeline::new(
                    job.run,
                    (job.process_of(thread), job.threads[thread].1),
                    job.events(thread),
                    grid,
                )
            })
            .collect(),
        chains: threads.map(|thread| first_chain(job, thread)).collect(),
        clockings: vec![Clocking::default(); job.members.len()],
        messages: FxHashMap::default(),
        waits: FxHashMap::default(),
        usages: FxHashMap::default(),
    };
    let mut remains = replay(
        job,
        job.run.clock_error_ns.map_or(0, |error_ns| error_ns.saturating_mul(2)),
        &mut tally,
    );
    report_gaps(job, &remains, gaps);
    remains.stuck.iter().for_each(|(visit, needs)| tally.never_exit(visit, needs));
    // A library may end a rank with `exit`, in the midst of a call, when another has died.
    if !job.members.iter().any(|member| member.process.fate.is_cut_short()) {
        remains.stuck.clear();
    }
    tally.into_communication(&remains.stuck)
}

/// A thread that started later takes up from the first one of its process.
fn first_chain(job: &Job, thread: usize) -> Chain {
    let (member, own) = job.threads[thread];
    let first = job.members[member].threads.start;
    let from_ns = job.process_of(thread).clock.time_ns(own.start_ticks);
    critical::start(thread, from_ns, (first != thread).then(|| first_chain(job, first)))
}

fn report_gaps(job: &Job, remains: &Remains, gaps: &mut Gaps) {
    let mut report = |kind, count, thing, what: &str| {
        if count > 0 {
            gaps.add(kind, count, format!("{} {what}", counted(count, thing)));
        }
    };
    report("unmatched-messages", remains.unmatched, "message", "had only a send or only a receive");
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
    for &member in &remains.cut_short {
        let message = format!(
            "the MPI calls of {} are analysed only as far as its events are whole",
            job.members[member].process.label()
        );
        gaps.add("unmeasured-mpi", 1, message);
    }
}

impl Observer for Tally<'_> {
    type Mark = Chain;

    fn enter(&mut self, visit: &Visit) -> Chain {
        let (member, process) =
            (self.job.threads[visit.thread].0, self.job.process_of(visit.thread));
        let is_finalize =
            self.job.run.functions[process.function_of(visit.region)].name == "MPI_Finalize";
        self.clockings[member].enter(visit, is_finalize, &self.window_ns);
        self.has_called[visit.thread] = true;
        self.chains[visit.thread].clone()
    }

    fn exit(&mut self, visit: &Visit, causes: &[Cause<Chain>]) {
        // Where a call both sends and receives, one late arrival is a late sender.
        let latest = causes
            .iter()
            .filter(|cause| {
                cause.arrival.thread != visit.thread && cause.arrival.time_ns > visit.since_ns
            })
            .max_by_key(|cause| (cause.arrival.time_ns, Reverse(cause.kind)));
        let wait_ns = latest.map_or(0, |Cause { kind, arrival, .. }| {
            let until_ns = arrival.time_ns.min(visit.exit_ns);
            self.chains[visit.thread] =
                critical::hand_over(&arrival.mark, visit.thread, until_ns, self.grid);
            self.add_wait(visit, *kind, (arrival.thread, Some(arrival.region)), until_ns)
        });
        self.add_call(visit, wait_ns);
    }
}

impl Tally<'_> {
    /// A call that was still waiting is charged to the first rank that it lacks.
    fn never_exit(&mut self, visit: &Visit, needs: &[Need]) {
        let job = self.job;
        let thread_of = |&peer: &Peer| {
            job.members[job.member_of(peer)?]
                .threads
                .clone()
                .find(|&thread| self.has_called[thread])
        };
        let cause =
            needs.iter().find_map(|need| Some((need.kind, need.peers.iter().find_map(thread_of)?)));
        let wait_ns = cause
            .map_or(0, |(kind, thread)| self.add_wait(visit, kind, (thread, None), visit.exit_ns));
        self.add_call(visit, wait_ns);
    }

    fn add_wait(
        &mut self,
        visit: &Visit,
        kind: WaitKind,
        (cause, late_region): (usize, Option<u32>),
        until_ns: u64,
    ) -> u64 {
        let span_ns = visit.since_ns.max(self.window_ns.start)..until_ns.min(self.window_ns.end);
        let wait_ns = span_ns.end.saturating_sub(span_ns.start);
        if wait_ns > 0 && self.is_selected[visit.thread] {
            let waits = self.waits.entry((visit.thread, visit.region, kind, cause)).or_default();
            (waits.count, waits.wait_ns) = (waits.count + 1, waits.wait_ns.saturating_add(wait_ns));
            waits.late_region = waits.late_region.or(late_region);
            self.timelines[cause].count(span_ns, &mut waits.meanwhile);
        }
        wait_ns
    }

    fn add_call(&mut self, visit: &Visit, wait_ns: u64) {
        let (member, process, window_ns) =
            (self.job.threads[visit.thread].0, self.job.process_of(visit.thread), &self.window_ns);
        self.clockings[member].exit(visit, wait_ns, window_ns);
        if !self.is_selected[visit.thread] {
            return;
        }
        let mut add = |region, more: Usage| {
            let usage = self.usages.entry(process.function_of(region)).or_default();
            *usage = Usage {
                calls: usage.calls.saturating_add(more.calls),
                total_ns: usage.total_ns.saturating_add(more.total_ns),
                wait_ns: usage.wait_ns.saturating_add(more.wait_ns),
                bytes: usage.bytes.saturating_add(more.bytes),
            };
        };
        for polled in &visit.polls {
            let [calls, total_ns] =
                [polled.count, polled.busy_ns].map(|value| prorated(value, polled, window_ns));
            add(polled.region, Usage { calls, total_ns, ..Usage::default() });
        }
        let counts = visit.is_call && window_ns.contains(&visit.enter_ns);
        let mut all_bytes = if counts { visit.file_bytes } else { 0 };
        let sends = visit.begins.iter().filter_map(|(_, operation)| match *operation {
            Operation::Send { channel, bytes, .. }
                if matches!(channel.class, Class::Message | Class::Partitioned) =>
            {
                Some((Some((channel.to, 0)), bytes))
            }
            Operation::Collective { bytes, .. } => Some((None, bytes)),
            _ => None,
        });
        let transfers = visit.remotes.iter().filter_map(|remote| match remote.deed {
            Deed::Transfer { kind, bytes } => {
                Some((remote.target.map(|target| (target, kind as usize + 1)), bytes))
            }
            _ => None,
        });
        for (message, bytes) in sends.chain(transfers).filter(|_| counts) {
            all_bytes = all_bytes.saturating_add(bytes);
            if let Some((peer, kind)) = message {
                let totals = self.messages.entry((member, peer, kind)).or_default();
                *totals = (totals.0 + 1, totals.1.saturating_add(bytes));
            }
        }
        let total_ns = overlap(window_ns, visit.enter_ns..visit.exit_ns);
        add(visit.region, Usage { calls: counts.into(), total_ns, wait_ns, bytes: all_bytes });
    }

    fn into_communication(self, stuck: &[(Visit, Vec<Need>)]) -> Communication {
        let job = self.job;
        let (loads, efficiency) =
            loads::loads(job, &self.clockings, &self.window_ns, &self.is_selected);
        let callers = || (0..job.threads.len()).filter(|&thread| self.has_called[thread]);
        let critical_path = callers().max_by_key(|&thread| job.end_ns(thread)).map(|last| {
            let track = |thread| {
                let (rank, number) = job.name_of(thread);
                (Some(rank), number, &self.timelines[thread])
            };
            critical::stretches(
                (&self.chains[last], job.end_ns(last)),
                track,
                &self.window_ns,
                &self.is_selected,
            )
        });
        let mut functions: Vec<_> =
            self.usages.iter().map(|(&function, &usage)| (function, usage)).collect();
        functions.retain(|(_, usage)| usage.calls > 0 || usage.total_ns > 0);
        functions.sort_by_key(|&(function, usage)| {
            (Reverse(usage.total_ns), &job.run.functions[function].name)
        });
        let is_at_end = |(visit, _): &(Visit, Vec<Need>)| self.window_ns.end >= visit.exit_ns;
        let stuck = if stuck.iter().all(is_at_end) { stuck } else { &[] };
        Communication {
            messages: self.message_rows(),
            waits: self.wait_rows(),
            critical_path: critical_path.unwrap_or_default(),
            functions,
            loads,
            efficiency,
            has_all_ranks: job.unrecorded() == 0,
            blocked: stuck.iter().map(|call| stuck::blocked(job, call)).collect(),
            deadlock: stuck::deadlock(
                job,
                stuck,
                callers().filter(|&thread| job.threads[thread].1.end_ticks.is_none()),
            ),
        }
    }

    fn message_rows(&self) -> Vec<Messages> {
        let mut sums = BTreeMap::<_, (u64, u64)>::new();
        for (&(member, peer, kind), &(count, bytes)) in &self.messages {
            let sum = sums
                .entry((self.job.members[member].rank, self.job.rank_of(peer), kind))
                .or_default();
            *sum = (sum.0 + count, sum.1.saturating_add(bytes));
        }
        let row = |((from, to, kind), (count, bytes))| {
            Some(Messages { kind: MESSAGE_KINDS.get::<usize>(kind)?, from, to, count, bytes })
        };
        sums.into_iter().filter_map(row).collect()
    }

    /// Calls from different lines of a function have the same path, and make one row.
    fn wait_rows(&self) -> Vec<Wait> {
        let (job, mut sums) = (self.job, BTreeMap::<_, Waits>::new());
        let path = |thread, region| call_path(job.process_of(thread), &job.run.functions, region);
        for (&(thread, region, kind, cause), waits) in &self.waits {
            let sum = sums.entry((thread, path(thread, region), kind, cause)).or_default();
            (sum.count, sum.wait_ns) =
                (sum.count + waits.count, sum.wait_ns.saturating_add(waits.wait_ns));
            sum.late_region = sum.late_region.max(waits.late_region);
            waits
                .meanwhile
                .iter()
                .for_each(|(&node, count)| *sum.meanwhile.entry(node).or_default() += count);
        }
        let row = |((waiter, path_of_waiter, kind, cause), waits): (_, Waits)| {
            let ((rank, thread), (cause_rank, cause_thread)) =
                (job.name_of(waiter), job.name_of(cause));
            let late_call = || waits.late_region.map(|region| path(cause, region));
            let cause_path = self.timelines[cause]
                .dominant(&waits.meanwhile)
                .or_else(late_call)
                .unwrap_or_default();
            Wait {
                kind,
                pid: job.process_of(waiter).pid,
                rank,
                thread,
                path: path_of_waiter,
                count: waits.count,
                wait_ns: waits.wait_ns,
                cause_rank,
                cause_thread,
                cause_path,
            }
        };
        let mut rows: Vec<Wait> = sums.into_iter().map(row).collect();
        rows.sort_by_key(|wait| Reverse(wait.wait_ns));
        rows
    }
}
