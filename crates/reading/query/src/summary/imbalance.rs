//! Uneven work between ranks, and between the threads of a process.

use skewline_causality::mpi::Load;
use skewline_store::FunctionId;
use skewline_text::units::duration;

use super::breakdown::{Breakdown, Row, thread_label, working};
use super::finding::{Basis, Finding};
use super::overview::Summary;
use crate::outlook::Change;
use crate::profile::Profile;

/// Peers of which one works clearly longer than the average.
struct Imbalance<'a> {
    most: &'a Breakdown,
    least: &'a Breakdown,
    /// What the others would spend waiting for the slowest.
    cost_ns: u64,
    /// Where the slowest and the quickest differ the most.
    function: FunctionId,
}

fn among<'a>(peers: &[&'a Breakdown], sample_ns: u64) -> Option<Imbalance<'a>> {
    let (most, least) = (
        *peers.iter().max_by_key(|peer| peer.busy_ns())?,
        *peers.iter().min_by_key(|peer| peer.busy_ns())?,
    );
    let cost_ns =
        peers.iter().fold(0u64, |sum, peer| sum.saturating_add(most.busy_ns() - peer.busy_ns()));
    let excess_ns = cost_ns / peers.len() as u64;
    // Counts of samples scatter by their square root, and the largest of many lies further out.
    let noise_ns = (2.0 + (peers.len() as f64).ln().sqrt())
        * (most.busy_ns() as f64 * sample_ns as f64).sqrt();
    let is_clear =
        excess_ns > most.busy_ns() / 8 && excess_ns as f64 > noise_ns && excess_ns > 1_000_000;
    let difference = |(function, ns): (&FunctionId, &u64)| {
        (ns.saturating_sub(least.functions.get(function).copied().unwrap_or(0)), *function)
    };
    let (_, function) = most.functions.iter().map(difference).max()?;
    is_clear.then_some(Imbalance { most, least, cost_ns, function })
}

impl Imbalance<'_> {
    fn finding(&self, peers: &str, profile: &Profile) -> Finding {
        let Imbalance { most, least, cost_ns, function } = *self;
        let name = &profile.run.functions[function].name;
        Finding {
            kind: "imbalance",
            finding: format!(
                "Work is uneven across {peers}: {} computes for {} and {} for {}, with the largest difference in {name}.",
                most.label,
                duration(most.busy_ns()),
                least.label,
                duration(least.busy_ns())
            ),
            cost_ns,
            advice: format!("Spread the work of {name} evenly."),
            function: Some(function),
            pointer: super::finding::Pointer::to(
                "Its hottest line is",
                profile
                    .lines
                    .hottest(function)
                    .filter(|_| profile.run.functions[function].is_own_code()),
            ),
            change: (!function.is_stand_in()).then(|| Change::Balance(name.clone())),
            ..Finding::default()
        }
    }
}

fn sample_ns(summary: &Summary, profile: &Profile) -> u64 {
    let samples = profile.sum(|totals| totals.samples);
    if summary.basis == Basis::Cpu { summary.total_ns / samples.max(1) } else { 0 }
}

fn of_ranks<'a>(summary: &'a Summary, profile: &Profile) -> Option<Imbalance<'a>> {
    let ranks: Vec<&Breakdown> =
        summary.breakdowns.iter().filter(|breakdown| breakdown.rank.is_some()).collect();
    ranks.iter().any(|breakdown| breakdown.rank != ranks[0].rank).then_some(())?;
    among(&ranks, sample_ns(summary, profile))
}

pub(super) fn across_ranks(summary: &Summary, profile: &Profile) -> Option<Finding> {
    Some(of_ranks(summary, profile)?.finding("ranks", profile))
}

/// Past the size limit there are no waits, but the samples and the totals still show an imbalance.
pub(super) fn past_the_limit(
    summary: &Summary,
    profile: &Profile,
    lacks_cores: bool,
) -> Option<Finding> {
    let communication = profile.communication()?;
    let (traced, _) = communication.traced.as_ref()?;
    // A rank that works until a deadline gets less done if it shares a core.
    let is_plain = |it: &Imbalance| !lacks_cores || it.least.busy_ns() < it.most.busy_ns() / 2;
    let sampled = of_ranks(summary, profile).filter(is_plain);
    sampled
        .map(|it| it.finding("ranks", profile))
        .or_else(|| asleep(summary, &communication.loads, traced))
}

/// A rank that keeps the others waiting by sleeping outside MPI, where no sample sees it.
fn asleep(summary: &Summary, whole: &[Load], traced: &[Load]) -> Option<Finding> {
    let most = whole.iter().max_by_key(|load| load.useful_ns)?;
    let least = whole.iter().min_by_key(|load| load.useful_ns)?;
    let own = summary.breakdowns.iter().find(|it| it.rank == Some(most.rank))?;
    let early_ns =
        |of: &Load| traced.iter().find(|it| it.rank == of.rank).map_or(0, |it| it.useful_ns);
    let excess_ns = most.useful_ns - least.useful_ns;
    // It may sleep in MPI too.
    let asleep_ns = own.asleep_ns.min(most.useful_ns.saturating_sub(own.busy_ns()));
    let is_clear = excess_ns > (most.useful_ns / 4).max(10_000_000)
        && asleep_ns >= excess_ns / 2
        && early_ns(most).saturating_sub(early_ns(least)) < excess_ns / 2;
    is_clear.then(|| Finding {
        kind: "imbalance",
        finding: format!(
            "Time outside MPI is uneven across ranks: rank {} has {} and rank {} has {}. Rank {0} is asleep for {} of that.",
            most.rank,
            duration(most.useful_ns),
            least.rank,
            duration(least.useful_ns),
            duration(asleep_ns),
        ),
        cost_ns: whole.iter().map(|it| most.useful_ns - it.useful_ns).fold(0, u64::saturating_add),
        advice: "It waits for input, output or a timer. With a larger --max-size, the summary names the function.".to_owned(),
        ..Finding::default()
    })
}

pub(super) fn across_threads(summary: &Summary, profile: &Profile) -> Option<Finding> {
    let (rows, sample_ns) = (Vec::from_iter(&profile.threads), sample_ns(summary, profile));
    let processes = rows.chunk_by(|first, second| std::ptr::eq(first.0, second.0));
    processes
        .filter_map(|threads| within(threads, summary.basis, sample_ns, profile))
        .max_by_key(|finding| finding.cost_ns)
}

/// Threads are peers if they ran the process's busiest function at the same time.
fn within(rows: &[&Row], basis: Basis, sample_ns: u64, profile: &Profile) -> Option<Finding> {
    let process = rows[0].0;
    let function = Breakdown::new(String::new(), rows, basis).busiest()?;
    let threads: Vec<_> = working(rows, basis)
        .map(|row| (row.1, Breakdown::new(thread_label(row.1), &[row], basis)))
        .collect();
    let share_ns = |breakdown: &Breakdown| breakdown.functions.get(&function).copied().unwrap_or(0);
    let (slowest, most) = threads.iter().max_by_key(|(_, breakdown)| share_ns(breakdown))?;
    let end = |end_ticks: Option<u64>| end_ticks.unwrap_or(process.end_ticks);
    let peers = threads.iter().filter(|(thread, breakdown)| {
        let is_concurrent = thread.start_ticks < end(slowest.end_ticks)
            && slowest.start_ticks < end(thread.end_ticks);
        // Short threads that follow one another beside a long one are no team.
        let starts_together =
            process.clock.duration_ns(thread.start_ticks.saturating_sub(slowest.start_ticks))
                <= most.wall_ns / 2;
        is_concurrent && starts_together && share_ns(breakdown) >= share_ns(most) / 20
    });
    let peers: Vec<&Breakdown> = peers.map(|(_, breakdown)| breakdown).collect();
    let is_alone = profile.run.processes.len() == 1;
    let team =
        if is_alone { "threads".to_owned() } else { format!("the threads of {}", process.label()) };
    Some(among(&peers, sample_ns)?.finding(&team, profile))
}
