//! The threads of a process, merged into one sequence of entries to MPI and exits from it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};
use skewline_format::record::Record;

use super::calls::Calls;
use super::requests::{Outcome, Requests, peer_in};
use crate::mpi::job::Job;
use crate::mpi::visit::{Channel, Operation, OperationId, Step, Visit};
use skewline_store::Role;

struct State<'a> {
    calls: Calls<'a>,
    /// The call that it enters next; `None` while it is in one.
    upcoming: Option<Box<Visit>>,
    details: Vec<Record<'static>>,
}

/// Times and states. Most ranks have one state, which never touches the heap.
#[derive(Default)]
struct Queue {
    first: Option<(u64, usize)>,
    rest: BinaryHeap<Reverse<(u64, usize)>>,
}

impl Queue {
    #[inline(always)]
    fn push(&mut self, step: (u64, usize)) {
        let Some(first) = self.first.replace(step) else { return };
        self.first = Some(first.min(step));
        self.rest.push(Reverse(first.max(step)));
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<(u64, usize)> {
        let next = if self.rest.is_empty() { None } else { self.rest.pop().map(|step| step.0) };
        std::mem::replace(&mut self.first, next)
    }
}

struct Merged<'a> {
    first_thread: usize,
    states: Vec<State<'a>>,
    /// The time of each state's next step.
    queue: Queue,
    requests: Requests<'a>,
    /// Those that have been given back.
    #[expect(clippy::vec_box, reason = "they are handed out as boxes")]
    spare: Vec<Box<Visit>>,
}

impl<'a> Merged<'a> {
    fn new(job: &'a Job<'a>, member: usize, follows_buffers: bool, is_ending: bool) -> Merged<'a> {
        let threads = job.members[member].threads.clone();
        let state = |thread| State {
            calls: Calls::new(job, thread, is_ending),
            upcoming: None,
            details: Vec::new(),
        };
        let mut merged = Merged {
            first_thread: threads.start,
            states: threads.map(state).collect(),
            queue: Queue::default(),
            requests: Requests::new(job, member, follows_buffers),
            spare: Vec::new(),
        };
        (0..merged.states.len()).for_each(|index| merged.read(index));
        merged
    }

    fn read(&mut self, index: usize) {
        let State { calls, upcoming, details } = &mut self.states[index];
        let mut visit = self.spare.pop().unwrap_or_default();
        *upcoming = calls.next(&mut visit, details).map(|()| visit);
        if let Some(visit) = upcoming {
            self.queue.push((visit.enter_ns, index));
        }
    }

    fn next(&mut self) -> Option<Step> {
        let (_, index) = self.queue.pop()?;
        let Some(mut visit) = self.states[index].upcoming.take() else {
            self.requests.exit(self.first_thread + index);
            self.read(index);
            return Some(Step::Exit(self.first_thread + index));
        };
        self.requests.enter(&mut visit, &self.states[index].details);
        if visit.has_returned {
            self.queue.push((visit.exit_ns, index));
        }
        Some(Step::Enter(visit))
    }
}

/// Matching goes by the order in which receives were posted, but only its completion tells whom a
/// wildcard matched, or that an operation was cancelled. So a second reading runs ahead for those.
struct Scout<'a> {
    merged: Merged<'a>,
    sought: FxHashSet<OperationId>,
    found: FxHashMap<OperationId, Option<Outcome>>,
}

pub(crate) struct Steps<'a> {
    job: &'a Job<'a>,
    member: usize,
    merged: Merged<'a>,
    scout: Option<Scout<'a>>,
    /// In place of all steps, if only the ending is wanted.
    pending: Option<Vec<(u64, Step)>>,
    cancels: bool,
    follows_buffers: bool,
}

fn is_open_ended(operation: &Operation, cancels: bool) -> bool {
    matches!(operation, Operation::Wildcard { .. })
        || cancels && !matches!(operation, Operation::Collective { .. })
}

impl<'a> Steps<'a> {
    /// If it `follows_buffers`, a buffered send lasts until the call that waits for it to leave.
    pub fn new(job: &'a Job<'a>, member: usize, follows_buffers: bool) -> Steps<'a> {
        let process = job.members[member].process;
        let cancels = job.calls_in(process, Role::Cancel).next().is_some();
        let mut merged = Merged::new(job, member, follows_buffers, job.is_ending);
        // Persistent requests are mostly made long before the last moments.
        if job.is_ending && process.fate.is_cut_short() && process.bounds.tail_ticks().is_some() {
            let mut earlier = Merged::new(job, member, follows_buffers, false);
            while let Some(step) = earlier.next() {
                if let Step::Enter(visit) = step {
                    earlier.spare.push(visit);
                }
            }
            merged.requests.persistent = earlier.requests.persistent;
        }
        Steps {
            job,
            member,
            pending: job
                .is_ending
                .then(|| super::pending::steps(std::iter::from_fn(|| merged.next()))),
            merged,
            scout: None,
            cancels,
            follows_buffers,
        }
    }

    /// The time of the next step, and its thread if it is an exit.
    #[inline]
    pub fn peek(&self) -> Option<(u64, Option<usize>)> {
        let Some((time_ns, index)) = self.merged.queue.first else {
            let (time_ns, step) = self.pending.as_ref()?.last()?;
            return Some((
                *time_ns,
                if let Step::Exit(thread) = step { Some(*thread) } else { None },
            ));
        };
        Some((
            time_ns,
            self.merged.states[index]
                .upcoming
                .is_none()
                .then_some(self.merged.first_thread + index),
        ))
    }

    #[inline]
    pub fn next(&mut self) -> Option<Step> {
        let Some(mut step) = self.merged.next() else {
            return Some(self.pending.as_mut()?.pop()?.1);
        };
        if let Step::Enter(visit) = &mut step
            && (self.cancels || self.merged.requests.has_wildcards)
        {
            visit.begins.retain_mut(|(id, operation)| {
                !is_open_ended(operation, self.cancels) || self.settle(*id, operation)
            });
        }
        Some(step)
    }

    /// Spares a later visit its allocations.
    #[inline]
    pub fn recycle(&mut self, visit: Box<Visit>) {
        self.merged.spare.push(visit);
    }

    pub fn is_whole(&self) -> bool {
        self.merged.states.iter().all(|state| state.calls.cursor.is_whole())
    }

    /// Fills in what the operation's status will say. False if it is cancelled.
    fn settle(&mut self, id: OperationId, operation: &mut Operation) -> bool {
        let Some(outcome) = self.outcome_of(id) else { return true };
        if let Operation::Wildcard { communicator, channel, has_peer, has_tag, is_peek } =
            *operation
            && outcome.peer >= 0
        {
            let from =
                peer_in(&self.job.members[self.member].communicators[&communicator], outcome.peer);
            let from = if has_peer { channel.from } else { from };
            let tag = if has_tag { channel.tag } else { outcome.tag as u32 };
            *operation = Operation::Receive {
                channel: Channel { from, tag, ..channel },
                is_peek,
                must_match: true,
            };
        }
        !outcome.is_cancelled
    }

    fn outcome_of(&mut self, id: OperationId) -> Option<Outcome> {
        let new = || Scout {
            merged: Merged::new(self.job, self.member, self.follows_buffers, false),
            sought: FxHashSet::default(),
            found: FxHashMap::default(),
        };
        let Scout { merged, sought, found } = self.scout.get_or_insert_with(new);
        loop {
            if let Some(outcome) = found.remove(&id) {
                return outcome;
            }
            let Step::Enter(visit) = merged.next()? else { continue };
            sought.extend(
                visit
                    .begins
                    .iter()
                    .filter(|(_, operation)| is_open_ended(operation, self.cancels))
                    .map(|&(id, _)| id),
            );
            found.extend(
                merged
                    .requests
                    .outcomes
                    .iter()
                    .filter(|(id, _)| sought.remove(id))
                    .map(|&(id, outcome)| (id, Some(outcome))),
            );
            found.extend(
                visit
                    .ends
                    .iter()
                    .chain(&visit.abandons)
                    .filter(|id| sought.remove(id))
                    .map(|&id| (id, None)),
            );
            merged.spare.push(visit);
        }
    }
}
