//! The ranks of a run, and which of their communicators are the same one.
//!
//! The runtime sends no messages, so processes never agree on ids. But the members of a
//! communicator make it from the same parent, in the same order among those with these members.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use skewline_format::mpi::communicator_flags::{COPY, WINDOW};
use skewline_store::{Fate, Mpi, Paradigm, Process, Role, Run, Thread, expand};

use skewline_model::{Location, LocationId};

use crate::dependency::{Point, Site};

/// A rank, as reports name it.
pub type Rank = u32;

/// A rank of any of the run's jobs: the start of its job's range, plus its rank there.
pub(crate) type Peer = u32;
/// A process at the other end of a spawn or a connection, of which nothing more is known.
pub(crate) const FOREIGN: Peer = Peer::MAX;
/// No real job is larger; a file that says so is damaged.
const MAX_RANKS: u32 = 1 << 24;

/// A process whose MPI calls were recorded.
pub(crate) struct Member<'a> {
    pub process: &'a Process,
    pub peer: Peer,
    pub rank: Rank,
    /// Those that were launched with it.
    pub world: Range<Peer>,
    pub end_ns: u64,
    /// Its threads among the job's.
    pub threads: Range<usize>,
    pub communicators: FxHashMap<u32, Local>,
}

/// A communicator as one of its members sees it.
#[derive(Clone)]
pub(crate) struct Local {
    /// Its index among the job's groups.
    pub group: usize,
    /// What a rank in a call means.
    pub peers: Arc<[Peer]>,
    pub neighbours: Arc<[Peer]>,
}

pub(crate) struct Group {
    /// Of both sides, for an intercommunicator.
    pub sides: [Arc<[Peer]>; 2],
    /// How many members have defined it.
    pub recorded: usize,
    pub is_window: bool,
}

pub(crate) struct Job<'a> {
    pub run: &'a Run,
    pub members: Vec<Member<'a>>,
    /// Those that have events, each with the index of its member.
    pub threads: Vec<(usize, &'a Thread)>,
    /// Those of `threads`.
    pub locations: Vec<LocationId>,
    pub groups: Vec<Group>,
    pub has_windows: bool,
    /// As in the scope.
    pub is_ending: bool,
    /// How far times on different hosts may be off.
    pub tolerance_ns: u64,
    /// The start of each job's range, and last the end of all.
    starts: Vec<Peer>,
    by_peer: FxHashMap<Peer, usize>,
    by_process: Vec<usize>,
    /// Each member's peer is its index, as when every rank was recorded.
    is_complete: bool,
}

/// A run may hold several jobs, each with its own rank 0.
fn jobs(run: &Run) -> Vec<Vec<(&Process, &Mpi)>> {
    let mut jobs = BTreeMap::<_, Vec<_>>::new();
    for process in &run.processes {
        if let Some(mpi) = process.mpi.as_ref().filter(|mpi| mpi.ranks <= MAX_RANKS) {
            jobs.entry(mpi.job).or_default().push((process, mpi));
        }
    }
    jobs.into_values().collect()
}

impl Member<'_> {
    /// Its job's first peer.
    pub fn job(&self) -> Peer {
        self.peer - self.rank
    }
}

impl<'a> Job<'a> {
    pub fn new(run: &'a Run) -> Option<Job<'a>> {
        let mut job = Job {
            run,
            members: Vec::new(),
            threads: Vec::new(),
            locations: Vec::new(),
            groups: Vec::new(),
            has_windows: false,
            is_ending: false,
            tolerance_ns: run.clock_error_ns.map_or(0, |error_ns| error_ns.saturating_mul(2)),
            starts: vec![0],
            by_peer: FxHashMap::default(),
            by_process: vec![0; run.processes.len()],
            is_complete: false,
        };
        let mut start: Peer = 0;
        for mut ranks in jobs(run) {
            ranks.sort_by_key(|(_, mpi)| mpi.rank);
            let mut identities =
                Identities { start, ranks: ranks[0].1.ranks, ..Identities::default() };
            let Some(end) = start.checked_add(identities.ranks + 1).map(|end| end - 1) else {
                break;
            };
            // A kill that nobody saw leaves no time, and a sleeping rank's last record is long before
            // it. The ranks of a job are killed together, so the last sign of any stands in.
            let last_sign_ns = |process: &Process| process.clock.time_ns(process.end_ticks);
            let killed =
                ranks.iter().filter(|(process, _)| matches!(process.fate, Fate::Killed(_)));
            let kill_ns = killed.map(|(process, _)| last_sign_ns(process)).max();
            for (process, mpi) in ranks {
                let (index, first_thread) = (job.members.len(), job.threads.len());
                job.threads.extend(
                    process
                        .threads
                        .iter()
                        .filter(|thread| !(thread.events.is_empty() && thread.tail.is_empty()))
                        .map(|thread| (index, thread)),
                );
                job.by_peer.insert(start + mpi.rank, index);
                job.by_process[process.index] = index;
                job.members.push(Member {
                    process,
                    peer: start + mpi.rank,
                    rank: mpi.rank,
                    world: start + mpi.world.start..start + mpi.world.end,
                    end_ns: kill_ns
                        .filter(|_| process.fate == Fate::Killed(None))
                        .unwrap_or(last_sign_ns(process)),
                    threads: first_thread..job.threads.len(),
                    communicators: identities.identify(mpi, &mut job.groups),
                });
            }
            job.starts.push(end);
            start = end;
        }
        job.locations = (0..job.threads.len()).map(|thread| job.location(thread).id()).collect();
        job.is_complete = job.members.iter().zip(0..).all(|(member, index)| member.peer == index);
        job.has_windows = job.groups.iter().any(|group| group.is_window);
        (!job.members.is_empty()).then_some(job)
    }

    /// `None` if the peer's calls were not recorded.
    #[inline]
    pub fn member_of(&self, peer: Peer) -> Option<usize> {
        match self.is_complete {
            true => Some(peer as usize).filter(|&member| member < self.members.len()),
            false => self.by_peer.get(&peer).copied(),
        }
    }

    /// The location must be a member's.
    #[inline]
    pub fn member_with(&self, location: LocationId) -> usize {
        self.by_process[location.process_index()]
    }

    fn start_of(&self, peer: Peer) -> Peer {
        self.starts[self.starts.partition_point(|&start| start <= peer) - 1]
    }

    pub fn rank_of(&self, peer: Peer) -> Option<Rank> {
        (peer != FOREIGN).then(|| peer - self.start_of(peer))
    }

    /// The peer that has `rank` in the same world as `member`.
    pub fn fellow(&self, member: &Member, rank: i64) -> Peer {
        let peer = usize::try_from(rank).ok().and_then(|rank| member.world.clone().nth(rank));
        peer.unwrap_or(FOREIGN)
    }

    pub fn role_of(&self, process: &Process, region: u32) -> Role {
        self.run.functions[process.function_of(region)].role
    }

    /// The process's calls that have this role.
    pub fn calls_in(&self, process: &Process, role: Role) -> impl Iterator<Item = u32> {
        let is_so = move |&region: &u32| {
            self.run.functions[process.function_of(region)].is(Paradigm::Mpi, role)
        };
        process.call_regions().filter(is_so)
    }

    pub fn peer_of(&self, thread: usize) -> Peer {
        self.members[self.threads[thread].0].peer
    }

    pub fn process_of(&self, thread: usize) -> &'a Process {
        self.members[self.threads[thread].0].process
    }

    pub fn end_ns(&self, thread: usize) -> u64 {
        let (member, thread) = (&self.members[self.threads[thread].0], self.threads[thread].1);
        thread.end_ticks.map_or(member.end_ns, |ticks| member.process.clock.time_ns(ticks))
    }

    pub fn location(&self, thread: usize) -> Location<'a> {
        Location { process: self.process_of(thread), thread: self.threads[thread].1 }
    }

    #[inline]
    pub fn point(&self, thread: usize, region: u32) -> Point {
        Point { location: self.locations[thread], site: Site::of_region(region) }
    }

    /// Ranks of the run's jobs that left no MPI calls.
    pub fn unrecorded(&self) -> u64 {
        u64::from(*self.starts.last().unwrap_or(&0)) - self.members.len() as u64
    }
}

/// An id, and the members.
type List = (usize, Arc<[Peer]>);
/// Parent, tag, flags and the ids of the two lists of members.
type Recipe = (Option<usize>, i64, u32, [usize; 2]);

/// What is known of one job's communicators.
#[derive(Default)]
struct Identities {
    start: Peer,
    ranks: u32,
    lists: FxHashMap<Vec<[u32; 3]>, List>,
    /// By recipe, and by how many a process had made to it before.
    groups: FxHashMap<(Recipe, usize), usize>,
}

impl Identities {
    /// All members of a communicator share one list, since they wrote the same runs.
    fn list(&mut self, runs: &[[u32; 3]]) -> List {
        let id = self.lists.len();
        let peer = |rank| if rank < self.ranks { self.start + rank } else { FOREIGN };
        self.lists
            .entry(runs.to_vec())
            .or_insert_with(|| (id, expand(runs).map(peer).collect()))
            .clone()
    }

    fn identify(&mut self, mpi: &Mpi, groups: &mut Vec<Group>) -> FxHashMap<u32, Local> {
        let (mut locals, mut made) =
            (FxHashMap::<u32, Local>::default(), FxHashMap::<Recipe, usize>::default());
        for (&id, communicator) in &mpi.communicators {
            let parent = locals.get(&communicator.parent);
            let [own, remote, neighbours] = &communicator.lists;
            let mut sides = [self.list(own), self.list(remote)];
            let peers = sides[usize::from(!remote.is_empty())].1.clone();
            sides.sort_by_key(|(id, peers)| (peers.is_empty(), *id));
            let recipe = (
                parent.map(|parent| parent.group),
                communicator.tag,
                communicator.flags,
                [sides[0].0, sides[1].0],
            );
            let turn = *made.entry(recipe).and_modify(|turn| *turn += 1).or_default();
            let copied = parent.filter(|_| communicator.flags & COPY != 0);
            let group = *self.groups.entry((recipe, turn)).or_insert_with(|| {
                let sides = copied.map_or(sides.map(|(_, peers)| peers), |parent| {
                    groups[parent.group].sides.clone()
                });
                groups.push(Group {
                    sides,
                    recorded: 0,
                    is_window: communicator.flags & WINDOW != 0,
                });
                groups.len() - 1
            });
            groups[group].recorded += 1;
            let local = copied.cloned().unwrap_or_else(|| {
                let neighbours = expand(neighbours)
                    .filter_map(|rank| peers.get(rank as usize).copied())
                    .collect();
                Local { group, peers, neighbours }
            });
            locals.insert(id, Local { group, ..local });
        }
        locals
    }
}
