//! An MPI job on hosts whose clocks disagree.

use std::io;
use std::path::Path;

use skewline_format::files::MANIFEST;
use skewline_format::mpi::pattern;
use skewline_format::record::Record;

use crate::rank::WORLD;
use crate::{Rank, Skew};

pub const MS: u64 = 1_000_000;

const BARRIER: Record = Record::Collective {
    communicator: WORLD,
    pattern: pattern::BARRIER,
    root: -1,
    bytes: 0,
    request: 0,
    flags: 0,
};

pub struct Cluster {
    pub ranks: Vec<Rank>,
    /// Those of [`Cluster::message`]: the sender and its true time, then the receiver and its own.
    pub messages: Vec<[(usize, u64); 2]>,
    seed: u64,
}

pub fn send(to: usize, bytes: u64, request: u64) -> Record<'static> {
    Record::Send { communicator: WORLD, peer: to as u32, tag: 0, bytes, request, flags: 0 }
}

pub fn receive(from: usize, request: u64) -> Record<'static> {
    Record::Receive { communicator: WORLD, peer: from as i64, tag: 0, request, flags: 0 }
}

impl Cluster {
    /// One rank on each host. Calls may follow from 2 ms on.
    pub fn new(skews: &[Skew]) -> Cluster {
        Cluster::with_ranks(skews.len(), skews)
    }

    /// The hosts have about as many ranks each.
    pub fn with_ranks(ranks: usize, skews: &[Skew]) -> Cluster {
        let digits = (skews.len() - 1).to_string().len();
        let rank = |index: usize| {
            let host = index * skews.len() / ranks;
            let mut rank = Rank::new(index as u32, format!("node{host:0digits$}"), skews[host]);
            rank.call("MPI_Init", [0, MS], &[]);
            rank
        };
        Cluster { ranks: (0..ranks).map(rank).collect(), messages: Vec::new(), seed: 1 }
    }

    pub(crate) fn random(&mut self, below: u64) -> u64 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.seed >> 33) % below
    }

    /// From 2 to 6 µs.
    pub(crate) fn latency_ns(&mut self) -> u64 {
        2000 + self.random(4000)
    }

    /// The receiver is there from `posted_ns` on.
    pub fn message(&mut self, (from, sent_ns): (usize, u64), (to, posted_ns): (usize, u64)) {
        let arrival_ns = sent_ns.max(posted_ns) + self.latency_ns();
        self.ranks[from].call("MPI_Send", [sent_ns, sent_ns + 300], &[send(to, 8, 0)]);
        self.ranks[to].call("MPI_Recv", [posted_ns, arrival_ns], &[receive(from, 0)]);
        self.messages.push([(from, sent_ns), (to, arrival_ns)]);
    }

    /// All leave as the last arrives. Returns when that is.
    pub fn exact_barrier(&mut self, arrivals_ns: &[u64]) -> u64 {
        let latest_ns = arrivals_ns.iter().copied().max().unwrap_or(0);
        for (rank, &enter_ns) in self.ranks.iter_mut().zip(arrivals_ns) {
            rank.call("MPI_Barrier", [enter_ns, latest_ns], &[BARRIER]);
        }
        latest_ns
    }

    /// Returns when each rank leaves.
    pub fn barrier(&mut self, arrivals_ns: &[u64]) -> Vec<u64> {
        let latest_ns = arrivals_ns.iter().max().unwrap_or(&0);
        let meet = |(rank, &enter_ns): (usize, &u64)| {
            let exit_ns = latest_ns + self.latency_ns();
            self.ranks[rank].call("MPI_Barrier", [enter_ns, exit_ns], &[BARRIER]);
            exit_ns
        };
        arrivals_ns.iter().enumerate().map(meet).collect()
    }

    /// Writes the run into a directory that exists. A killed job has only its first sync points.
    pub fn write(&self, directory: &Path, is_killed: bool) -> io::Result<()> {
        std::fs::write(directory.join(MANIFEST), "skewline-run 1\ncommand solver\nsource mpi\n")?;
        let ranks = self.ranks.len() as u32;
        self.ranks.iter().try_for_each(|rank| rank.write(directory, ranks, is_killed))
    }
}
