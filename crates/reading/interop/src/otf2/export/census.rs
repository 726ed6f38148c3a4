//! What writing one rank needs to know of the others. This is a pass over all MPI calls.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use skewline_causality::mpi::transcript::{Peer, Request, Route, Transcript};

use crate::source::Source;

/// The rank of each member on its side.
type Ranks = Arc<FxHashMap<Peer, u32>>;

pub(super) struct Group {
    pub sides: [Arc<[Peer]>; 2],
    /// Its number among the windows, if it is one.
    pub window: Option<u32>,
    ranks: [Ranks; 2],
}

#[derive(Default)]
struct Traffic {
    /// How many sends and receives began before the selected time.
    early: [u64; 2],
    sends: u64,
    /// The number of each send that differs in size from the one before, and its bytes.
    sizes: Vec<(u64, u64)>,
}

pub(super) struct Census<'a> {
    pub transcript: &'a Transcript<'a>,
    pub groups: Vec<Group>,
    routes: FxHashMap<Route, Traffic>,
    /// By group and series: the last turn that any member began before the selected time.
    early_turns: FxHashMap<(usize, u64), u64>,
}

impl<'a> Census<'a> {
    pub fn new(source: Source<'a>, transcript: &'a Transcript<'a>) -> Census<'a> {
        let (mut windows, mut shared) =
            (0.., FxHashMap::<Vec<Peer>, (Arc<[Peer]>, Ranks)>::default());
        let groups = transcript.groups().map(|group| {
            let [(first, first_ranks), (second, second_ranks)] = group.sides.map(|side| {
                let new = |side: &Vec<Peer>| {
                    (side[..].into(), Arc::new(side.iter().copied().zip(0..).collect()))
                };
                shared.entry(side).or_insert_with_key(new).clone()
            });
            let window = if group.is_window { windows.next() } else { None };
            Group { sides: [first, second], window, ranks: [first_ranks, second_ranks] }
        });
        let (routes, early_turns) = Default::default();
        let mut census = Census { transcript, groups: groups.collect(), routes, early_turns };
        let (window_ns, peers) = (source.window_ns(), transcript.processes().len() as u32);
        for peer in 0..peers {
            for call in transcript.calls(peer).take_while(|call| call.enter_ns < window_ns.end) {
                let is_early = call.enter_ns < window_ns.start;
                call.begins.into_iter().for_each(|(_, request)| census.add(request, is_early));
            }
            source.progress.reach(peer.into(), &(0..peers.into()));
        }
        source.progress.finish_part();
        census
    }

    fn add(&mut self, request: Request, is_early: bool) {
        match request {
            Request::Send { route, bytes } => {
                let traffic = self.routes.entry(route).or_default();
                if !is_early && traffic.sizes.last().is_none_or(|&(_, last)| last != bytes) {
                    traffic.sizes.push((traffic.sends, bytes));
                }
                traffic.sends += 1;
                traffic.early[0] += u64::from(is_early);
            }
            Request::Receive { route } if is_early => {
                self.routes.entry(route).or_default().early[1] += 1
            }
            Request::Collective { group, series, turn, .. } if is_early => {
                let last = self.early_turns.entry((group, series)).or_default();
                *last = turn.max(*last);
            }
            _ => {}
        }
    }

    /// Readers match by order, so if one end of a message is missing, the other must be too.
    pub fn is_early_message(&self, route: Route, number: u64) -> bool {
        self.routes
            .get(&route)
            .is_some_and(|traffic| traffic.early.iter().any(|&early| number < early))
    }

    pub fn is_early_turn(&self, group: usize, series: u64, turn: u64) -> bool {
        self.early_turns.get(&(group, series)).is_some_and(|&last| turn <= last)
    }

    /// A run has the size of a message only at its send. 0 if that is missing.
    pub fn bytes_of(&self, route: Route, number: u64) -> u64 {
        let known = self.routes.get(&route).filter(|traffic| number < traffic.sends);
        let sizes = known.map_or(&[][..], |traffic| &traffic.sizes);
        sizes[..sizes.partition_point(|&(first, _)| first <= number)]
            .last()
            .map_or(0, |&(_, bytes)| bytes)
    }

    /// `None` for a process of another job.
    pub fn rank_in(&self, group: usize, peer: Peer) -> Option<u32> {
        self.groups[group].ranks.iter().find_map(|ranks| ranks.get(&peer)).copied()
    }
}
