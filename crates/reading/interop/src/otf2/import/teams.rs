//! What another tool's trace says of threads' teams, locks and joins, in the records of a run.

use rustc_hash::FxHashMap;
use skewline_format::record::Record;
use skewline_format::threads::wait_kind;

use crate::otf2::binding::Event;

/// Score-P's first adapter for OMPT tells teams by this attribute, and has no events for them.
pub(super) const TEAM_ATTRIBUTE: &str = "OMPT_PARALLEL_REGION_ID";
/// There, the region of each member's share.
pub(super) const IMPLICIT_TASK: &str = "!$omp implicit_task";

/// Sets the handles of threads apart from the numbers of locks.
const THREAD: u64 = 1 << 63;

/// A communicator and how often it has been a team before; or no communicator, and a team's number.
pub(super) type TeamKey = (Option<u32>, u64);

pub(super) struct Team {
    id: u32,
    workers: u32,
    /// The archive's parallel region, the path that leads to it, and the ticks of the fork.
    pub opening: Option<(u32, u32, u64)>,
}

/// Of a process.
#[derive(Default)]
pub(super) struct Teams {
    teams: FxHashMap<TeamKey, Team>,
    /// By the handle of a thread: the one that has made it.
    pub parents: FxHashMap<u64, u32>,
}

impl Teams {
    pub fn team(&mut self, key: TeamKey) -> &mut Team {
        let id = self.teams.len() as u32 + 1;
        self.teams.entry(key).or_insert(Team { id, workers: 0, opening: None })
    }
}

impl Team {
    /// Workers are numbered in the order of their locations.
    pub fn share(&mut self, is_opener: bool) -> Record<'static> {
        self.workers += u32::from(!is_opener);
        Record::Share { team: self.id, member: if is_opener { 0 } else { self.workers } }
    }
}

/// Of a thread.
#[derive(Default)]
pub(super) struct Member {
    /// The ticks at which it began to open a parallel region that it has not entered yet.
    pub fork: Option<u64>,
    /// The team of the next parallel region.
    pub team: Option<TeamKey>,
    /// By communicator.
    begun: FxHashMap<u32, u64>,
    pub handle: u64,
    /// The lock that the open call has let go, as a wait for a condition does.
    pub released: Option<u64>,
}

impl Member {
    /// A `Wait` is one that began with the open call, and ends now.
    pub fn take(
        &mut self,
        (thread, ticks): (u32, u64),
        event: Event,
        teams: &mut Teams,
    ) -> Option<Record<'static>> {
        let of_lock = |model: u8, lock: u32| u64::from(model) << 32 | u64::from(lock);
        match event {
            Event::ThreadFork { .. } => self.fork = Some(ticks),
            Event::ThreadTeamBegin { comm } => {
                let begun = self.begun.entry(comm).or_default();
                self.team = Some((Some(comm), std::mem::replace(begun, *begun + 1)));
            }
            Event::ThreadCreate { sequence, .. } => {
                _ = teams.parents.insert(THREAD | sequence, thread)
            }
            Event::ThreadBegin { sequence, .. } => self.handle = THREAD | sequence,
            Event::ThreadWait { sequence, .. } => {
                return Some(Record::Wait {
                    kind: wait_kind::JOIN,
                    object: THREAD | sequence,
                    holder: 0,
                });
            }
            Event::ThreadAcquireLock { model, lock, .. } => {
                let object = of_lock(model, lock);
                let kind = if self.released == Some(object) {
                    wait_kind::CONDITION
                } else {
                    wait_kind::ACQUIRE
                };
                return Some(Record::Wait { kind, object, holder: 0 });
            }
            Event::ThreadReleaseLock { model, lock, .. } => {
                return Some(Record::Release {
                    object: *self.released.insert(of_lock(model, lock)),
                });
            }
            _ => {}
        }
        None
    }
}
