//! The calls in which a killed or hung job stands, and whether they can ever end.

use rustc_hash::FxHashMap;
use skewline_store::Fate;

use crate::mpi::Blocked;
use crate::mpi::job::{Job, Peer};
use crate::mpi::replay::{Need, Stuck};

/// A call that has lasted less may simply be under way.
const SETTLED_NS: u64 = 20_000_000;

pub(super) fn blocked(job: &Job, Stuck { visit, path, needs }: &Stuck) -> Blocked {
    let (rank, thread) = job.name_of(visit.thread);
    let mut peers: Vec<_> =
        needs.iter().flat_map(|need| &need.peers).filter_map(|&peer| job.rank_of(peer)).collect();
    peers.sort_unstable();
    peers.dedup();
    Blocked {
        rank,
        thread,
        path: path.clone(),
        blocked_ns: visit.exit_ns.saturating_sub(visit.since_ns),
        needs_any: peers.len() > 1 && needs.len() == 1,
        peers,
    }
}

/// The records of the dead are final: a need that is certain and unmet says enough.
fn is_settled(job: &Job, Stuck { visit, needs, .. }: &Stuck) -> bool {
    let fate = job.process_of(visit.thread).fate;
    visit.exit_ns.saturating_sub(visit.since_ns) >= SETTLED_NS
        || matches!(fate, Fate::Killed(_)) && needs.iter().all(|need| need.is_certain)
}

/// Indices of `stuck` that wait for one another in a circle. `callers` are the threads that have
/// made an MPI call and have not ended: a rank with one that is not stuck can still act.
pub(super) fn deadlock(
    job: &Job,
    stuck: &[Stuck],
    callers: impl Iterator<Item = usize>,
) -> Vec<usize> {
    let peer_of = |thread: usize| job.peer_of(thread);
    let mut waiting = FxHashMap::<Peer, Vec<usize>>::default();
    for (index, Stuck { visit, .. }) in
        stuck.iter().enumerate().filter(|(_, call)| is_settled(job, call))
    {
        waiting.entry(peer_of(visit.thread)).or_default().push(index);
    }
    for thread in callers {
        if waiting
            .get(&peer_of(thread))
            .is_some_and(|calls| calls.iter().all(|&index| stuck[index].visit.thread != thread))
        {
            waiting.remove(&peer_of(thread));
        }
    }
    // Take away every rank that those who can act may yet release.
    let hopeless = |waiting: &FxHashMap<Peer, Vec<usize>>, index: usize| {
        let is_hopeless = |need: &&Need| {
            !need.peers.is_empty() && need.peers.iter().all(|peer| waiting.contains_key(peer))
        };
        stuck[index].needs.iter().find(is_hopeless).map(|need| need.peers[0])
    };
    loop {
        let is_free =
            |calls: &Vec<usize>| calls.iter().any(|&index| hopeless(&waiting, index).is_none());
        let free: Vec<Peer> =
            waiting.iter().filter(|(_, calls)| is_free(calls)).map(|(&peer, _)| peer).collect();
        if free.is_empty() {
            break;
        }
        free.iter().for_each(|peer| _ = waiting.remove(peer));
    }
    let (mut walk, mut places) = (Vec::new(), FxHashMap::default());
    let mut next = waiting.keys().min().copied();
    while let Some(index) = next.map(|peer| waiting[&peer][0]) {
        if let Some(start) = places.insert(index, walk.len()) {
            return walk.split_off(start);
        }
        walk.push(index);
        next = hopeless(&waiting, index);
    }
    Vec::new()
}
