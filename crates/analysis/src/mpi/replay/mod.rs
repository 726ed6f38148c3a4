//! Running all ranks side by side in the order of time, to find what each call waited for.
//!
//! Memory follows the operations that are open at one moment. An exit is held back until the
//! arrivals that it needs have been seen, so that an error in the clocks cannot hide its cause.

mod collectives;
mod messages;
mod needs;
mod windows;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::WaitKind;
use super::job::Job;
use super::read::{Operation, OperationId, Step, Steps, Visit};
pub(super) use needs::Need;

/// A thread's entry to a call, for which another may have been waiting.
#[derive(Clone)]
pub(super) struct Arrival<Mark> {
    pub thread: usize,
    pub region: u32,
    pub time_ns: u64,
    /// It came back for an operation that it had begun before.
    pub is_return: bool,
    pub mark: Mark,
}

pub(super) struct Cause<Mark> {
    pub kind: WaitKind,
    pub arrival: Arrival<Mark>,
    /// The call cannot have ended before it, whatever the library does.
    pub is_necessary: bool,
}

pub(super) trait Observer {
    /// What the observer wants back with an arrival.
    type Mark: Clone;

    fn enter(&mut self, visit: &Visit) -> Self::Mark;

    /// `causes` are the arrivals that the call may have waited for.
    fn exit(&mut self, visit: &Visit, causes: &[Cause<Self::Mark>]);
}

/// An operation that has begun and not ended.
struct Open<Mark> {
    operation: Operation,
    /// The other end of a message.
    partner: Option<(OperationId, Arrival<Mark>)>,
}

/// What is left when every rank's events have run out.
pub(super) struct Remains {
    /// The calls that never returned.
    pub stuck: Vec<(Visit, Vec<Need>)>,
    /// Sent and never received, or received and never sent.
    pub unmatched: u64,
    /// Exchanged with a process whose calls were not recorded.
    pub unrecorded: u64,
    /// The members whose events stop early.
    pub cut_short: Vec<usize>,
}

struct Replay<'a, Mark> {
    job: &'a Job<'a>,
    /// By member.
    steps: Vec<Steps<'a>>,
    is_parked: Vec<bool>,
    queue: BinaryHeap<Reverse<(u64, usize)>>,
    /// By thread: the call that it is in.
    visits: Vec<Option<Visit>>,
    open: FxHashMap<OperationId, Open<Mark>>,
    channels: messages::Channels<Mark>,
    meetings: collectives::Meetings<Mark>,
    windows: windows::Windows<Mark>,
    tolerance_ns: u64,
}

/// Times on different hosts may be off by `tolerance_ns`.
pub(super) fn replay<O: Observer>(job: &Job, tolerance_ns: u64, observer: &mut O) -> Remains {
    let mut replay = Replay {
        job,
        steps: (0..job.members.len()).map(|member| Steps::new(job, member)).collect(),
        is_parked: vec![false; job.members.len()],
        queue: BinaryHeap::new(),
        visits: job.threads.iter().map(|_| None).collect(),
        open: FxHashMap::default(),
        channels: messages::Channels::default(),
        meetings: FxHashMap::default(),
        windows: windows::Windows::new(job),
        tolerance_ns,
    };
    (0..job.members.len()).for_each(|member| replay.schedule(member));
    let mut causes = Vec::new();
    while let Some(member) = replay.next_member() {
        match replay.steps[member].next() {
            Some(Step::Enter(visit)) => {
                let arrival = Arrival {
                    thread: visit.thread,
                    region: visit.region,
                    time_ns: visit.enter_ns,
                    is_return: false,
                    mark: observer.enter(&visit),
                };
                replay.enter(visit, &arrival);
            }
            Some(Step::Exit(thread)) => {
                if let Some(visit) = replay.visits[thread].take() {
                    replay.exit(&visit, &mut causes);
                    observer.exit(&visit, &causes);
                    causes.clear();
                }
            }
            None => {}
        }
        replay.schedule(member);
    }
    let stuck: Vec<Visit> = replay.visits.iter_mut().filter_map(Option::take).collect();
    Remains {
        stuck: replay.needs(stuck),
        unmatched: replay.unmatched(),
        unrecorded: replay.channels.unrecorded,
        cut_short: (0..job.members.len())
            .filter(|&member| !replay.steps[member].is_whole())
            .collect(),
    }
}

impl<Mark: Clone> Replay<'_, Mark> {
    fn schedule(&mut self, member: usize) {
        let Some((time_ns, exiting)) = self.steps[member].peek() else { return };
        // A cause that the clocks place just after the end of a long call should still be seen.
        let is_long = |thread: usize| {
            self.visits[thread]
                .as_ref()
                .is_some_and(|visit| time_ns.saturating_sub(visit.since_ns) > self.tolerance_ns)
        };
        let delay_ns = if exiting.is_some_and(is_long) { self.tolerance_ns } else { 0 };
        self.queue.push(Reverse((time_ns.saturating_add(delay_ns), member)));
    }

    fn wake(&mut self, member: usize) {
        if std::mem::take(&mut self.is_parked[member]) {
            self.schedule(member);
        }
    }

    fn next_member(&mut self) -> Option<usize> {
        while let Some(Reverse((_, member))) = self.queue.pop() {
            let exiting =
                self.steps[member].peek().and_then(|(_, thread)| self.visits[thread?].as_ref());
            if exiting.is_none_or(|visit| visit.ends.iter().all(|id| self.can_end(*id))) {
                return Some(member);
            }
            self.is_parked[member] = true;
        }
        // What these wait for is not in the run.
        let parked = (0..self.steps.len()).filter(|&member| self.is_parked[member]);
        parked
            .min_by_key(|&member| self.steps[member].peek())
            .inspect(|&member| self.is_parked[member] = false)
    }

    fn can_end(&self, id: OperationId) -> bool {
        match self.open.get(&id) {
            Some(Open {
                operation: Operation::Receive { channel, must_match: true, .. },
                partner: None,
            }) => self
                .job
                .member_of(channel.from)
                .is_none_or(|sender| self.steps[sender].peek().is_none()),
            Some(Open { operation: collective @ Operation::Collective { .. }, .. }) => {
                self.can_leave(id, collective)
            }
            _ => true,
        }
    }

    fn enter(&mut self, visit: Visit, arrival: &Arrival<Mark>) {
        for &(id, operation) in &visit.begins {
            self.open.insert(id, Open { operation, partner: None });
            match operation {
                Operation::Collective { turn, .. } => self.join(id, turn, arrival),
                _ => self.post(id, operation, arrival),
            }
        }
        visit.ends.iter().for_each(|&id| self.attend(id, arrival));
        self.windows.enter(self.job, &visit, arrival);
        let thread = visit.thread;
        self.visits[thread] = Some(visit);
    }

    fn exit(&mut self, visit: &Visit, causes: &mut Vec<Cause<Mark>>) {
        for &id in &visit.ends {
            match self.open.remove(&id) {
                Some(Open { operation: collective @ Operation::Collective { .. }, .. }) => {
                    self.leave(id, &collective, visit, causes)
                }
                Some(message) => causes.extend(Self::end_message(message)),
                None => {}
            }
        }
        visit.abandons.iter().for_each(|id| _ = self.open.remove(id));
        self.windows.exit(self.job, visit, causes);
    }
}
