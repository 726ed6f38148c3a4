//! Runs of one program at several sizes: their efficiencies, and the call paths that do not scale.

mod model;
mod paths;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;
use skewline_causality::{Kind, Wait};
use skewline_model::{LocationId, ThreadTotals};
use skewline_store::{FunctionId, Functions, Gaps, Process, Thread};
use skewline_text::units::{percent, share};

use crate::outlook::Efficiency;
use crate::profile::Profile;
use crate::summary::working_threads;
use crate::table::{Names, Table};
use crate::{row, within};
pub use model::{LEAST_SIZES, Model};
use paths::Paths;

#[derive(Serialize)]
pub struct Size {
    pub directory: String,
    /// The number of ranks, or of all their working threads.
    pub size: u64,
    pub elapsed_ns: u64,
    /// The elapsed time without the start and the end of MPI.
    pub runtime_ns: u64,
    pub efficiency: Option<Efficiency>,
    pub computation_scalability: f64,
    pub global_efficiency: f64,
    #[serde(skip)]
    useful_ns: u64,
    #[serde(skip)]
    program: String,
}

row! {
    pub struct LossRow<'a> {
        name: &'a str,
        path: Names<'a>,
        /// Of the largest run against the smallest, summed over its ranks and threads.
        loss_ns: i64,
        loss_share: f64,
        model: Option<String>,
        /// Each run's mean of a rank or thread, which is what the model is of.
        times_ns: Vec<u64>,
        predicted_ns: Option<u64>,
        predicted_spread_ns: Option<Vec<u64>>,
        ;
        fit: Option<Model>,
    }
}

/// Runs are added one at a time, so that only one is in memory.
#[derive(Default)]
pub struct Scaling {
    pub is_weak: bool,
    /// The size to extrapolate to.
    pub target: Option<u64>,
    /// The smallest first, once it is finished.
    pub runs: Vec<Size>,
    pub gaps: Gaps,
    paths: Paths,
    costs_ns: Vec<(Vec<FunctionId>, Vec<u64>)>,
}

/// The wait of a first thread that does not work while the others do.
fn joiner<'a>(
    profile: &'a Profile,
    working: &[&(&Process, &Thread, ThreadTotals)],
) -> Option<&'a Wait> {
    let longest_ns =
        working.iter().filter(|row| row.1.number != 0).map(|row| row.2.wall_ns).max()?;
    let is_first = |wait: &&Wait| wait.kind == Kind::Join && wait.waiter.thread() == Some(0);
    let joins = profile.causality.waits.iter().filter(is_first);
    joins
        .clone()
        .next()
        .filter(|_| joins.map(|it| it.wait_ns).fold(0, u64::saturating_add) >= longest_ns / 4 * 3)
}

fn most_at_once(lives_ns: impl Iterator<Item = Range<u64>>) -> usize {
    let mut edges = Vec::from_iter(lives_ns.flat_map(|it| [(it.start, 1), (it.end, -1)]));
    edges.sort_unstable();
    edges
        .iter()
        .fold((0, 1), |(now, most): (isize, isize), edge| (now + edge.1, most.max(now + edge.1)))
        .1 as usize
}

impl Scaling {
    pub fn new(is_weak: bool, target: Option<u64>) -> Scaling {
        Scaling { is_weak, target, ..Scaling::default() }
    }

    /// The profile must have an outlook.
    pub fn add(&mut self, profile: &Profile) {
        let (directory, efficiency) =
            (profile.run.path.display().to_string(), profile.outlook.efficiency);
        let working = Vec::from_iter(working_threads(profile));
        let most_ns = working.iter().map(|row| row.2.cpu_ns).max().unwrap_or(0);
        let working = Vec::from_iter(
            working.into_iter().filter(|row| row.0.mpi.is_some() || row.2.cpu_ns >= most_ns / 20),
        );
        let sum = |value: fn(&ThreadTotals) -> u64| {
            working.iter().map(|row| value(&row.2)).fold(0, u64::saturating_add)
        };
        let (elapsed_ns, cpu_ns, ready_ns) = (
            within::selected_ns(profile.run, &profile.selection),
            sum(|it| it.cpu_ns),
            sum(|it| it.runnable_ns),
        );
        if ready_ns > cpu_ns / 4 {
            let message = format!(
                "{directory} had too few cores: its threads waited for one for {} of the time in which they could have run. Its times do not show how the program scales",
                percent(ready_ns, ready_ns.saturating_add(cpu_ns))
            );
            self.gaps.add("not-comparable", 1, message);
        }
        profile.gaps.iter().for_each(|gap| {
            self.gaps.add(&gap.kind, gap.count, format!("{directory}: {}", gap.message))
        });
        let program = working
            .iter()
            .max_by_key(|row| (row.0.mpi.is_some(), row.2.cpu_ns))
            .map(|row| row.0.program.clone())
            .unwrap_or_default();
        let joiner = joiner(profile, &working).filter(|_| efficiency.is_none());
        let lives_ns = working
            .iter()
            .map(|row| (LocationId::of_thread(row.0, row.1.number), row.0.life_ns_of(row.1)));
        let at_once = most_at_once(
            lives_ns.filter(|it| joiner.is_none_or(|wait| wait.waiter != it.0)).map(|it| it.1),
        );
        let efficiency =
            efficiency.or((at_once == 1).then(|| Efficiency::of_one_thread(elapsed_ns)));
        let (size, runtime_ns, useful_ns) = match efficiency {
            Some(it) => (it.threads, it.runtime_ns, it.useful_ns),
            None => (at_once, elapsed_ns, if cpu_ns > 0 { cpu_ns } else { elapsed_ns }),
        };
        if profile.run.processes.iter().any(|it| it.fate.is_cut_short()) {
            self.gaps.add(
                "not-comparable",
                1,
                format!("{directory} has not reached its end, so its times are too short"),
            );
        }
        let (size, computation_scalability, global_efficiency) = (size as u64, 1.0, 1.0);
        self.runs.push(Size {
            directory,
            size,
            elapsed_ns,
            runtime_ns,
            efficiency,
            computation_scalability,
            global_efficiency,
            useful_ns,
            program,
        });
        self.paths.add(profile, joiner.and_then(|wait| Some((*wait.path.first()?, size))));
    }

    pub fn finish(&mut self) -> Result<(), String> {
        let mut order = Vec::from_iter(0..self.runs.len());
        order.sort_by_key(|&index| self.runs[index].size);
        self.runs.sort_by_key(|run| run.size);
        self.costs_ns = self.paths.notable();
        self.costs_ns.iter_mut().for_each(|(_, costs_ns)| {
            *costs_ns = order.iter().map(|&index| costs_ns[index]).collect()
        });
        let (size, useful_ns) = (self.runs[0].size, self.runs[0].useful_ns);
        if self.sizes() < 2 {
            return Err(format!(
                "all these runs have the size {size}; `skewline diff` compares runs of one size"
            ));
        }
        for run in &mut self.runs {
            let growth = if self.is_weak { share(run.size, size) } else { 1.0 };
            run.computation_scalability = growth * share(useful_ns, run.useful_ns);
            let parallel = run
                .efficiency
                .map_or(share(run.useful_ns, run.runtime_ns.saturating_mul(run.size)), |it| {
                    it.all.parallel_efficiency
                });
            run.global_efficiency = run.computation_scalability * parallel;
        }
        for (index, run) in self.runs.iter().enumerate().skip(1) {
            let (first, all_ns) = (
                &self.runs[0],
                self.costs_ns.iter().map(|it| it.1[0]).fold(0, u64::saturating_add),
            );
            let common_ns = self
                .costs_ns
                .iter()
                .filter(|it| it.1[index] > 0)
                .map(|it| it.1[0])
                .fold(0, u64::saturating_add);
            if run.program != first.program || common_ns < all_ns / 2 {
                let message = format!(
                    "{} ({}) and {} ({}) seem to be runs of different programs",
                    first.directory, first.program, run.directory, run.program
                );
                self.gaps.add("not-comparable", 1, message);
            }
        }
        Ok(())
    }

    /// How many different ones the runs have.
    pub fn sizes(&self) -> usize {
        BTreeSet::from_iter(self.runs.iter().map(|run| run.size)).len()
    }

    pub fn functions(&self) -> &Functions {
        &self.paths.functions
    }

    /// The worst first. Runs of the same size count by their mean.
    pub fn rows(&self) -> Vec<LossRow<'_>> {
        let [smallest, largest] = [0, self.runs.len() - 1].map(|index| self.runs[index].size);
        let at = |costs_ns: &[u64], size: u64| {
            let own = Vec::from_iter(
                costs_ns
                    .iter()
                    .zip(&self.runs)
                    .filter(|it| it.1.size == size)
                    .map(|it| *it.0 as f64),
            );
            own.iter().sum::<f64>() / own.len() as f64
        };
        let all_ns = self.costs_ns.iter().map(|it| at(&it.1, largest)).sum::<f64>().max(1.0);
        let growth = if self.is_weak { share(largest, smallest) } else { 1.0 };
        let mut rows = Vec::from_iter(self.costs_ns.iter().map(|(path, costs_ns)| {
            let loss_ns = at(costs_ns, largest) - growth * at(costs_ns, smallest);
            let times_ns =
                Vec::from_iter(costs_ns.iter().zip(&self.runs).map(|(ns, run)| ns / run.size));
            let points = Vec::from_iter(
                self.runs.iter().zip(&times_ns).map(|(run, &ns)| (run.size as f64, ns as f64)),
            );
            let fit = (self.sizes() >= LEAST_SIZES).then(|| Model::new(&points)).flatten();
            let target = fit.as_ref().zip(self.target.map(|size| size as f64));
            LossRow {
                name: path
                    .iter()
                    .rfind(|it| !it.is_stand_in())
                    .or(path.last())
                    .map_or("", |&it| &self.functions()[it].name),
                path: Names(path.into(), self.functions()),
                loss_ns: loss_ns.round() as i64,
                loss_share: loss_ns / all_ns,
                model: fit.as_ref().map(Model::to_string),
                times_ns,
                predicted_ns: target.map(|(fit, size)| fit.at(size) as u64),
                predicted_spread_ns: target
                    .map(|(fit, size)| fit.spread_at(size).map(|ns| ns as u64).to_vec()),
                fit,
            }
        }));
        rows.sort_by_key(|row| Reverse(row.loss_ns));
        rows
    }

    pub fn table(&self) -> Table<'_> {
        Table::new(self.rows()).with("runs", serde_json::json!(self.runs))
    }
}
