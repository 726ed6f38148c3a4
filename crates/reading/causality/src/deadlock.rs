//! The locations that were left waiting, and whether any of them wait for one another.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_model::{LocationId, Path};

/// A call that has lasted less may simply be under way.
pub(crate) const SETTLED_NS: u64 = 20_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Awaited {
    Thread(LocationId),
    /// Any of a process's threads. Its index and its rank, as far as they are known.
    Process(Option<u32>, Option<u32>),
}

/// A thread that was waiting when its process was stopped, or is waiting now.
#[derive(Serialize, Deserialize)]
pub struct Blocked {
    pub location: LocationId,
    pub path: Path,
    pub line: Option<skewline_model::Line>,
    pub blocked_ns: u64,
    /// It needs one out of each list. There is none if nothing is known.
    pub needs: Vec<Vec<Awaited>>,
    /// It has waited too long, or too surely, to be merely under way.
    pub(crate) is_settled: bool,
    /// Whether it waits for other processes, in a job that will not go on.
    pub is_stalled: bool,
}

impl Blocked {
    pub fn awaited(&self) -> impl Iterator<Item = Awaited> {
        self.needs.iter().flatten().copied()
    }

    pub fn threads(&self) -> impl Iterator<Item = LocationId> {
        self.awaited()
            .filter_map(|it| if let Awaited::Thread(thread) = it { Some(thread) } else { None })
    }

    pub fn ranks(&self) -> impl Iterator<Item = u32> {
        self.awaited().filter_map(|it| if let Awaited::Process(_, rank) = it { rank } else { None })
    }
}

/// Indices of `blocked`, of which each waits for the next and the last for the first; empty if no
/// such cycle is sure to last. `blocked` is sorted. A process can act while one of its `actors` can.
pub(crate) fn cycle(blocked: &[Blocked], actors: &[LocationId]) -> Vec<usize> {
    let index_of =
        |thread: LocationId| blocked.binary_search_by_key(&thread, |it| it.location).ok();
    let mut processes = FxHashMap::<usize, Vec<Option<usize>>>::default();
    actors
        .iter()
        .for_each(|&it| processes.entry(it.process_index()).or_default().push(index_of(it)));
    let mut is_stuck = Vec::from_iter(blocked.iter().map(|call| call.is_settled));
    // The blocked thread that stands for what is awaited, if nobody else could act.
    let stuck_thread = |awaited: &Awaited, is_stuck: &[bool]| match *awaited {
        Awaited::Thread(thread) => index_of(thread).filter(|&index| is_stuck[index]),
        Awaited::Process(process, _) => {
            let actors = processes.get(&(process? as usize))?;
            actors[0]
                .filter(|_| actors.iter().all(|actor| actor.is_some_and(|index| is_stuck[index])))
        }
    };
    let hopeless_need = |index: usize, is_stuck: &[bool]| {
        let is_hopeless =
            |need: &&Vec<Awaited>| need.iter().all(|it| stuck_thread(it, is_stuck).is_some());
        blocked[index].needs.iter().filter(is_hopeless).find_map(|need| need.first())
    };
    // Take away everyone whom those who can act may yet release. Chains run both ways.
    let (mut has_changed, count) = (true, blocked.len());
    while std::mem::take(&mut has_changed) {
        for index in (0..count).chain((0..count).rev()) {
            if is_stuck[index] && hopeless_need(index, &is_stuck).is_none() {
                (is_stuck[index], has_changed) = (false, true);
            }
        }
    }
    // In a process that is awaited, a thread that is kept from acting by a lock says the most.
    let locked_out = |process: usize| {
        let first = blocked.partition_point(|it| it.location.process_index() < process);
        let own =
            (first..count).take_while(|&index| blocked[index].location.process_index() == process);
        own.filter(|&index| is_stuck[index])
            .find(|&index| blocked[index].threads().next().is_some())
    };
    let (mut walk, mut places) = (Vec::new(), FxHashMap::default());
    let mut next = is_stuck.iter().position(|&is_so| is_so);
    while let Some(index) = next {
        if let Some(start) = places.insert(index, walk.len()) {
            let mut cycle = walk.split_off(start);
            let first = (0..cycle.len()).min_by_key(|&place| cycle[place]).unwrap_or(0);
            cycle.rotate_left(first);
            return cycle;
        }
        walk.push(index);
        next = hopeless_need(index, &is_stuck).and_then(|awaited| match *awaited {
            Awaited::Process(Some(process), _)
                if let Some(index) = locked_out(process as usize) =>
            {
                Some(index)
            }
            _ => stuck_thread(awaited, &is_stuck),
        });
    }
    Vec::new()
}
