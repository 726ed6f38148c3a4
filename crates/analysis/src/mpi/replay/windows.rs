//! Waiting in passive one-sided access: for a lock, or for a target that must be in MPI to answer.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Arrival, Cause};
use crate::mpi::WaitKind;
use crate::mpi::job::{Job, Peer};
use crate::mpi::read::{Deed, Remote, Visit};

/// A target that is away from MPI for less than this holds nobody up.
const ABSENCE_NS: u64 = 20_000;

/// A lock that an origin has asked for.
struct Claim<Mark> {
    origin: Peer,
    /// `None` for all.
    target: Option<Peer>,
    is_exclusive: bool,
    /// The latest unlock by a rival.
    release: Option<Arrival<Mark>>,
}

impl<Mark> Claim<Mark> {
    fn is_for(&self, origin: Peer, target: Option<Peer>) -> bool {
        self.origin == origin && overlap(self.target, target)
    }

    fn is_rival_of(&self, other: &Claim<Mark>) -> bool {
        self.origin != other.origin
            && (self.is_exclusive || other.is_exclusive)
            && overlap(self.target, other.target)
    }
}

fn overlap(first: Option<Peer>, second: Option<Peer>) -> bool {
    first.is_none() || second.is_none() || first == second
}

struct Presence<Mark> {
    open_calls: u32,
    last_exit_ns: u64,
    /// The start and the end of its latest absence.
    absence: Option<(u64, Arrival<Mark>)>,
}

pub(super) struct Windows<Mark> {
    /// By window.
    claims: FxHashMap<usize, Vec<Claim<Mark>>>,
    /// By member; empty in a job without windows.
    presences: Vec<Presence<Mark>>,
    /// By origin and window: the targets of transfers that a flush of all has to complete.
    unflushed: FxHashMap<(Peer, usize), FxHashSet<Peer>>,
}

impl<Mark: Clone> Windows<Mark> {
    pub fn new(job: &Job) -> Self {
        let count =
            if job.groups.iter().any(|group| group.is_window) { job.members.len() } else { 0 };
        let presences = (0..count)
            .map(|_| Presence { open_calls: 0, last_exit_ns: 0, absence: None })
            .collect();
        Windows { claims: FxHashMap::default(), presences, unflushed: FxHashMap::default() }
    }

    pub fn enter(&mut self, job: &Job, visit: &Visit, arrival: &Arrival<Mark>) {
        let member = job.threads[visit.thread].0;
        let Some(presence) = self.presences.get_mut(member) else { return };
        if presence.open_calls == 0
            && visit.polls.is_empty()
            && visit.enter_ns.saturating_sub(presence.last_exit_ns) > ABSENCE_NS
        {
            presence.absence = Some((presence.last_exit_ns, arrival.clone()));
        }
        presence.open_calls += 1;
        let origin = job.members[member].peer;
        for &Remote { window, target, deed } in &visit.remotes {
            let claims = self.claims.entry(window).or_default();
            match deed {
                Deed::Lock { is_exclusive } => {
                    claims.push(Claim { origin, target, is_exclusive, release: None })
                }
                Deed::Unlock => {
                    let Some(ours) = claims.iter().position(|claim| claim.is_for(origin, target))
                    else {
                        continue;
                    };
                    for other in 0..claims.len() {
                        if claims[other].is_rival_of(&claims[ours]) {
                            claims[other].release = Some(arrival.clone());
                        }
                    }
                }
                Deed::Transfer { .. } => {
                    self.unflushed.entry((origin, window)).or_default().extend(target)
                }
                Deed::Flush => {}
            }
        }
    }

    /// A library may take a lock, or move data, as late as in the unlock.
    pub fn exit(&mut self, job: &Job, visit: &Visit, causes: &mut Vec<Cause<Mark>>) {
        let member = job.threads[visit.thread].0;
        let Some(presence) = self.presences.get_mut(member) else { return };
        (presence.open_calls, presence.last_exit_ns) =
            (presence.open_calls.saturating_sub(1), visit.exit_ns);
        let origin = job.members[member].peer;
        let mut add = |arrival: &Arrival<Mark>| {
            causes.push(Cause {
                kind: WaitKind::OneSided,
                arrival: arrival.clone(),
                is_necessary: false,
            })
        };
        for &Remote { window, target, deed } in &visit.remotes {
            let claims = self.claims.entry(window).or_default();
            claims
                .iter()
                .filter(|claim| claim.is_for(origin, target))
                .flat_map(|claim| &claim.release)
                .for_each(&mut add);
            if deed == Deed::Unlock {
                claims.retain(|claim| (claim.origin, claim.target) != (origin, target));
            }
            let all = target.is_none().then(|| self.unflushed.remove(&(origin, window))).flatten();
            for target in target
                .into_iter()
                .chain(all.into_iter().flatten())
                .filter(|&target| target != origin)
            {
                let absence = job
                    .member_of(target)
                    .and_then(|target| self.presences[target].absence.as_ref());
                // It must have been away for most of the call.
                if let Some((_, comeback)) = absence
                    .filter(|(start_ns, _)| *start_ns < visit.enter_ns.midpoint(visit.exit_ns))
                {
                    add(comeback);
                }
            }
        }
    }

    /// Who holds, or is ahead for, a lock that `origin` needs.
    pub fn rivals(&self, origin: Peer, remote: &Remote) -> Vec<Peer> {
        let claims = self.claims.get(&remote.window).map_or(&[][..], Vec::as_slice);
        let Some(ours) = claims.iter().position(|claim| claim.is_for(origin, remote.target)) else {
            return Vec::new();
        };
        claims[..ours]
            .iter()
            .filter(|claim| claim.is_rival_of(&claims[ours]))
            .map(|claim| claim.origin)
            .collect()
    }
}
