//! The finding that threads are ready to work, but have no core.

use std::collections::BTreeSet;

use skewline_causality::delays::{Cost, Nature};
use skewline_model::LocationId;
use skewline_text::units::{counted, duration, numbered, share};

use super::breakdown::{Row, working_threads};
use super::finding::{Finding, LEAST_NS};
use super::participants::{Participants, label};

/// Of the working threads' time.
const NOTABLE: f64 = 0.1;

fn id_of((process, thread, _): &Row) -> LocationId {
    LocationId::of_thread(process, thread.number)
}

/// `costs` are those of the waits that are a loss.
pub(super) fn finding(all: &Participants, costs: &[Cost]) -> Option<Finding> {
    let all = &all.past_the_limit();
    let (profile, sum) =
        (all.profile, |all: &mut dyn Iterator<Item = u64>| all.fold(0, u64::saturating_add));
    let harmless_ns =
        |row: &Row| profile.causality.delays.harmless_ns.get(&id_of(row)).copied().unwrap_or(0);
    let lost_ns = |row: &&Row| row.2.runnable_ns.saturating_sub(harmless_ns(row));
    let rows = Vec::from_iter(working_threads(profile).filter(|row| !row.1.cpus.is_empty()));
    let ready_ns = sum(&mut rows.iter().map(lost_ns));
    let starved = costs.iter().filter(|cost| cost.delay.nature == Nature::Runnable);
    let waits_ns = sum(&mut starved.flat_map(|cost| [cost.direct_ns, cost.indirect_ns]));
    let cost_ns = ready_ns.saturating_add(waits_ns);
    (cost_ns >= 5 * LEAST_NS && all.is_at_least(NOTABLE, cost_ns)).then_some(())?;

    let worst = rows.iter().copied().max_by_key(lost_ns)?;
    let (cores, life_ns) = (&worst.1.cpus, worst.0.life_ns_of(worst.1));
    let on_host = Vec::from_iter(rows.iter().copied().filter(|row| {
        row.0.host == worst.0.host
            && row.2.cpu_ns >= worst.2.cpu_ns / 20
            && skewline_model::overlap(&life_ns, row.0.life_ns_of(row.1)) > 0
    }));
    let rivals = Vec::from_iter(
        on_host.iter().copied().filter(|row| row.1.cpus.iter().any(|it| cores.contains(it))),
    );
    // How much of those cores the job's own threads had while this one lived.
    let is_near = |row: &&Row| {
        row.0.host == worst.0.host
            && (row.1.cpus.is_empty() || row.1.cpus.iter().any(|it| cores.contains(it)))
    };
    let used_ns = sum(&mut profile
        .threads
        .iter()
        .filter(is_near)
        .map(|row| skewline_model::prorated(row.2.cpu_ns, &row.0.life_ns_of(row.1), &life_ns)));
    let demand_ns = worst.2.cpu_ns.saturating_add(worst.2.runnable_ns);
    let is_own_doing = rivals.len() > cores.len()
        && share(used_ns, demand_ns.saturating_mul(cores.len() as u64)) >= 0.7;
    let suffering = if is_own_doing {
        rivals.clone()
    } else {
        rows.iter().copied().filter(|row| lost_ns(row) >= lost_ns(&worst) / 4).collect()
    };
    let processes = BTreeSet::from_iter(rivals.iter().map(|row| row.0.index)).len();
    let who =
        label(profile, &suffering.iter().map(|row| id_of(row)).collect(), rivals.len() > processes);
    let used = BTreeSet::from_iter(on_host.iter().flat_map(|row| &row.1.cpus)).len();
    let idle = (worst.1.parent_cpus as usize).saturating_sub(used) as u64;
    // Threads that do not wait for one another lose nothing by taking turns on all the cores.
    let meets = worst.0.mpi.is_some() || profile.causality.numbers.contains_key(&id_of(worst));
    (!is_own_doing || idle > 0 || meets || all.is_at_least(NOTABLE, waits_ns)).then_some(())?;
    let amount = all.amount(cost_ns);
    let cost = match waits_ns {
        // Later waits are not known.
        _ if crate::bounds::timeline_end_ns(profile.run).is_some() => {
            format!("costs at least {amount}")
        }
        ..LEAST_NS => format!("costs {amount}"),
        ns => format!("costs {amount}, of which {} is others waiting for them", duration(ns)),
    };
    let on_cores = numbered("core", cores.iter().copied());
    let (has_ranks, each) = (worst.0.mpi.is_some(), rivals.len().div_ceil(processes.max(1)));
    let (finding, advice) = match idle {
        _ if !is_own_doing => (
            format!("Other programs, or the host of a virtual machine, take cores from {who}. That {cost}."),
            "Measure again on cores that the job has to itself; until then, distrust the times.".to_owned(),
        ),
        1.. => (
            format!("{} share {on_cores} of {} with {} left idle. That {cost}.", capitalised(&who), worst.0.host, counted(idle, "core")),
            match (has_ranks, each) {
                (true, 2..) => format!("Give each rank a core for each thread: `--map-by slot:PE={each}` for Open MPI, `-bind-to core:{each}` for MPICH, or `--cpus-per-task {each}` for srun."),
                (true, _) => "Bind each rank to a core of its own, with `--bind-to core` or srun's `--cpu-bind=cores`, and remove any taskset.".to_owned(),
                _ => "Widen or remove the binding, which taskset, numactl, OMP_PLACES or GOMP_CPU_AFFINITY may have set.".to_owned(),
            },
        ),
        0 => (
            format!("{} share {} on {}. That {cost}.", capitalised(&who), counted(cores.len() as u64, "core"), worst.0.host),
            match (each, cores.len() / processes.max(1)) {
                (2.., threads @ 1..) if profile.causality.numbers.contains_key(&id_of(worst)) => format!("Set OMP_NUM_THREADS={threads}, or give the job more cores, as by removing a taskset around it."),
                (2.., threads @ 1..) => format!("Start no more than {} in each process, or give the job more cores, as by removing a taskset around it.", counted(threads as u64, "working thread")),
                _ => format!("Start no more than {} there at once, or give the job more cores, as by removing a taskset around it.", counted(cores.len() as u64, if has_ranks { "rank" } else { "process" })),
            },
        ),
    };
    Some(Finding { kind: "placement", finding, cost_ns, advice, ..Finding::default() })
}

fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}
