//! Whom a call that never returned was waiting for.

use rustc_hash::FxHashMap;
use skewline_format::mpi::pattern;

use super::collectives::Awaited;
use super::{Arrival, Open, Replay};
use crate::mpi::WaitKind;
use crate::mpi::job::Peer;
use crate::mpi::read::{Operation, OperationId, Visit, member_with};

/// No library sends a longer message before its receive is posted.
const MAX_EAGER_BYTES: u64 = 1 << 16;

/// A call needs all its needs met, and any one of the `peers` meets this one.
pub(in crate::mpi) struct Need {
    pub kind: WaitKind,
    pub peers: Vec<Peer>,
    /// No library could let the call return without it.
    pub is_certain: bool,
}

impl<Mark: Clone> Replay<'_, Mark> {
    pub(super) fn needs(&self, stuck: Vec<Visit>) -> Vec<(Visit, Vec<Need>)> {
        let mut pending = FxHashMap::<usize, Vec<OperationId>>::default();
        self.open.keys().for_each(|&id| pending.entry(member_with(id)).or_default().push(id));
        pending.values_mut().for_each(|ids| ids.sort_unstable());
        let with_needs = |visit: Visit| {
            let member = self.job.threads[visit.thread].0;
            let name = self.name_of(visit.thread, visit.region);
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
            if ["MPI_Waitany", "MPI_Waitsome", "MPI_Test"]
                .iter()
                .any(|start| name.starts_with(start))
            {
                let all: Vec<Need> = pending
                    .get(&member)
                    .into_iter()
                    .flatten()
                    .flat_map(|&id| self.needs_of(id))
                    .collect();
                let peers = all.iter().flat_map(|need| need.peers.iter().copied()).collect();
                needs.extend(all.first().map(|first| Need {
                    kind: first.kind,
                    peers,
                    is_certain: false,
                }));
            }
            let rivals = visit
                .remotes
                .iter()
                .flat_map(|remote| self.windows.rivals(self.job.members[member].peer, remote));
            needs.extend(rivals.map(|peer| Need {
                kind: WaitKind::OneSided,
                peers: vec![peer],
                is_certain: false,
            }));
            (visit, needs)
        };
        stuck.into_iter().map(with_needs).collect()
    }

    fn name_of(&self, thread: usize, region: u32) -> &str {
        &self.job.run.functions[self.job.process_of(thread).function_of(region)].name
    }

    fn is_short_send(&self, id: OperationId) -> bool {
        let operation = self.open.get(&id).map(|open| open.operation);
        matches!(operation, Some(Operation::Send { bytes: ..=MAX_EAGER_BYTES, .. }))
    }

    /// Whether two ranks came to the same turn of a communicator with different collectives.
    fn differ(&self, arrivals: [&Arrival<Mark>; 2]) -> bool {
        let [first, second] = arrivals.map(|arrival| {
            self.name_of(arrival.thread, arrival.region)
                .trim_end_matches("_c")
                .replace("Startall", "Start")
        });
        first != second
    }

    fn needs_of(&self, id: OperationId) -> Vec<Need> {
        let Some(Open { operation, partner: None }) = self.open.get(&id) else { return Vec::new() };
        let member = &self.job.members[member_with(id)];
        let kind = |group: usize, usual| {
            if self.job.groups[group].is_window { WaitKind::OneSided } else { usual }
        };
        let is_certain = match *operation {
            Operation::Send { .. } => false,
            Operation::Receive { must_match, .. } => must_match,
            Operation::Wildcard { .. } => true,
            Operation::Collective { .. } => {
                matches!(self.awaited(id, operation), Awaited::Everybody)
            }
        };
        let one = |kind, peer| Need { kind, peers: vec![peer], is_certain };
        match *operation {
            Operation::Send { channel, can_wait: true, .. } => {
                vec![one(WaitKind::LateReceiver, channel.to)]
            }
            Operation::Send { .. } => Vec::new(),
            Operation::Receive { channel, .. }
            | Operation::Wildcard { channel, has_peer: true, .. } => {
                vec![one(kind(channel.group, WaitKind::LateSender), channel.from)]
            }
            Operation::Wildcard { communicator, .. } => {
                let others = member.communicators[&communicator]
                    .peers
                    .iter()
                    .copied()
                    .filter(|&peer| peer != member.peer);
                vec![Need { kind: WaitKind::LateSender, peers: others.collect(), is_certain }]
            }
            Operation::Collective { communicator, turn, pattern, .. } => {
                let is_missing = |peer: &Peer| {
                    self.meetings.get(&turn).is_some_and(|meeting| {
                        let both =
                            meeting.arrivals.get(peer).zip(meeting.arrivals.get(&member.peer));
                        both.is_none_or(|(theirs, ours)| self.differ([theirs, ours]))
                    })
                };
                let candidates = match self.awaited(id, operation) {
                    Awaited::Root(root) if is_missing(&root) => vec![root],
                    _ if pattern == pattern::NEIGHBOURS => {
                        member.communicators[&communicator].neighbours.to_vec()
                    }
                    _ => self.job.groups[turn.0].sides.concat(),
                };
                candidates
                    .into_iter()
                    .filter(is_missing)
                    .map(|peer| one(kind(turn.0, WaitKind::Collective), peer))
                    .collect()
            }
        }
    }
}
