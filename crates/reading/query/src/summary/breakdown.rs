//! How each rank, process or thread spent its time.

use std::collections::BTreeMap;

use skewline_model::{Activity, LocationId, ThreadTotals};
use skewline_store::{FunctionId, Process, Thread};

use super::finding::Basis;
use super::java;
use crate::profile::Profile;

pub(crate) type Row<'a> = (&'a Process, &'a Thread, ThreadTotals);

#[derive(Default)]
pub struct Breakdown {
    pub label: String,
    /// `None` if it is one thread of a process.
    pub program: Option<String>,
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
    /// Of the threads that work. A helper thread that only waits is not counted, nor is a parent while
    /// its children run.
    pub asleep_ns: u64,
    /// Of the threads that work: ready, but without a core.
    pub runnable_ns: u64,
    /// Time outside MPI, by function.
    pub(super) functions: BTreeMap<FunctionId, u64>,
}

impl Breakdown {
    pub(super) fn new(label: String, rows: &[&Row], basis: Basis) -> Breakdown {
        let process = rows[0].0;
        let mut breakdown = Breakdown {
            label,
            rank: process.rank,
            host: process.host.clone(),
            ..Breakdown::default()
        };
        for (&(activity, function), &measures) in
            rows.iter().flat_map(|(.., totals)| &totals.charged)
        {
            let add = |sum: &mut u64| *sum = sum.saturating_add(basis.ns(measures));
            add(match activity {
                Activity::Compute => &mut breakdown.compute_ns,
                Activity::Kernel => &mut breakdown.kernel_ns,
                Activity::Mpi => &mut breakdown.mpi_ns,
                Activity::Synchronisation => &mut breakdown.synchronisation_ns,
                Activity::Other => &mut breakdown.other_ns,
            });
            if matches!(activity, Activity::Compute | Activity::Kernel) && basis.ns(measures) > 0 {
                add(breakdown.functions.entry(function).or_default());
            }
        }
        breakdown.wall_ns = rows.iter().map(|(.., totals)| totals.wall_ns).max().unwrap_or(0);
        if basis == Basis::Cpu {
            let asleep_ns = |(process, _, totals): &Row| {
                totals.asleep_ns().saturating_sub(process.with_children_ns)
            };
            breakdown.asleep_ns = working(rows, basis).map(asleep_ns).fold(0, u64::saturating_add);
            breakdown.runnable_ns =
                working(rows, basis).map(|row| row.2.runnable_ns).fold(0, u64::saturating_add);
        }
        breakdown
    }

    /// The function in which it computes the most.
    pub fn busiest(&self) -> Option<FunctionId> {
        self.functions.iter().max_by_key(|&(_, ns)| ns).map(|(&function, _)| function)
    }

    /// With MPI, waiting and measuring.
    pub fn active_ns(&self) -> u64 {
        [self.mpi_ns, self.synchronisation_ns, self.other_ns]
            .into_iter()
            .fold(self.busy_ns(), u64::saturating_add)
    }

    pub fn busy_ns(&self) -> u64 {
        self.compute_ns.saturating_add(self.kernel_ns)
    }
}

/// The threads with at least a twentieth of the busiest one's time, other than a JVM's own and those
/// that hardly ever wake.
pub(super) fn working<'a, 'b>(
    rows: &[&'a Row<'b>],
    basis: Basis,
) -> impl Iterator<Item = &'a Row<'b>> {
    let time = move |row: &Row| {
        if java::duty(row.0, row.1).is_some() {
            return 0;
        }
        row.2.charged.values().fold(0u64, |sum, &measures| sum.saturating_add(basis.ns(measures)))
    };
    let most_ns = rows.iter().map(|row| time(row)).max().unwrap_or(0);
    let works = move |row: &Row| {
        time(row) >= most_ns.div_ceil(20) && time(row) >= (row.2.wall_ns / 100).min(most_ns / 2)
    };
    let all = rows.iter().enumerate();
    all.filter(move |&(index, row)| if most_ns == 0 { index == 0 } else { works(row) })
        .map(|(_, row)| *row)
}

/// Those of all processes, by their CPU time.
pub(crate) fn working_threads<'a, 'b>(
    profile: &'a Profile<'b>,
) -> impl Iterator<Item = &'a Row<'b>> {
    let processes = profile.threads.chunk_by(|first, second| std::ptr::eq(first.0, second.0));
    processes.flat_map(|rows| Vec::from_iter(working(&Vec::from_iter(rows), Basis::Cpu)))
}

pub(super) fn thread_label(thread: &Thread) -> String {
    if thread.name.is_empty() {
        format!("thread {}", thread.number)
    } else {
        format!("thread {} ({})", thread.number, thread.name)
    }
}

pub(super) fn breakdowns(profile: &Profile, basis: Basis) -> Vec<Breakdown> {
    let rows: Vec<&Row> = profile.threads.iter().collect();
    let is_same = |first: &&Row, second: &&Row| {
        std::ptr::eq(first.0, second.0) || first.0.rank.is_some() && first.0.rank == second.0.rank
    };
    let groups: Vec<_> = rows.chunk_by(is_same).collect();
    let whole = |group: &&[&Row]| Breakdown {
        program: Some(group[0].0.program.clone()),
        ..Breakdown::new(group[0].0.label(), group, basis)
    };
    let mut breakdowns: Vec<Breakdown> = groups.iter().map(whole).collect();
    // One process may be all that matters, as under a script that starts it.
    let all_ns = breakdowns.iter().map(Breakdown::active_ns).fold(0, u64::saturating_add);
    let is_ranked = |breakdown: &&Breakdown| breakdown.rank.is_some();
    let main =
        breakdowns.iter().position(|breakdown| breakdown.active_ns() >= all_ns - all_ns / 10);
    let main = main.filter(|_| breakdowns.iter().filter(is_ranked).count() <= 1);
    if let Some(main) = main.filter(|&main| working(groups[main], basis).count() > 1) {
        let threads = working(groups[main], basis);
        let label = |row: &Row| match profile
            .causality
            .numbers
            .get(&LocationId::of_thread(row.0, row.1.number))
        {
            Some(&number) if number != row.1.number => {
                format!("thread {} (OpenMP {number})", row.1.number)
            }
            _ => thread_label(row.1),
        };
        breakdowns
            .splice(main..=main, threads.map(|row| Breakdown::new(label(row), &[row], basis)));
    }
    breakdowns
}
