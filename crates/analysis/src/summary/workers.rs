//! How each rank, process or thread spent its time.

use std::collections::BTreeMap;

use skewline_store::{FunctionId, Process, Thread};

use super::{Activity, Basis, java};
use crate::{Profile, ThreadTotals};

pub(super) type Row<'a> = (&'a Process, &'a Thread, ThreadTotals);

#[derive(Default)]
pub struct Worker {
    pub label: String,
    pub rank: Option<u32>,
    pub host: String,
    /// The life of its longest thread.
    pub wall_ns: u64,
    pub compute_ns: u64,
    pub kernel_ns: u64,
    pub mpi_ns: u64,
    pub synchronisation_ns: u64,
    /// Measuring, and CPU time without a stack.
    pub other_ns: u64,
    /// Of the threads that work. A helper thread that only waits is not counted.
    pub asleep_ns: u64,
    /// Time outside MPI, by function.
    pub(super) functions: BTreeMap<FunctionId, u64>,
}

impl Worker {
    pub(super) fn new(label: String, rows: &[&Row], basis: Basis) -> Worker {
        let process = rows[0].0;
        let mut worker =
            Worker { label, rank: process.rank, host: process.host.clone(), ..Worker::default() };
        for (&(activity, function), &measures) in
            rows.iter().flat_map(|(.., totals)| &totals.charged)
        {
            let add = |sum: &mut u64| *sum = sum.saturating_add(basis.ns(measures));
            add(match activity {
                Activity::Compute => &mut worker.compute_ns,
                Activity::Kernel => &mut worker.kernel_ns,
                Activity::Mpi => &mut worker.mpi_ns,
                Activity::Synchronisation => &mut worker.synchronisation_ns,
                Activity::Other => &mut worker.other_ns,
            });
            if matches!(activity, Activity::Compute | Activity::Kernel) && basis.ns(measures) > 0 {
                add(worker.functions.entry(function).or_default());
            }
        }
        worker.wall_ns = rows.iter().map(|(.., totals)| totals.wall_ns).max().unwrap_or(0);
        if basis == Basis::Cpu {
            worker.asleep_ns = working(rows, basis)
                .fold(0, |sum, (.., totals)| sum.saturating_add(totals.asleep_ns()));
        }
        worker
    }

    /// The function in which it computes the most.
    pub fn busiest(&self) -> Option<FunctionId> {
        self.functions.iter().max_by_key(|&(_, ns)| ns).map(|(&function, _)| function)
    }

    pub fn busy_ns(&self) -> u64 {
        self.compute_ns.saturating_add(self.kernel_ns)
    }
}

/// The threads with at least a twentieth of the busiest one's time, other than a JVM's own.
pub(super) fn working<'a, 'b>(
    rows: &'a [&'a Row<'b>],
    basis: Basis,
) -> impl Iterator<Item = &'a Row<'b>> {
    let time = move |row: &Row| {
        if java::duty(row.0, row.1).is_some() {
            return 0;
        }
        row.2.charged.values().fold(0u64, |sum, &measures| sum.saturating_add(basis.ns(measures)))
    };
    let most_ns = rows.iter().map(|row| time(row)).max().unwrap_or(0);
    rows.iter()
        .enumerate()
        .filter(
            move |&(index, row)| {
                if most_ns == 0 { index == 0 } else { time(row) >= most_ns.div_ceil(20) }
            },
        )
        .map(|(_, row)| *row)
}

pub(super) fn thread_label(thread: &Thread) -> String {
    if thread.name.is_empty() {
        format!("thread {}", thread.number)
    } else {
        format!("thread {} ({})", thread.number, thread.name)
    }
}

pub(super) fn workers(profile: &Profile, basis: Basis) -> Vec<Worker> {
    let rows: Vec<&Row> = profile.threads.iter().collect();
    let is_same = |first: &&Row, second: &&Row| {
        std::ptr::eq(first.0, second.0) || first.0.rank.is_some() && first.0.rank == second.0.rank
    };
    let groups: Vec<_> = rows.chunk_by(is_same).collect();
    match groups[..] {
        [only] if working(only, basis).count() > 1 => working(only, basis)
            .map(|row| Worker::new(thread_label(row.1), &[row], basis))
            .collect(),
        _ => {
            groups.into_iter().map(|group| Worker::new(group[0].0.label(), group, basis)).collect()
        }
    }
}
