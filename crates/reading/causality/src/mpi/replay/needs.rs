//! What is left when every rank's events have run out, and whom a call that never returned was
//! waiting for.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_model::Line;
use skewline_store::{FunctionId, Role};

use super::collectives::{Attendance, awaited};
use super::notes::Awaited;
use super::windows::{Claims, rivals};
use crate::dependency::Kind;
use crate::mpi::job::{Job, Peer};
use crate::mpi::visit::{Operation, OperationId, Turn, Visit, member_with, operations_of};

/// No library sends a longer message before its receive is posted.
const MAX_EAGER_BYTES: u64 = 1 << 16;

#[derive(Serialize, Deserialize)]
pub(crate) struct Unreturned {
    pub visit: Visit,
    pub path: Vec<FunctionId>,
    pub line: Option<Line>,
}

/// One shard's part of the [`Remains`].
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Leftovers {
    pub unreturned: Vec<Unreturned>,
    /// The open operations of those calls' ranks, and whether their other ends were seen.
    pub open: BTreeMap<OperationId, (Operation, bool)>,
    pub attendances: Vec<Attendance>,
    pub claims: Claims,
    pub unmatched: u64,
    pub unrecorded: u64,
    pub cut_short: Vec<usize>,
    pub callers: Vec<usize>,
}

/// A call needs all its needs met, and any one of the `peers` meets this one.
pub(crate) struct Need {
    pub kind: Kind,
    pub peers: Vec<Peer>,
    /// No library could let the call return without it.
    pub is_certain: bool,
}

/// A call that never returned.
pub(crate) struct Stuck {
    pub visit: Visit,
    pub path: Vec<FunctionId>,
    pub line: Option<Line>,
    pub needs: Vec<Need>,
}

/// The same for every worker.
pub(crate) struct Remains {
    /// By thread.
    pub stuck: Vec<Stuck>,
    /// Sent and never received, or received and never sent.
    pub unmatched: u64,
    /// Exchanged with a process whose calls were not recorded.
    pub unrecorded: u64,
    /// The members whose events stop early.
    pub cut_short: Vec<usize>,
    /// By thread.
    pub has_called: Vec<bool>,
}

impl Remains {
    pub(crate) fn new(job: &Job, parts: impl Iterator<Item = Leftovers>) -> Remains {
        let mut all = Leftovers::default();
        for part in parts {
            all.unreturned.extend(part.unreturned);
            all.open.extend(part.open);
            all.attendances.extend(part.attendances);
            all.claims.extend(part.claims);
            all.unmatched += part.unmatched;
            all.unrecorded += part.unrecorded;
            all.cut_short.extend(part.cut_short);
            all.callers.extend(part.callers);
        }
        let mut has_called = vec![false; job.threads.len()];
        all.callers.iter().for_each(|&thread| has_called[thread] = true);
        let present = |(turn, who): Attendance| (turn, FxHashMap::from_iter(who));
        let standstill = Standstill {
            job,
            open: all.open,
            meetings: all.attendances.into_iter().map(present).collect(),
            claims: all.claims,
            absentees: RefCell::default(),
        };
        all.unreturned.sort_unstable_by_key(|call| call.visit.thread);
        let stuck = all.unreturned.into_iter().map(|call| standstill.with_needs(call)).collect();
        let Leftovers { unmatched, unrecorded, cut_short, .. } = all;
        Remains { stuck, unmatched, unrecorded, cut_short, has_called }
    }

    /// A call that was still waiting is charged to the first thread that it lacks.
    pub fn cause_of(&self, job: &Job, stuck: &Stuck) -> Option<(Kind, usize)> {
        let thread_of = |&peer: &Peer| {
            job.members[job.member_of(peer)?].threads.clone().find(|&at| self.has_called[at])
        };
        stuck
            .needs
            .iter()
            .find_map(|need| Some((need.kind, need.peers.iter().find_map(thread_of)?)))
    }
}

struct Standstill<'a> {
    job: &'a Job<'a>,
    open: BTreeMap<OperationId, (Operation, bool)>,
    meetings: FxHashMap<Turn, FxHashMap<Peer, FunctionId>>,
    claims: Claims,
    /// Thousands of ranks in one collective lack the same few.
    absentees: RefCell<FxHashMap<(Turn, FunctionId), Vec<Peer>>>,
}

impl Standstill<'_> {
    fn with_needs(&self, Unreturned { visit, path, line }: Unreturned) -> Stuck {
        let member = self.job.threads[visit.thread].0;
        let role = path.last().map(|&call| self.job.run.functions[call].role);
        // A short send may be complete with no receive, so it is blamed only if nothing else is.
        let (short, others): (Vec<_>, Vec<_>) =
            visit.ends.iter().partition(|id| self.is_short_send(**id));
        let all_needs = |ids: Vec<OperationId>| {
            Vec::from_iter(ids.into_iter().flat_map(|id| self.needs_of(id)))
        };
        let mut needs = all_needs(others);
        if needs.is_empty() {
            needs = all_needs(short);
        }
        // These calls do not record which requests they were given, so it may be any.
        if role == Some(Role::Poll) {
            let all =
                all_needs(self.open.range(operations_of(member)).map(|(&id, _)| id).collect());
            let peers = all.iter().flat_map(|need| need.peers.iter().copied()).collect();
            needs.extend(all.first().map(|first| Need { peers, is_certain: false, ..*first }));
        }
        let origin = self.job.members[member].peer;
        let rivals = visit.remotes.iter().flat_map(|remote| rivals(&self.claims, origin, remote));
        needs.extend(rivals.map(|peer| Need {
            kind: Kind::OneSided,
            peers: vec![peer],
            is_certain: false,
        }));
        Stuck { visit, path, line, needs }
    }

    fn is_short_send(&self, id: OperationId) -> bool {
        matches!(self.open.get(&id), Some((Operation::Send { bytes: ..=MAX_EAGER_BYTES, .. }, _)))
    }

    /// Whether two ranks came to the same turn of a communicator with different collectives.
    fn differ(&self, functions: [FunctionId; 2]) -> bool {
        let [first, second] = functions.map(|function| &self.job.run.functions[function]);
        functions[0] != functions[1] && !first.is_alias_of(second)
    }

    /// Those whom the member of `id` lacks in a collective.
    fn absent(&self, id: OperationId, turn: Turn, awaited: Awaited) -> Vec<Peer> {
        let member = &self.job.members[member_with(id)];
        let Some(meeting) = self.meetings.get(&turn) else { return Vec::new() };
        let Some(&ours) = meeting.get(&member.peer) else { return Vec::new() };
        let is_missing =
            |peer: &Peer| meeting.get(peer).is_none_or(|&theirs| self.differ([theirs, ours]));
        match awaited {
            Awaited::Root(root) if is_missing(&root) => vec![root],
            Awaited::Neighbours(communicator) => {
                let neighbours = &member.communicators[&communicator].neighbours;
                neighbours.iter().copied().filter(is_missing).collect()
            }
            _ => {
                let all = || self.job.groups[turn.0].sides.concat().into_iter();
                let mut known = self.absentees.borrow_mut();
                known
                    .entry((turn, ours))
                    .or_insert_with(|| all().filter(is_missing).collect())
                    .clone()
            }
        }
    }

    fn needs_of(&self, id: OperationId) -> Vec<Need> {
        let Some((operation, false)) = self.open.get(&id) else { return Vec::new() };
        let (member, awaited) =
            (&self.job.members[member_with(id)], awaited(self.job, id, operation));
        let kind = |group: usize, usual| {
            if self.job.groups[group].is_window { Kind::OneSided } else { usual }
        };
        let is_certain = match *operation {
            Operation::Send { .. } => false,
            Operation::Receive { must_match, .. } => must_match,
            Operation::Wildcard { .. } => true,
            Operation::Collective { .. } => awaited == Awaited::Everybody,
        };
        let one = |kind, peer| Need { kind, peers: vec![peer], is_certain };
        match *operation {
            Operation::Send { channel, can_wait: true, .. } => {
                vec![one(Kind::LateReceiver, channel.to)]
            }
            Operation::Send { .. } => Vec::new(),
            Operation::Receive { channel, .. }
            | Operation::Wildcard { channel, has_peer: true, .. } => {
                vec![one(kind(channel.group, Kind::LateSender), channel.from)]
            }
            Operation::Wildcard { communicator, .. } => {
                let others = member.communicators[&communicator]
                    .peers
                    .iter()
                    .copied()
                    .filter(|&peer| peer != member.peer);
                vec![Need { kind: Kind::LateSender, peers: others.collect(), is_certain }]
            }
            Operation::Collective { turn, .. } => {
                let absent = self.absent(id, turn, awaited).into_iter();
                absent.map(|peer| one(kind(turn.0, Kind::Collective), peer)).collect()
            }
        }
    }
}
