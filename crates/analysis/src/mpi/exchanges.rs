//! The replay's messages and waits, one at a time.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;
use skewline_store::Run;

use super::job::{Job, Peer};
use super::read::{Channel, Class, Deed, Operation, OperationId, Visit};
use super::replay::{Cause, Observer, replay};
use crate::critical::{self, Chain};
use crate::timeline::Grid;
use crate::trace::{Critical, End, Exchange, Message, Party, Wait};

const ONE_SIDED: [&str; 4] = ["get", "put", "accumulate", "atomic"];

/// Within a channel, the nth send belongs to the nth receive. One of the two lists is empty.
#[derive(Default)]
struct Queue<'a> {
    sends: VecDeque<Message<'a>>,
    receives: VecDeque<OperationId>,
}

/// What is known of a receive that is not yet both matched and complete.
enum Half<'a> {
    Posted,
    Matched(Message<'a>),
    Complete(End<'a>),
}

struct Exchanges<'a, 'b> {
    job: &'b Job<'a>,
    window_ns: &'b Range<u64>,
    each: &'b mut dyn FnMut(Exchange<'a>),
    queues: FxHashMap<Channel, Queue<'a>>,
    receives: FxHashMap<OperationId, Half<'a>>,
    grid: Grid,
    /// These two are by thread.
    chains: Vec<Chain>,
    has_called: Vec<bool>,
}

/// Returns the critical path.
pub(crate) fn exchanges<'a>(
    run: &'a Run,
    window_ns: &Range<u64>,
    each: &mut dyn FnMut(Exchange<'a>),
) -> Vec<Critical<'a>> {
    let Some(job) = Job::new(run) else { return Vec::new() };
    let threads = 0..job.threads.len();
    let start = |thread: usize, before| {
        let from_ns = job.process_of(thread).clock.time_ns(job.threads[thread].1.start_ticks);
        critical::start(thread, from_ns, before)
    };
    let first_chain = |thread: usize| {
        let first = job.members[job.threads[thread].0].threads.start;
        start(thread, (first != thread).then(|| start(first, None)))
    };
    let mut all = Exchanges {
        job: &job,
        window_ns,
        each,
        queues: FxHashMap::default(),
        receives: FxHashMap::default(),
        grid: Grid::new(threads.clone().map(|_| 0..run.duration_ns)),
        chains: threads.clone().map(first_chain).collect(),
        has_called: vec![false; threads.len()],
    };
    let tolerance_ns = run.clock_error_ns.map_or(0, |error_ns| error_ns.saturating_mul(2));
    for (visit, needs) in replay(&job, tolerance_ns, &mut all).stuck {
        let thread_of = |&peer: &Peer| {
            job.members[job.member_of(peer)?].threads.clone().find(|&thread| all.has_called[thread])
        };
        let cause =
            needs.iter().find_map(|need| Some((need.kind, need.peers.iter().find_map(thread_of)?)));
        if let Some((kind, thread)) = cause {
            all.wait(&visit, kind.name(), thread, visit.exit_ns);
        }
    }
    let unsent = std::mem::take(&mut all.queues).into_values().flat_map(|queue| queue.sends);
    let incomplete = std::mem::take(&mut all.receives).into_values().filter_map(Half::message);
    unsent.chain(incomplete).for_each(|message| all.emit(message));
    let last = threads.filter(|&thread| all.has_called[thread]).max_by_key(|&at| job.end_ns(at));
    let links = last.map(|last| critical::spans(&all.chains[last], job.end_ns(last)));
    let stretch = |(thread, span_ns)| Critical { party: all.party(thread), span_ns };
    links.into_iter().flatten().map(stretch).collect()
}

impl<'a> Half<'a> {
    fn message(self) -> Option<Message<'a>> {
        if let Half::Matched(message) = self { Some(message) } else { None }
    }
}

fn is_message(channel: &Channel) -> bool {
    matches!(channel.class, Class::Message | Class::Partitioned)
}

impl<'a> Exchanges<'a, '_> {
    fn party(&self, thread: usize) -> Party<'a> {
        Party { process: self.job.process_of(thread), thread: self.job.threads[thread].1 }
    }

    fn end(&self, visit: &Visit, time_ns: u64) -> End<'a> {
        let party = self.party(visit.thread);
        End { party, function: party.process.function_of(visit.region), time_ns }
    }

    fn message(&self, visit: &Visit, kind: &'static str, to: Peer, bytes: u64) -> Message<'a> {
        let (from, to_rank) = (self.end(visit, visit.enter_ns), self.job.rank_of(to));
        Message { kind, from, to_rank, to: None, bytes, tag: 0, communicator: 0 }
    }

    fn emit(&mut self, message: Message<'a>) {
        if self.window_ns.contains(&message.from.time_ns) {
            (self.each)(Exchange::Message(message));
        }
    }

    fn wait(&mut self, visit: &Visit, kind: &'static str, cause: usize, until_ns: u64) {
        let span_ns = visit.since_ns.max(self.window_ns.start)..until_ns.min(self.window_ns.end);
        if !span_ns.is_empty() {
            let (party, cause) = (self.party(visit.thread), Some(self.party(cause)));
            let (region, wait_ns) = (visit.region, span_ns.end - span_ns.start);
            (self.each)(Exchange::Wait(Wait { kind, party, region, span_ns, wait_ns, cause }));
        }
    }

    fn post(&mut self, channel: Channel, add: impl FnOnce(&mut Queue<'a>)) {
        let mut queue = self.queues.remove(&channel).unwrap_or_default();
        add(&mut queue);
        if !queue.receives.is_empty()
            && let Some(message) = queue.sends.pop_front()
            && let Some(id) = queue.receives.pop_front()
        {
            self.learn(id, Half::Matched(message));
        }
        if !queue.sends.is_empty() || !queue.receives.is_empty() {
            self.queues.insert(channel, queue);
        }
    }

    fn learn(&mut self, id: OperationId, news: Half<'a>) {
        match (self.receives.remove(&id), news) {
            (Some(Half::Matched(message)), Half::Complete(end))
            | (Some(Half::Complete(end)), Half::Matched(message)) => {
                self.emit(Message { to: Some(end), ..message })
            }
            (Some(_), news) => _ = self.receives.insert(id, news),
            (None, _) => {}
        }
    }
}

impl Observer for Exchanges<'_, '_> {
    type Mark = Chain;

    fn enter(&mut self, visit: &Visit) -> Chain {
        for &(id, operation) in &visit.begins {
            match operation {
                Operation::Send { channel, bytes, .. } if is_message(&channel) => {
                    let message = self.message(visit, "send", channel.to, bytes);
                    let message =
                        Message { tag: channel.tag, communicator: channel.group, ..message };
                    match self.job.member_of(channel.to) {
                        Some(_) => self.post(channel, |queue| queue.sends.push_back(message)),
                        None => self.emit(message),
                    }
                }
                Operation::Receive { channel, is_peek: false, .. }
                    if is_message(&channel) && self.job.member_of(channel.from).is_some() =>
                {
                    self.receives.insert(id, Half::Posted);
                    self.post(channel, |queue| queue.receives.push_back(id));
                }
                _ => {}
            }
        }
        for remote in &visit.remotes {
            if let (Deed::Transfer { kind, bytes }, Some(target)) = (remote.deed, remote.target)
                && let Some(kind) = ONE_SIDED.get(kind as usize)
            {
                let message = self.message(visit, kind, target, bytes);
                self.emit(Message { communicator: remote.window, ..message });
            }
        }
        self.has_called[visit.thread] = true;
        self.chains[visit.thread].clone()
    }

    fn exit(&mut self, visit: &Visit, causes: &[Cause<Chain>]) {
        for &id in visit.ends.iter().chain(&visit.abandons) {
            self.learn(id, Half::Complete(self.end(visit, visit.exit_ns)));
        }
        let latest = causes
            .iter()
            .filter(|cause| {
                cause.arrival.thread != visit.thread && cause.arrival.time_ns > visit.since_ns
            })
            .max_by_key(|cause| (cause.arrival.time_ns, Reverse(cause.kind)));
        if let Some(Cause { kind, arrival, .. }) = latest {
            let until_ns = arrival.time_ns.min(visit.exit_ns);
            self.chains[visit.thread] =
                critical::hand_over(&arrival.mark, visit.thread, until_ns, self.grid);
            self.wait(visit, kind.name(), arrival.thread, until_ns);
        }
    }
}
