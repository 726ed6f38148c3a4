//! Findings about the threads of a process: who holds up whom, and what runs on one thread only.

use std::collections::{BTreeMap, BTreeSet};

use skewline_causality::Kind;
use skewline_model::overlap;
use skewline_store::{FunctionId, Paradigm};
use skewline_text::units::{duration, numbered, percent, share};

use super::breakdown::{thread_label, working};
use super::finding::{Basis, Finding, GRAVE, LEAST_NS, NOTABLE};
use super::places::{own_function, place};
use super::standstill::lead;
use crate::profile::Profile;
use crate::views::{self, WaitRow};

pub(super) fn findings(profile: &Profile) -> Vec<Finding> {
    let writer = Writer { profile };
    let rows = Vec::from_iter(&profile.threads);
    let processes = rows.chunk_by(|first, second| std::ptr::eq(first.0, second.0));
    let busy: BTreeSet<_> = processes
        .flat_map(|rows| working(rows, Basis::Cpu))
        .map(|row| (row.0.index, row.1.number))
        .collect();
    let is_loss = |wait: &WaitRow| match wait.dependency {
        // Without a cause, it may as well be a time limit or idling. And a thread that only ever
        // waits for work is not held up.
        Kind::Condition => {
            wait.cause.is_some() && busy.contains(&(wait.waiter.process.index, wait.thread))
        }
        kind => matches!(kind, Kind::Lock | Kind::Barrier | Kind::Tasks),
    };
    let all = Vec::from_iter(views::waits(profile).filter(is_loss));
    // The first thread comes to the same code by another path than the others.
    let mut by_call = BTreeMap::<_, Vec<&WaitRow>>::new();
    all.iter().for_each(|wait| {
        by_call
            .entry((place(&wait.path, &profile.run.functions), wait.dependency))
            .or_default()
            .push(wait)
    });
    by_call.values().filter_map(|waits| writer.held_up(waits)).chain(writer.serial()).collect()
}

struct Writer<'a> {
    profile: &'a Profile<'a>,
}

fn sum<'a>(waits: impl Iterator<Item = &'a &'a WaitRow<'a>>) -> u64 {
    waits.fold(0, |sum, wait| sum.saturating_add(wait.wait_ns))
}

impl Writer<'_> {
    fn own_function(&self, path: &[FunctionId]) -> &str {
        own_function(path, &self.profile.run.functions).unwrap_or("code without a name")
    }

    /// The selected time of the threads that wait or are waited for.
    fn involved_ns(&self, waits: &[&WaitRow]) -> u64 {
        let threads = waits.iter().flat_map(|wait| wait.cause.into_iter().chain([wait.waiter]));
        let threads = BTreeMap::from_iter(threads.map(|it| (it.id(), it.life_ns())));
        let window_ns = self.profile.selection.window_ns();
        threads
            .into_values()
            .fold(0, |sum, life_ns| sum.saturating_add(overlap(&window_ns, life_ns)))
    }

    /// The waits in one call, of all threads and processes, the costliest first.
    fn held_up(&self, waits: &[&WaitRow]) -> Option<Finding> {
        let (kind, cost_ns, all_ns) =
            (waits[0].dependency, sum(waits.iter()), self.involved_ns(waits));
        let is_at_least = |least, ns| {
            ns >= LEAST_NS && share(ns, all_ns.max(self.profile.run.duration_ns)) >= least
        };
        let least = if matches!(kind, Kind::Lock | Kind::Barrier) { NOTABLE } else { GRAVE };
        is_at_least(least, cost_ns).then_some(())?;
        let cause = |wait: &WaitRow| wait.cause_thread;
        let mut by_cause = BTreeMap::<_, u64>::new();
        waits.iter().for_each(|wait| *by_cause.entry(cause(wait)).or_default() += wait.wait_ns);
        let (&culprit, &caused_ns) = by_cause.iter().max_by_key(|&(_, ns)| ns)?;
        let worst = waits.iter().find(|wait| cause(wait) == culprit)?;
        let notable = || waits.iter().filter(|wait| wait.wait_ns >= waits[0].wait_ns / 20);
        let victims: BTreeSet<u32> =
            notable().filter(|wait| cause(wait) == culprit).map(|wait| wait.thread).collect();
        // In a balanced team each waits for the other about as long, by chance.
        let suffered_ns =
            sum(waits.iter().filter(|wait| Some(wait.thread) == culprit)) * victims.len() as u64;
        let is_one_sided = caused_ns >= 3 * suffered_ns
            && caused_ns >= cost_ns / 2
            && is_at_least(least, caused_ns.saturating_sub(suffered_ns));
        let amount =
            |ns| format!("{} ({} of these threads' time)", duration(ns), percent(ns, all_ns));
        let (lead, place) = (
            lead(self.profile, notable().map(|wait| wait.waiter.process)),
            place(&worst.path, &self.profile.run.functions),
        );
        let wait = |threads: &BTreeSet<u32>| {
            format!(
                "{lead}{} {}",
                &numbered("thread", threads.iter().copied())[1..],
                if threads.len() == 1 { "waits" } else { "wait" }
            )
        };
        let everyone = wait(&notable().map(|wait| wait.thread).collect());
        let (doing, advice) = self.meanwhile(worst, is_one_sided);
        let (finding, cost_ns) = match worst.cause.map(|cause| cause.thread) {
            None => (
                format!(
                    "{everyone} in {place} for {}, for a thread that is not known.",
                    amount(cost_ns)
                ),
                cost_ns,
            ),
            Some(cause) if is_one_sided => {
                let (who, name) = (wait(&victims), thread_label(cause));
                (
                    format!(
                        "{who} for {name} in {place} for {}, while thread {} {doing}.",
                        amount(caused_ns),
                        cause.number
                    ),
                    caused_ns,
                )
            }
            Some(_) if kind == Kind::Lock => (
                format!(
                    "{everyone} for one another in {place} for {}, while the holder {doing}.",
                    amount(cost_ns)
                ),
                cost_ns,
            ),
            Some(_) if is_at_least(GRAVE, cost_ns) => (
                format!(
                    "{everyone} for one another in {place} for {}, while the late one {doing}.",
                    amount(cost_ns)
                ),
                cost_ns,
            ),
            Some(_) => return None,
        };
        Some(Finding {
            kind: worst.kind,
            finding,
            cost_ns,
            advice,
            function: worst.path.last().copied(),
        })
    }

    /// What the cause was doing, and the next step.
    fn meanwhile(&self, wait: &WaitRow, is_one_sided: bool) -> (String, String) {
        let (functions, path) =
            (&self.profile.run.functions, wait.cause_path.as_deref().unwrap_or_default());
        let (name, last) =
            (self.own_function(path), path.last().copied().unwrap_or(FunctionId::NOT_SAMPLED));
        let is_openmp =
            wait.path.last().is_some_and(|&call| functions[call].paradigm == Paradigm::OpenMp);
        let doing = match last {
            _ if functions[last].is_mpi() || functions[last].is_synchronisation() => {
                format!("is itself in {}", place(path, functions))
            }
            FunctionId::ASLEEP => format!("is off the CPU under {name}"),
            FunctionId::PAUSED => "computes with recording paused".to_owned(),
            FunctionId::NOT_SAMPLED => format!("is somewhere under {name}"),
            _ if wait.dependency == Kind::Lock => format!("is in {name}"),
            _ => format!("computes in {name}"),
        };
        let advice = match wait.dependency {
            _ if wait.cause.is_none() => "If it is shared with another process, look at what that one does meanwhile.".to_owned(),
            _ if last == FunctionId::PAUSED => "Measure without that pause to see what it does there.".to_owned(),
            Kind::Lock if last == FunctionId::ASLEEP => "Do not sleep or wait for input while holding it, and give each thread a core.".to_owned(),
            Kind::Lock => format!("Do less of {name} while holding the lock, or split the lock and its data."),
            _ if functions[last].is_mpi() => "Overlap the messages with the threads' work.".to_owned(),
            _ if last == FunctionId::ASLEEP => "It sleeps, does input or output, or shares its core; take that out of the parallel part.".to_owned(),
            Kind::Condition => format!("Speed up {name}, or give it more threads."),
            Kind::Tasks => "Make the tasks smaller, or wait for them later.".to_owned(),
            _ if !is_one_sided => "No one thread is slow: synchronise less often, hand out work as threads become free, and give each a core.".to_owned(),
            _ if is_openmp => format!("Spread the work of {name} more evenly, in a loop with schedule(dynamic)."),
            _ => format!("Spread the work of {name} more evenly over the threads."),
        };
        (doing, advice)
    }

    fn serial(&self) -> Option<Finding> {
        let teams = Vec::from_iter(
            self.profile.causality.serial.iter().filter(|serial| serial.members > 1),
        );
        let worst = teams.iter().max_by_key(|serial| serial.serial_ns)?;
        let window_ns = self.profile.selection.window_ns();
        let alone = worst.location.resolve(self.profile.run);
        let life_ns = overlap(&window_ns, alone.life_ns());
        let cost_ns = teams.iter().fold(0u64, |sum, serial| {
            sum.saturating_add(serial.serial_ns.saturating_mul(serial.members as u64 - 1))
        });
        let name = self.own_function(&worst.path);
        // Amdahl's law: this is what the idle threads make of the team's whole time.
        let lost = share(worst.serial_ns, life_ns) * (1.0 - 1.0 / worst.members as f64);
        (worst.serial_ns >= 5 * LEAST_NS && lost >= 0.1).then(|| Finding {
            kind: "serial",
            finding: format!(
                "{}hread {} is alone outside parallel regions for {} ({} of its time), mostly in {name}.",
                lead(self.profile, [alone.process].into_iter()),
                alone.thread.number,
                duration(worst.serial_ns),
                percent(worst.serial_ns, life_ns)
            ),
            cost_ns,
            advice: format!(
                "Make {name} parallel; until then, no number of threads gains more than a factor of {:.1}.",
                life_ns as f64 / worst.serial_ns as f64
            ),
            function: worst.path.last().copied(),
        })
    }
}
