//! A program whose ranks stand in a ring. In each step they work for 5 to 10 µs and exchange messages,
//! and now and then they meet in a barrier.

use std::io;
use std::path::Path;

use skewline_format::mpi::request_action::AWAIT;
use skewline_format::record::Record;

use crate::cluster::{receive, send};
use crate::{Cluster, MS, Skew};

#[derive(Clone, Copy, PartialEq)]
pub enum Exchange {
    /// `MPI_Send` of 64 bytes to the next rank, and `MPI_Recv` from the one before.
    Blocking,
    /// `MPI_Irecv` and `MPI_Isend` of 8 KiB with both neighbours, and `MPI_Waitall`.
    Halo,
}

/// A rank spends this long in a region called `planted`.
#[derive(Clone, Copy)]
pub struct Delay {
    pub rank: usize,
    pub step: u64,
    pub ns: u64,
    /// If not, it comes before the step's messages.
    pub is_before_barrier: bool,
}

#[derive(Clone)]
pub struct Ring {
    pub ranks: usize,
    /// All but the first have clocks that are up to 50 ms and 20 millionths off.
    pub hosts: usize,
    pub steps: u64,
    pub exchange: Exchange,
    /// The last of every so many steps ends in a barrier.
    pub barrier_period: u64,
    pub delays: Vec<Delay>,
    pub is_killed: bool,
}

impl Ring {
    pub fn new(ranks: usize, steps: u64) -> Ring {
        let (exchange, delays) = (Exchange::Blocking, Vec::new());
        Ring { ranks, hosts: 1, steps, exchange, barrier_period: 100, delays, is_killed: false }
    }

    pub fn messages(&self) -> u64 {
        self.ranks as u64 * self.steps * if self.exchange == Exchange::Halo { 2 } else { 1 }
    }

    /// Into a directory that exists. It holds at most a chunk of each rank in memory.
    pub fn write(&self, directory: &Path) -> io::Result<()> {
        let skew = |host: usize| {
            let [offset, drift] = [37, 59].map(|factor| ((host * factor + 50) % 101) as i64 - 50);
            Skew::new(offset * MS as i64, drift as f64 * 0.4e-6)
        };
        let mut cluster =
            Cluster::with_ranks(self.ranks, &Vec::from_iter((0..self.hosts).map(skew)));
        let mut times_ns = vec![MS; self.ranks];
        for step in 0..self.steps {
            times_ns.iter_mut().for_each(|time_ns| *time_ns += 5000 + cluster.random(5000));
            self.plant(&mut cluster, &mut times_ns, (step, false));
            times_ns = self.exchange(&mut cluster, &times_ns);
            self.plant(&mut cluster, &mut times_ns, (step, true));
            if (step + 1).is_multiple_of(self.barrier_period) {
                times_ns = cluster.barrier(&times_ns);
            }
            cluster.ranks.iter_mut().try_for_each(|rank| rank.spill(directory))?;
        }
        for (rank, time_ns) in cluster.ranks.iter_mut().zip(times_ns).filter(|_| !self.is_killed) {
            rank.call("MPI_Finalize", [time_ns, time_ns + 1000], &[]);
        }
        cluster.write(directory, self.is_killed)
    }

    fn plant(&self, cluster: &mut Cluster, times_ns: &mut [u64], now: (u64, bool)) {
        let due = self.delays.iter().filter(|delay| (delay.step, delay.is_before_barrier) == now);
        for &Delay { rank, ns, .. } in due {
            cluster.ranks[rank].call("planted", [times_ns[rank], times_ns[rank] + ns], &[]);
            times_ns[rank] += ns;
        }
    }

    /// Returns when each rank is done.
    fn exchange(&self, cluster: &mut Cluster, starts_ns: &[u64]) -> Vec<u64> {
        const CALL_NS: u64 = 200;
        let exchange = |(index, &start_ns): (usize, &u64)| {
            let (left, right) = ((index + self.ranks - 1) % self.ranks, (index + 1) % self.ranks);
            let (latency_ns, rank) = (cluster.latency_ns(), &mut cluster.ranks[index]);
            let slot =
                |count: u64| [start_ns + count * CALL_NS, start_ns + (count + 1) * CALL_NS - 20];
            if self.exchange == Exchange::Blocking {
                let end_ns = start_ns.max(starts_ns[left]) + latency_ns;
                rank.call("MPI_Send", slot(0), &[send(right, 64, 0)]);
                rank.call("MPI_Recv", [slot(1)[0], end_ns], &[receive(left, 0)]);
                return end_ns;
            }
            // Such are the handles of Open MPI.
            let requests = [0, 1, 2, 3].map(|index| 0x5600_0000_1000 + 0x400 * index);
            let end_ns = start_ns.max(starts_ns[left]).max(starts_ns[right]) + latency_ns;
            rank.call("MPI_Irecv", slot(0), &[receive(left, requests[0])]);
            rank.call("MPI_Irecv", slot(1), &[receive(right, requests[1])]);
            rank.call("MPI_Isend", slot(2), &[send(right, 8192, requests[2])]);
            rank.call("MPI_Isend", slot(3), &[send(left, 8192, requests[3])]);
            let awaited = requests.map(|request| Record::Request { request, action: AWAIT });
            rank.call("MPI_Waitall", [slot(4)[0], end_ns], &awaited);
            end_ns
        };
        starts_ns.iter().enumerate().map(exchange).collect()
    }
}
