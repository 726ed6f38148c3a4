//! Gathering the members' parts of each collective, at a member that hosts it.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;
use skewline_format::mpi::pattern;
use skewline_store::FunctionId;

use super::mail::{Further, Outbox};
use super::notes::{Arrival, Awaited, Cause, Join, Leave, Note};
use super::progress::Progress;
use crate::dependency::Kind;
use crate::mpi::job::{Job, Peer};
use crate::mpi::visit::{Operation, OperationId, Turn, member_with};

pub(crate) fn awaited(job: &Job, id: OperationId, collective: &Operation) -> Awaited {
    let &Operation::Collective { communicator, turn, pattern, root, bytes } = collective else {
        return Awaited::Anybody;
    };
    let is_root = root == Some(job.members[member_with(id)].peer);
    match (pattern, root) {
        (pattern::FROM_ROOT, Some(root)) if !is_root => Awaited::Root(root),
        (pattern::NEIGHBOURS, _) => Awaited::Neighbours(communicator),
        // The two sides of an intercommunicator each wait only for the other.
        _ if !job.groups[turn.0].sides[1].is_empty() => Awaited::Anybody,
        (pattern::TO_ROOT, _) if is_root => Awaited::Senders,
        (pattern::TO_ROOT | pattern::FROM_ROOT, _) => Awaited::Nobody,
        (pattern::BARRIER, _) => Awaited::Everybody,
        (pattern::ALL, _) if bytes > 0 => Awaited::Everybody,
        _ => Awaited::Anybody,
    }
}

/// A group's members take turns, which spreads the work over the shards.
pub(crate) fn host(job: &Job, (group, series, count): Turn) -> usize {
    /// A prime, so that successive turns fall into different shards.
    const STRIDE: u64 = 1_000_003;
    let peers = &job.groups[group].sides[0];
    let turn = (group as u64 + series + count).wrapping_mul(STRIDE);
    let peer = turn.checked_rem(peers.len() as u64).map(|place| peers[place as usize]);
    peer.and_then(|peer| job.member_of(peer)).unwrap_or(0)
}

#[derive(Default)]
struct Meeting {
    arrivals: Vec<(Arrival, FunctionId)>,
    /// Those that are not answered yet.
    leaves: Vec<Leave>,
    /// The earliest that one of those is due, unless it waits for everybody.
    due_ns: Option<u64>,
    departures: usize,
    /// A member has left before the last had come.
    is_loose: bool,
}

/// Those that one shard hosts.
#[derive(Default)]
pub(crate) struct Meetings(FxHashMap<Turn, Meeting>);

/// Who has come to a collective, and with which function.
pub(crate) type Attendance = (Turn, Vec<(Peer, FunctionId)>);

impl Meetings {
    pub fn join(&mut self, Join { turn, arrival, function }: Join) {
        self.0.entry(turn).or_default().arrivals.push((arrival, function));
    }

    pub fn leave(&mut self, leave: Leave) {
        self.0.entry(leave.turn).or_default().add(leave);
    }

    /// Answers each member whose causes have all been seen.
    pub fn release<N>(
        &mut self,
        job: &Job,
        progress: &Progress,
        further: Further,
        outbox: &mut Outbox<N>,
    ) {
        self.0.retain(|&(group, ..), meeting| {
            let is_full = meeting.is_full(job, group, progress);
            if is_full && !meeting.leaves.is_empty()
                || meeting.due_ns.is_some_and(|due_ns| due_ns < progress.horizon_ns)
            {
                let horizon_ns = if is_full { None } else { Some(progress.horizon_ns) };
                meeting.release(job, group, horizon_ns, further, outbox);
            }
            !is_full || meeting.departures < meeting.arrivals.len()
        });
    }

    pub fn into_attendances(self, job: &Job) -> Vec<Attendance> {
        let who = |(arrival, function): (Arrival, _)| (job.peer_of(arrival.thread()), function);
        let each =
            |(turn, meeting): (_, Meeting)| (turn, meeting.arrivals.into_iter().map(who).collect());
        self.0.into_iter().map(each).collect()
    }
}

impl Meeting {
    fn add(&mut self, leave: Leave) {
        if leave.awaited != Awaited::Everybody {
            self.due_ns = Some(self.due_ns.map_or(leave.due_ns, |ns| ns.min(leave.due_ns)));
        }
        self.leaves.push(leave);
    }

    /// Every member has come, or has no more events.
    fn is_full(&self, job: &Job, group: usize, progress: &Progress) -> bool {
        let (recorded, finished) = (job.groups[group].recorded, progress.finished[group]);
        let goes_on =
            |(arrival, _): &&(Arrival, _)| !progress.is_finished[job.threads[arrival.thread()].0];
        self.arrivals.len() >= recorded
            || self.arrivals.len() + finished >= recorded
                && self.arrivals.iter().filter(goes_on).count() + finished >= recorded
    }

    /// `horizon_ns` is `None` if nobody else will come.
    fn release<N>(
        &mut self,
        job: &Job,
        group: usize,
        horizon_ns: Option<u64>,
        further: Further,
        outbox: &mut Outbox<N>,
    ) {
        let mut arrivals = std::mem::take(&mut self.arrivals);
        let order = |arrival: &Arrival| (arrival.time_ns, arrival.thread());
        arrivals.sort_unstable_by_key(|(arrival, _)| order(arrival));
        let by_peer = LazyCell::new(|| {
            let all = arrivals.iter().map(|&(arrival, _)| (job.peer_of(arrival.thread()), arrival));
            all.collect::<FxHashMap<_, _>>()
        });
        let (group, mut waiting) = (&job.groups[group], Vec::new());
        let kind = if group.is_window { Kind::OneSided } else { Kind::Collective };
        let last = arrivals.last().map(|it| it.0);
        let is_early = |leave: &Leave| {
            horizon_ns
                .map_or(last.is_some_and(|it| leave.due_ns < it.time_ns), |ns| leave.due_ns < ns)
        };
        self.is_loose |= self.leaves.iter().any(is_early);
        for leave in self.leaves.drain(..) {
            let is_necessary = leave.awaited == Awaited::Everybody;
            if horizon_ns.is_some_and(|horizon_ns| is_necessary || leave.due_ns >= horizon_ns) {
                waiting.push(leave);
                continue;
            }
            let (index, due_ns) = (member_with(leave.id), leave.due_ns);
            let member = &job.members[index];
            let seen = |peer: &Peer| by_peer.get(peer).filter(|arrival| arrival.time_ns <= due_ns);
            let arrival = match leave.awaited {
                Awaited::Everybody => arrivals.last().map(|(arrival, _)| arrival),
                Awaited::Root(root)
                    if seen(&root).is_some_and(|it| it.time_ns > leave.since_ns) =>
                {
                    seen(&root)
                }
                Awaited::Neighbours(communicator) => {
                    let all = member.communicators[&communicator].neighbours.iter();
                    let others = all.filter(|&&peer| peer != member.peer);
                    others.filter_map(seen).max_by_key(|arrival| order(arrival))
                }
                _ => {
                    let count = arrivals.partition_point(|(arrival, _)| arrival.time_ns <= due_ns);
                    arrivals[..count].last().map(|(arrival, _)| arrival)
                }
            };
            let cause = |&arrival: &Arrival| {
                let is_other = !member.threads.contains(&arrival.thread());
                is_other.then_some(Cause { kind, arrival, is_necessary, send: None })
            };
            outbox.post(index, Note::Released(leave.id, arrival.and_then(cause)));
            if further == Further::Bounds && is_necessary {
                let all = &group.sides[0];
                let count = if all.first() == Some(&member.peer) { all.len() } else { 1 };
                for bound in all.iter().take(count).filter_map(|peer| cause(by_peer.get(peer)?)) {
                    outbox.post(index, Note::Also(leave.call, bound));
                }
            }
            if further == Further::Needs {
                let is_last = last.is_some_and(|it| member.threads.contains(&it.thread()));
                let needed = match leave.awaited {
                    Awaited::Root(root) => vec![root],
                    Awaited::Neighbours(communicator) => {
                        member.communicators[&communicator].neighbours.to_vec()
                    }
                    Awaited::Everybody if is_last => group.sides.concat(),
                    Awaited::Anybody if is_last && !self.is_loose => group.sides.concat(),
                    Awaited::Senders => group.sides.concat(),
                    _ => Vec::new(),
                };
                for need in needed.iter().filter_map(seen).filter_map(cause) {
                    outbox
                        .post(index, Note::Also(leave.call, Cause { is_necessary: true, ..need }));
                }
            }
            self.departures += 1;
        }
        drop(by_peer);
        (self.arrivals, self.due_ns) = (arrivals, None);
        waiting.into_iter().for_each(|leave| self.add(leave));
    }
}
