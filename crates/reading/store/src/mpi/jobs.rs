//! Sorting a run's ranks into worlds, and worlds into jobs.
//!
//! Each world has its own rank 0. Where worlds are joined by bridges, their ranks and the members of
//! their communicators are numbered afresh, so that the analyses see one job.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use skewline_format::mpi::communicator_flags::{BRIDGE, COPY, SPAWNED};

use super::Mpi;
use super::bridges::{self, Bridges, Member, Sides, World};
use crate::{Gaps, Process};

/// The worlds, in the order of their starts.
fn worlds(processes: &[Process]) -> Vec<World> {
    let ranked = processes.iter().enumerate();
    let mut all = Vec::from_iter(ranked.filter_map(|(at, it)| Some((at, it, it.mpi.as_ref()?))));
    all.sort_by_key(|(_, process, _)| process.clock.time_ns(process.start_ticks));
    let mut siblings = FxHashMap::<_, u32>::default();
    for (_, process, mpi) in &all {
        *siblings.entry((&process.host, process.parent_pid, mpi.ranks)).or_default() += 1;
    }
    let (mut seen, mut places) = (FxHashMap::<_, usize>::default(), FxHashMap::default());
    let mut worlds = Vec::<World>::new();
    for (index, process, mpi) in all {
        // Without a name, a parent that has a whole world tells it; failing that, the order does.
        let family = (&process.host, process.parent_pid, mpi.ranks);
        let launch =
            (&mpi.name, mpi.ranks, Some(family).filter(|_| siblings[&family] == mpi.ranks));
        let turn = *seen.entry((launch, mpi.rank)).and_modify(|turn| *turn += 1).or_default();
        let place = *places.entry((launch, turn)).or_insert_with(|| {
            worlds.push(World { ranks: mpi.ranks, processes: Vec::new() });
            worlds.len() - 1
        });
        worlds[place].processes.push(index);
    }
    worlds
}

/// Gives each process with MPI calls its job, and its rank in that.
pub(crate) fn number_ranks(processes: &mut [Process], gaps: &mut Gaps) {
    let worlds = worlds(processes);
    let Bridges { mut sides, jobs, loose_ends } = bridges::pair(processes, &worlds);
    if loose_ends > 0 {
        let message = "spawns or connections lead to a job that was not recorded, or could not be \
            told from another at the same time; waits for its ranks are not known";
        gaps.add("unmeasured-mpi", loose_ends, message);
    }
    let mut sizes = vec![0u32; worlds.len()];
    let take = |(world, &job): (&World, &usize)| {
        let first = sizes[job];
        sizes[job] = first.saturating_add(world.ranks);
        first
    };
    let firsts = Vec::from_iter(worlds.iter().zip(&jobs).map(take));
    let rank_of = |member: &Member| member.map(|(world, rank)| firsts[world].saturating_add(rank));
    // A shell that starts a rank, or turns into one, has been told the rank in its own world.
    let mut starters = FxHashMap::default();
    for (place, world) in worlds.iter().enumerate() {
        for &index in &world.processes {
            let process = &mut processes[index];
            let Some(mpi) = &mut process.mpi else { continue };
            let (first, own) = (firsts[place], mpi.rank);
            (mpi.job, mpi.ranks) = (jobs[place], sizes[jobs[place]]);
            (mpi.rank, mpi.world) =
                (first.saturating_add(own), first..first.saturating_add(world.ranks));
            process.rank = Some(mpi.rank);
            if let Some(sides) = sides.remove(&index) {
                renumber(mpi, sides, rank_of);
            }
            for pid in [process.pid, process.parent_pid].into_iter().filter(|_| first > 0) {
                starters.insert((process.host.clone(), pid, Some(own)), mpi.rank);
            }
        }
    }
    for process in processes.iter_mut().filter(|it| it.mpi.is_none() && it.rank.is_some()) {
        // A rank's children follow it too.
        let rank = [process.pid, process.parent_pid]
            .into_iter()
            .find_map(|pid| starters.get(&(process.host.clone(), pid, process.rank)));
        process.rank = rank.copied().or(process.rank);
    }
}

/// Afterwards both sides of a bridge describe it alike, as those of any intercommunicator do.
fn renumber(mpi: &mut Mpi, all: BTreeMap<u32, Sides>, rank_of: impl Fn(&Member) -> Option<u32>) {
    for (communicator, sides) in mpi.communicators.values_mut().zip(all.into_values()) {
        if communicator.flags & SPAWNED != 0 {
            mpi.spawner = sides[1].first().and_then(&rank_of);
        }
        if communicator.flags & BRIDGE != 0 {
            (communicator.parent, communicator.tag, communicator.flags) = (0, 0, 0);
        }
        if communicator.flags & COPY != 0 {
            continue;
        }
        for (list, side) in communicator.lists.iter_mut().zip(sides) {
            let ranks = Vec::from_iter(side.iter().map(|it| rank_of(it).unwrap_or(u32::MAX)));
            let runs = ranks.chunk_by(|first, second| first.checked_add(1) == Some(*second));
            *list = runs.map(|run| [run[0], 1, run.len() as u32]).collect();
        }
    }
}
