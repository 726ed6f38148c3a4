//! The efficiencies of the POP methodology, in its multiplicative model for hybrid jobs.

use std::collections::BTreeMap;

use skewline_causality::mpi::Communication;
use skewline_causality::replay::{Scenario, Totals};
use skewline_model::{Location, LocationId};
use skewline_text::units::share;

use crate::bounds;
use crate::outlook::{Efficiency, Factors};
use crate::prediction::gain_ns;
use crate::profile::Profile;

/// Without the time of MPI, and without that of the threads' runtime too.
pub(crate) fn scenarios() -> [Scenario; 2] {
    [false, true].map(|has_ideal_threading| Scenario {
        has_ideal_network: true,
        has_ideal_threading,
        ..Scenario::default()
    })
}

/// `ends_ns` are those of the [`scenarios`].
pub(crate) fn new(
    profile: &Profile,
    totals: &BTreeMap<LocationId, Totals>,
    ends_ns: [&[u64]; 2],
) -> Option<Efficiency> {
    let (run, communication) = (profile.run, profile.communication());
    let selection = &bounds::traced(run, &profile.selection).unwrap_or(profile.selection.clone());
    let (loads, ranks) = match communication {
        Some(Communication { traced: Some((loads, ranks)), .. })
        | Some(Communication { loads, efficiency: ranks, .. }) => (&loads[..], *ranks),
        None => (&[][..], None),
    };
    let whole = communication.filter(|it| it.traced.is_some()).and_then(|it| it.efficiency);
    if let Some((all, whole)) = communication.zip(whole).filter(|_| ranks.is_none()) {
        return Some(from_totals(all, whole, run.clock_error_ns));
    }
    let members = Vec::from_iter(
        profile
            .causality
            .numbers
            .keys()
            .map(|it| it.resolve(run))
            .filter(|&it| profile.selection.admits(it)),
    );
    let window = |it: &Location| selection.window(it.process.index);
    // Without MPI, it is the process whose team works the longest.
    let main = members
        .iter()
        .filter(|_| ranks.is_none())
        .max_by_key(|it| window(it).overlap(it.life_ns()))
        .map(|it| it.process);
    let counts =
        |index: usize| main.map_or(run.processes[index].mpi.is_some(), |main| main.index == index);
    let runtime_ns = match main {
        Some(main) => selection.window(main.index).overlap(main.life_ns()),
        None => ranks?.runtime_ns,
    };
    let [network, ideal] = ends_ns.map(|ends_ns| {
        share(runtime_ns.saturating_sub(gain_ns(run, ends_ns, counts).max(0) as u64), runtime_ns)
    });
    let mpi = ranks.map(|it| Factors::new(it.load_balance, it.communication, network));

    let mut useful_ns =
        BTreeMap::from_iter(loads.iter().map(|load| ((Some(load.rank), None), load.useful_ns)));
    let has_teams = members.iter().any(|it| counts(it.process.index));
    for member in members.iter().filter(|it| counts(it.process.index)) {
        let (own, rank) = (
            totals.get(&member.id()).copied().unwrap_or_default(),
            member.process.rank.filter(|_| main.is_none()),
        );
        // Teams may come and go, and a new member takes the place of the one with its number.
        let number = Some(profile.causality.numbers[&member.id()]).filter(|&it| it > 0);
        let outside_ns = window(member).overlap(member.life_ns()).saturating_sub(own.in_mpi_ns);
        let sum_ns = useful_ns.entry((rank, number)).or_default();
        let is_rank = number.is_none() && main.is_none();
        *sum_ns = sum_ns
            .saturating_add(if is_rank { 0 } else { outside_ns })
            .saturating_sub(own.in_threading_ns)
            .min(runtime_ns);
    }
    let (sum_ns, longest_ns) = (
        useful_ns.values().copied().fold(0, u64::saturating_add),
        useful_ns.values().copied().max().filter(|&ns| ns > 0)?,
    );
    let all = match mpi {
        Some(mpi) if !has_teams => mpi,
        _ => Factors::new(
            share(sum_ns, longest_ns) / useful_ns.len() as f64,
            share(longest_ns, runtime_ns),
            ideal,
        ),
    };
    let (own, of_mpi) = (all.values(), mpi.map_or([1.0; 5], |it| it.values()));
    let [
        parallel_efficiency,
        load_balance,
        communication_efficiency,
        serialisation_efficiency,
        transfer_efficiency,
    ] = std::array::from_fn(|index| own[index] / of_mpi[index]);
    let openmp = Factors {
        parallel_efficiency,
        load_balance,
        communication_efficiency,
        serialisation_efficiency,
        transfer_efficiency,
    };
    let traced = Efficiency {
        all,
        runtime_ns,
        ideal_runtime_ns: Some((runtime_ns as f64 * all.transfer_efficiency).round() as u64),
        mpi,
        openmp: has_teams.then_some(openmp),
        clock_error_ns: run.clock_error_ns,
        threads: useful_ns.len(),
        useful_ns: sum_ns,
    };
    let Some(((whole, part), factors)) = whole.zip(ranks).zip(mpi) else { return Some(traced) };
    let all = extended(traced, factors, whole);
    Some(if bounds::is_typical(part, whole) { all } else { undivided(all) })
}

/// Without the division of the loss to communication into serialisation and transfer.
fn undivided(it: Efficiency) -> Efficiency {
    let cut = |factors| Factors {
        serialisation_efficiency: f64::NAN,
        transfer_efficiency: f64::NAN,
        ..factors
    };
    Efficiency { all: cut(it.all), mpi: it.mpi.map(cut), ideal_runtime_ns: None, ..it }
}

/// The timeline has ended before the ranks began, so nothing says why they lose time in MPI.
fn from_totals(
    communication: &Communication,
    whole: skewline_causality::mpi::Efficiency,
    clock_error_ns: Option<u64>,
) -> Efficiency {
    let all = Factors::new(whole.load_balance, whole.communication, 1.0);
    undivided(Efficiency {
        all,
        runtime_ns: whole.runtime_ns,
        ideal_runtime_ns: None,
        mpi: Some(all),
        openmp: None,
        clock_error_ns,
        threads: communication.loads.len(),
        useful_ns: communication.loads.iter().map(|it| it.useful_ns).fold(0, u64::saturating_add),
    })
}

/// Past the size limit the ranks' times are known. What the threads lose, and how much of the loss
/// to communication is transfer, is taken to stay as it was.
fn extended(
    traced: Efficiency,
    part: Factors,
    whole: skewline_causality::mpi::Efficiency,
) -> Efficiency {
    let lost =
        (1.0 - part.transfer_efficiency) / (1.0 - part.communication_efficiency).max(f64::EPSILON);
    let mpi = Factors::new(
        whole.load_balance,
        whole.communication,
        1.0 - lost * (1.0 - whole.communication),
    );
    let [_, balance, communication, _, transfer] = traced.openmp.map_or([1.0; 5], |it| it.values());
    let all = Factors::new(
        mpi.load_balance * balance,
        mpi.communication_efficiency * communication,
        mpi.transfer_efficiency * transfer,
    );
    let part_of = |factor: f64| (whole.runtime_ns as f64 * factor).round() as u64;
    let useful_ns = part_of(all.parallel_efficiency * traced.threads as f64);
    Efficiency {
        all,
        mpi: Some(mpi),
        runtime_ns: whole.runtime_ns,
        ideal_runtime_ns: Some(part_of(all.transfer_efficiency)),
        useful_ns,
        ..traced
    }
}
