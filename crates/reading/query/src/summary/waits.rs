//! Findings about an MPI job: who holds up whom, and what to do about it.

use std::collections::{BTreeMap, BTreeSet};

use skewline_causality::Kind;
use skewline_causality::mpi::{Communication, Rank};
use skewline_store::{FunctionId, Functions, Role};
use skewline_text::units::{counted, duration, percent, rank_list, share};

use super::finding::{Finding, GRAVE, LEAST_NS, NOTABLE};
use super::places::{self, own_function};
use crate::profile::Profile;
use crate::views::{self, MpiRow, WaitRow};

pub(super) fn findings(communication: &Communication, profile: &Profile) -> Vec<Finding> {
    let all_ns = communication
        .loads
        .iter()
        .map(|load| load.useful_ns + load.wait_ns + load.transfer_ns)
        .fold(0, u64::saturating_add);
    let waits =
        Vec::from_iter(views::waits(profile).filter(|wait| wait.dependency.is_between_ranks()));
    let writer = Writer { communication, waits: &waits, functions: &profile.run.functions, all_ns };
    let mut by_call = BTreeMap::<_, Vec<&WaitRow>>::new();
    waits
        .iter()
        .for_each(|wait| by_call.entry((&*wait.path, wait.dependency)).or_default().push(wait));
    let mut findings: Vec<Finding> =
        by_call.values().filter_map(|waits| writer.held_up(waits)).collect();
    let explained_ns = findings.iter().map(|finding| finding.cost_ns).sum();
    findings.extend(
        writer.taking_turns(explained_ns).into_iter().chain(writer.transfer(&views::mpi(profile))),
    );
    findings
}

/// Leaves out ranks that wait only for a moment, as nearly all do in a collective.
fn main_waiters<'a>(waits: impl Iterator<Item = &'a &'a WaitRow<'a>>) -> BTreeSet<Rank> {
    let mut by_rank = BTreeMap::<Rank, u64>::new();
    waits.for_each(|wait| {
        *by_rank.entry(wait.rank.unwrap_or_default()).or_default() += wait.wait_ns
    });
    let most_ns = by_rank.values().copied().max().unwrap_or(0);
    by_rank.into_iter().filter(|&(_, ns)| ns >= most_ns / 20).map(|(rank, _)| rank).collect()
}

struct Writer<'a> {
    communication: &'a Communication,
    waits: &'a [WaitRow<'a>],
    functions: &'a Functions,
    all_ns: u64,
}

impl Writer<'_> {
    fn name(&self, function: FunctionId) -> &str {
        &self.functions[function].name
    }

    fn is_at_least(&self, least: f64, ns: u64) -> bool {
        ns >= LEAST_NS && share(ns, self.all_ns) >= least
    }

    fn amount(&self, ns: u64) -> String {
        let whole = if self.communication.loads.len() == 1 { "its" } else { "all ranks'" };
        format!("{} ({} of {whole} time)", duration(ns), percent(ns, self.all_ns))
    }

    fn place(&self, path: &[FunctionId]) -> String {
        places::place(path, self.functions)
    }

    /// Waits in one call that the same rank causes, and does not suffer in turn.
    fn held_up(&self, waits: &[&WaitRow]) -> Option<Finding> {
        let mut by_cause = BTreeMap::<Rank, u64>::new();
        waits.iter().for_each(|wait| {
            *by_cause.entry(wait.cause_rank.unwrap_or_default()).or_default() += wait.wait_ns
        });
        let (&culprit, &caused_ns) = by_cause.iter().max_by_key(|&(_, ns)| ns)?;
        let victims = main_waiters(
            waits.iter().filter(|wait| wait.cause_rank.unwrap_or_default() == culprit),
        );
        let between = |is_counted: &dyn Fn(&WaitRow) -> bool| {
            self.waits.iter().filter(|wait| is_counted(wait)).map(|wait| wait.wait_ns).sum::<u64>()
        };
        let cost_ns = by_cause.values().sum();
        if !self.is_at_least(NOTABLE, cost_ns) {
            return None;
        }
        // In a balanced program each waits for the other about as long, by chance.
        let suffered_ns = between(&|wait| {
            wait.rank.unwrap_or_default() == culprit
                && victims.contains(&wait.cause_rank.unwrap_or_default())
                && *wait.path == *waits[0].path
        });
        let net_ns = cost_ns.saturating_sub(suffered_ns * victims.len() as u64);
        if caused_ns < 3 * suffered_ns * victims.len() as u64 || !self.is_at_least(NOTABLE, net_ns)
        {
            return None;
        }
        let worst = waits.iter().find(|wait| wait.cause_rank.unwrap_or_default() == culprit)?;
        let place = self.place(&worst.path);
        // What others add to the waits that are mainly one rank's doing is as a rule chance.
        let (waiters, cost_ns, how) = if caused_ns >= cost_ns / 3 * 2 {
            (
                victims,
                caused_ns,
                format!("for rank {culprit} in {place} for {}", self.amount(caused_ns)),
            )
        } else {
            let (amount, part) = (self.amount(cost_ns), percent(caused_ns, cost_ns));
            let how = format!("in {place} for {amount}, {part} of it for rank {culprit}");
            (main_waiters(waits.iter()), cost_ns, how)
        };
        let verb = if waiters.len() == 1 { "waits" } else { "wait" };
        let (doing, advice) = self.meanwhile(worst);
        let finding =
            format!("R{} {verb} {how}, while rank {culprit} {doing}.", &rank_list(waiters)[1..]);
        Some(Finding {
            kind: worst.kind,
            finding,
            cost_ns,
            advice,
            function: worst.path.last().copied(),
        })
    }

    /// What the cause was doing, and the next step.
    fn meanwhile(&self, wait: &WaitRow) -> (String, String) {
        let (path, rank) =
            (wait.cause_path.as_deref().unwrap_or_default(), wait.cause_rank.unwrap_or_default());
        let name = own_function(path, self.functions).unwrap_or("code without a name");
        let is_call = |&function: &FunctionId| {
            places::is_call(&self.functions[function])
                && self.functions[function].role != Role::Query
        };
        let role = wait.path.last().map(|&call| self.functions[call].role).unwrap_or_default();
        let overlap = match wait.dependency {
            Kind::LateSender => ", or send before it",
            _ if matches!(role, Role::Completion | Role::Poll) => {
                ", or do more work before waiting"
            }
            // Only plain collectives and sends have a non-blocking form to recommend.
            Kind::Collective if role != Role::Function => "",
            Kind::LateReceiver if role == Role::Flush => "",
            Kind::LateReceiver => ", or use MPI_Isend and work on meanwhile",
            Kind::Collective => ", or overlap the wait with a non-blocking collective",
            _ => ", or do it outside the epoch",
        };
        match path.last().copied() {
            _ if path.iter().any(is_call) => (
                format!("is itself in {}", self.place(path)),
                format!("See what holds up rank {rank}, with `--view waits --rank {rank}`."),
            ),
            Some(FunctionId::ASLEEP) => (
                format!("is off the CPU under {name}"),
                format!(
                    "Rank {rank} sleeps, does input or output, or shares its core; take that off the critical path."
                ),
            ),
            Some(FunctionId::PAUSED) => (
                "computes with recording paused".to_owned(),
                format!("Measure without that pause to see what rank {rank} does there."),
            ),
            Some(FunctionId::NOT_SAMPLED) => (
                format!("is outside MPI, somewhere under {name}"),
                format!(
                    "No sample says what rank {rank} does there; measure with the cpu source, or at a higher rate."
                ),
            ),
            _ => (
                format!("computes in {name}"),
                format!("Spread the work of {name} more evenly over the ranks{overlap}."),
            ),
        }
    }

    fn taking_turns(&self, explained_ns: u64) -> Option<Finding> {
        let cost_ns =
            self.waits.iter().map(|wait| wait.wait_ns).sum::<u64>().saturating_sub(explained_ns);
        let worst = self.waits.first().filter(|_| self.is_at_least(GRAVE, cost_ns))?;
        Some(Finding {
            kind: "serialisation",
            finding: format!("The ranks take turns holding one another up for {}, the longest in {}.", self.amount(cost_ns), self.place(&worst.path)),
            cost_ns,
            advice: "No one rank is slow: synchronise less often, overlap messages with work, and give each rank a core of its own.".to_owned(),
            function: worst.path.last().copied(),
        })
    }

    fn transfer(&self, calls: &[MpiRow]) -> Option<Finding> {
        let (role, moving_ns) = (
            |it: &MpiRow| self.functions[it.function].role,
            |it: &&MpiRow| it.total_ns.saturating_sub(it.wait_ns),
        );
        // Starting processes moves no data.
        let spawn_ns =
            calls.iter().filter(|it| role(it) == Role::Spawn).map(|it| moving_ns(&it)).sum();
        let all_ns: u64 = self.communication.loads.iter().map(|load| load.transfer_ns).sum();
        let cost_ns = all_ns.saturating_sub(spawn_ns);
        let inside = calls
            .iter()
            .filter(|it| !matches!(role(it), Role::Spawn | Role::Init | Role::Finalize));
        let usage @ &MpiRow { function, .. } = inside.max_by_key(moving_ns)?;
        self.is_at_least(GRAVE, cost_ns).then(|| Finding {
            kind: "transfer",
            finding: format!(
                "MPI takes {} apart from waiting, the most in {} of {}.",
                self.amount(cost_ns),
                counted(usage.calls, "call"),
                self.name(function)
            ),
            cost_ns,
            advice:
                "Move less data in fewer calls, and check that each rank has a core of its own."
                    .to_owned(),
            function: Some(function),
        })
    }
}
