//! What all shards know of one another between two rounds.

use serde::{Deserialize, Serialize};

use crate::mpi::job::Job;

/// The horizon once no rank that can go on has anything left to read.
pub(crate) const NEVER: u64 = u64::MAX;

/// How some ranks stand after a round.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Status {
    /// The earliest step that is not read yet, among the ranks that are not parked.
    pub unread_ns: u64,
    /// The earliest exit that is held back for an arrival, and its member.
    pub parked: Option<(u64, usize)>,
    /// The members that have just been read to their ends.
    pub finished: Vec<usize>,
    pub has_moved: bool,
    pub has_calls_left: bool,
}

impl Default for Status {
    fn default() -> Status {
        let finished = Vec::new();
        Status { unread_ns: NEVER, parked: None, finished, has_moved: false, has_calls_left: false }
    }
}

impl Status {
    pub fn join(mut self, other: Status) -> Status {
        self.unread_ns = self.unread_ns.min(other.unread_ns);
        self.parked = self.parked.into_iter().chain(other.parked).min();
        self.finished.extend(other.finished);
        self.has_moved |= other.has_moved;
        self.has_calls_left |= other.has_calls_left;
        self
    }
}

pub(crate) struct Progress {
    /// Every arrival before it has been noted, but for those of parked ranks.
    pub horizon_ns: u64,
    /// By member: it will make no more arrivals.
    pub is_finished: Vec<bool>,
    /// By group: how many of its members are finished.
    pub finished: Vec<usize>,
    /// A member that leaves its call without what it needs, since that is not in the run.
    pub forced: Option<usize>,
    /// How far the horizon is put beyond what has been read, if only necessary causes matter.
    slack_ns: u64,
}

impl Progress {
    pub fn new(job: &Job, slack_ns: u64) -> Progress {
        Progress {
            horizon_ns: 0,
            is_finished: vec![false; job.members.len()],
            finished: vec![0; job.groups.len()],
            forced: None,
            slack_ns,
        }
    }

    /// False once the replay is over.
    pub fn update(&mut self, job: &Job, all: Status) -> bool {
        for &member in &all.finished {
            self.is_finished[member] = true;
            let communicators = job.members[member].communicators.values();
            communicators.for_each(|local| self.finished[local.group] += 1);
        }
        let is_stalled = !all.has_moved && all.unread_ns == NEVER && self.horizon_ns == NEVER;
        self.forced = all.parked.filter(|_| is_stalled).map(|(_, member)| member);
        self.horizon_ns =
            all.unread_ns.saturating_add(self.slack_ns).min(all.unread_ns.max(NEVER - 1));
        all.has_calls_left || all.unread_ns != NEVER
    }
}
