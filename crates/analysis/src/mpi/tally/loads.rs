//! Each rank's time in and out of MPI, and the efficiencies that follow from it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::mpi::job::Job;
use crate::mpi::read::{Polled, Visit};
use crate::mpi::{Efficiency, Load};
use crate::selection::overlap;

/// The part of `value`, which is spread over the polls' span, that lies in the window.
pub(super) fn prorated(value: u64, polled: &Polled, window_ns: &Range<u64>) -> u64 {
    let span = polled.start_ns..polled.end_ns.max(polled.start_ns + 1);
    (u128::from(value) * u128::from(overlap(window_ns, span.clone()))
        / u128::from(span.end - span.start)) as u64
}

/// A rank is in MPI while any of its threads is.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Clocking {
    /// The end of `MPI_Init`, and the start of `MPI_Finalize`.
    start_ns: Option<u64>,
    end_ns: Option<u64>,
    open_calls: u32,
    entered_ns: u64,
    mpi_ns: u64,
    wait_ns: u64,
}

impl Clocking {
    fn is_running(&self) -> bool {
        self.start_ns.is_some() && self.end_ns.is_none()
    }

    pub fn enter(&mut self, visit: &Visit, is_finalize: bool, window_ns: &Range<u64>) {
        if self.open_calls == 0 {
            self.entered_ns = visit.enter_ns;
            let polled_ns =
                visit.polls.iter().map(|polled| prorated(polled.busy_ns, polled, window_ns));
            self.mpi_ns = polled_ns.fold(self.mpi_ns, u64::saturating_add);
        }
        self.open_calls += 1;
        if is_finalize {
            self.end_ns = Some(visit.enter_ns);
        }
    }

    pub fn exit(&mut self, visit: &Visit, wait_ns: u64, window_ns: &Range<u64>) {
        self.open_calls -= 1;
        if self.is_running() {
            self.wait_ns = self.wait_ns.saturating_add(wait_ns);
            if self.open_calls == 0 {
                self.mpi_ns =
                    self.mpi_ns.saturating_add(overlap(window_ns, self.entered_ns..visit.exit_ns));
            }
        }
        self.start_ns.get_or_insert(visit.exit_ns);
    }
}

/// Launches that follow one another in a run have no common runtime, and so no efficiency.
pub(super) fn loads(
    job: &Job,
    clockings: &[Clocking],
    window_ns: &Range<u64>,
    is_selected: &[bool],
) -> (Vec<Load>, Option<Efficiency>) {
    let mut rows = Vec::new();
    for (member, clocking) in job.members.iter().zip(clockings) {
        let Some(start_ns) =
            clocking.start_ns.filter(|_| is_selected[member.threads.clone()].contains(&true))
        else {
            continue;
        };
        let end_ns = clocking.end_ns.unwrap_or(member.end_ns);
        rows.push((member, clocking, start_ns.max(window_ns.start)..end_ns.min(window_ns.end)));
    }
    let is_one_world = rows
        .windows(2)
        .all(|pair| pair[0].0.peer - pair[0].0.rank == pair[1].0.peer - pair[1].0.rank);
    let start_ns = rows.iter().map(|(.., span)| span.start).min().unwrap_or(0);
    let end_ns = rows.iter().map(|(.., span)| span.end).max().unwrap_or(0);
    let load = |(member, clocking, span): (&crate::mpi::job::Member, &Clocking, Range<u64>)| {
        let mpi_ns = clocking.mpi_ns.min(span.end.saturating_sub(span.start));
        // A rank that is done first waits in `MPI_Finalize`.
        let early_ns = if is_one_world && clocking.end_ns.is_some() {
            end_ns.saturating_sub(span.end.max(span.start))
        } else {
            0
        };
        Load {
            rank: member.rank,
            host: member.process.host.clone(),
            useful_ns: span.end.saturating_sub(span.start) - mpi_ns,
            wait_ns: clocking.wait_ns.min(mpi_ns) + early_ns,
            transfer_ns: mpi_ns.saturating_sub(clocking.wait_ns),
        }
    };
    let loads: Vec<Load> = rows.into_iter().map(load).collect();
    let (runtime_ns, longest) = (
        end_ns.saturating_sub(start_ns),
        loads.iter().map(|load| load.useful_ns).max().unwrap_or(0) as f64,
    );
    let mean = loads.iter().map(|load| load.useful_ns as f64).sum::<f64>() / loads.len() as f64;
    let efficiency = Efficiency {
        load_balance: mean / longest,
        communication: longest / runtime_ns as f64,
        parallel: mean / runtime_ns as f64,
        runtime_ns,
    };
    (loads, Some(efficiency).filter(|_| is_one_world && longest > 0.0))
}
