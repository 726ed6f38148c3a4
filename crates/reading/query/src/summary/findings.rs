//! What is worth the user's attention, as sentences.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use skewline_model::{Activity, LocationId};
use skewline_store::{FunctionId, Paradigm};
use skewline_text::units::{counted, duration, percent, share};

use super::breakdown::{Breakdown, breakdowns, working_threads};
use super::finding::{Basis, Finding, Spot};
use super::overview::Summary;
use super::participants::Participants;
use super::{causes, imbalance, java, placement, places, serial, standstill, transfer};
use crate::profile::Profile;

/// A cost below this share of all time is no finding.
const NOTABLE: f64 = 0.05;

/// The costliest first, but hot spots after any causes of waits.
pub fn findings(summary: &Summary, profile: &Profile) -> Vec<Finding> {
    let writer = Writer { summary, profile };
    let deadlock = standstill::deadlock(profile);
    // What stands still has no other trouble worth mentioning.
    let stalled = || profile.causality.blocked.iter().filter(|call| call.is_stalled);
    let is_stopped = stalled()
        .any(|call| deadlock.is_some() || share(call.blocked_ns, profile.run.duration_ns) > 0.1);
    let participants = Participants::new(profile);
    let costs = profile.causality.delays.costs(|pool| participants.is_loss(pool));
    let placement = placement::finding(&participants, &costs).filter(|_| !is_stopped);
    let mut all = Vec::from_iter(deadlock);
    if all.is_empty() && !is_stopped {
        all = causes::findings(&participants, &costs, placement.is_some());
        // Serial code that makes another rank wait is one cause.
        let is_new = |serial: &Finding| {
            all.iter().all(|it| {
                (it.cause_rank, &it.cause_path) != (serial.cause_rank, &serial.cause_path)
            })
        };
        all.extend(serial::finding(profile).filter(is_new));
    }
    let (has_causes, lacks_cores) = (!all.is_empty() || placement.is_some(), placement.is_some());
    all.extend(standstill::blocked(profile));
    all.extend(java::collection(profile));
    // Recorded waits say what is lost. Samples can only guess at it, where threads wait in other ways.
    let (is_explained, explained_ns) =
        (!all.is_empty(), all.iter().map(|it| it.cost_ns).fold(0, u64::saturating_add));
    if profile.causality.regions.iter().all(|it| it.shares_ns.len() < 2) && !is_stopped {
        all.extend(
            imbalance::across_threads(summary, profile).filter(|it| it.cost_ns / 2 > explained_ns),
        );
    }
    all.extend(
        [
            writer.kernel(),
            writer.processes(),
            writer.overhead(),
            java::compilation(profile),
            java::tracing(profile),
        ]
        .into_iter()
        .flatten(),
    );
    all.extend(placement);
    all.extend(super::io::finding(profile));
    all.extend(super::gpu::findings(profile));
    let is_explained = is_explained || all.iter().any(|found| found.kind == "device");
    match profile.communication() {
        _ if is_stopped => {}
        Some(communication) if communication.loads.len() > 1 || stalled().next().is_some() => {
            all.extend(writer.hot_spots().into_iter().take(1));
            all.extend(transfer::finding(communication, profile))
        }
        communication => {
            all.extend(writer.hot_spots());
            all.extend(
                imbalance::across_ranks(summary, profile)
                    .into_iter()
                    .chain(writer.asleep().filter(|_| !is_explained)),
            );
            // The waits of a single rank are known if no peer's calls are missing.
            match communication.filter(|communication| communication.has_all_ranks) {
                Some(communication) => all.extend(transfer::finding(communication, profile)),
                None => all.extend(writer.mpi()),
            }
        }
    }
    all.extend(super::arrays::finding(profile));
    // Calls whose waits are not known, or that lacked a core, would pass for slow transfers.
    if lacks_cores || crate::bounds::timeline_end_ns(profile.run).is_some() {
        all.retain(|found| found.kind != "transfer");
    }
    // A hot spot's time is no loss, so it cannot be weighed against one.
    let has_causes =
        has_causes || all.iter().any(|found| matches!(found.kind, "imbalance" | "transfer"));
    all.sort_by_key(|found| (has_causes && found.kind == "hot-spot", Reverse(found.cost_ns)));
    all
}

struct Writer<'a> {
    summary: &'a Summary,
    profile: &'a Profile<'a>,
}

impl Writer<'_> {
    fn name(&self, function: FunctionId) -> &str {
        &self.profile.run.functions[function].name
    }

    fn is_notable(&self, ns: u64) -> bool {
        share(ns, self.summary.total_ns) >= NOTABLE
    }

    /// Such as `2.51 s (42% of CPU time)`.
    fn amount(&self, ns: u64) -> String {
        let whole = if self.summary.basis == Basis::Cpu {
            "CPU time"
        } else {
            "the time in instrumented functions"
        };
        format!("{} ({} of {whole})", duration(ns), percent(ns, self.summary.total_ns))
    }

    /// The spot's function with its caller.
    fn place(&self, spot: &Spot) -> String {
        match spot
            .path
            .iter()
            .rfind(|&&function| function != spot.function && !function.is_stand_in())
        {
            Some(&caller) => format!("{} under {}", self.name(spot.function), self.name(caller)),
            None => self.name(spot.function).to_owned(),
        }
    }

    fn sum(&self, value: fn(&Breakdown) -> u64) -> u64 {
        self.summary
            .breakdowns
            .iter()
            .fold(0, |sum, breakdown| sum.saturating_add(value(breakdown)))
    }

    fn hot_spots(&self) -> Vec<Finding> {
        let lines = self.profile.hottest_lines();
        let spots = self.summary.spots_of(Activity::Compute);
        let spots =
            spots.filter(|spot| !java::is_housekeeping(self.profile, spot)).take(5).enumerate();
        let finding = |(_, spot): (usize, &Spot)| {
            let function = &self.profile.run.functions[spot.function];
            let calls = spot
                .calls
                .map(|calls| format!(" in {}", counted(calls, "call")))
                .unwrap_or_default();
            let own_caller = spot
                .path
                .iter()
                .map(|&caller| &self.profile.run.functions[caller])
                .rfind(|caller| caller.module.is_some() && caller.paradigm != Paradigm::System);
            let advice = match (lines.get(&spot.function), &function.file, &function.module) {
                _ if let Some(advice) = java::advice(self.profile, spot) => advice,
                _ if let Some(caller) = own_caller.filter(|_| function.paradigm == Paradigm::System) => {
                    format!("It is part of the C library, so call it less, starting with {}.", caller.name)
                }
                (Some((file, line)), ..) => format!("Start tuning at {file}:{line}, its hottest line."),
                (_, Some(file), _) => format!("Start tuning it, in {file}{}.", function.line.map(|line| format!(":{line}")).unwrap_or_default()),
                _ if self.summary.basis == Basis::Timed => "Tune it or call it less; `--view tree` has its callers.".to_owned(),
                (_, _, Some(module)) => format!("Tune it or call it less; with debug information for {module}, the report names its hottest line."),
                _ if function.is_openmp_construct() => "Build it with -g, and the report names its hottest line.".to_owned(),
                _ if spot.function != FunctionId::UNKNOWN => "Tune it or call it less; `--view tree` has its callers.".to_owned(),
                _ => "This code was generated at run time, so it has no names; see its callers with `--view tree`.".to_owned(),
            };
            let finding = format!("{} takes {}{calls}.", function.name, self.amount(spot.ns));
            Finding {
                kind: "hot-spot",
                finding,
                cost_ns: spot.ns,
                advice,
                function: Some(spot.function),
                ..Finding::default()
            }
        };
        let whole_ns = self.summary.total_ns.max(self.profile.run.duration_ns.min(
            self.profile.selection.window_ns().end - self.profile.selection.window_ns().start,
        ));
        let matters = |index, ns| {
            if index == 0 {
                share(ns, whole_ns) >= 0.01
            } else {
                self.is_notable(ns) && share(ns, whole_ns) >= 0.01
            }
        };
        spots.filter(|(index, spot)| matters(*index, spot.ns)).map(finding).collect()
    }

    fn mpi(&self) -> Option<Finding> {
        let (spot, cost_ns) =
            (self.summary.spots_of(Activity::Mpi).next()?, self.sum(|breakdown| breakdown.mpi_ns));
        let most = self.summary.breakdowns.iter().max_by_key(|breakdown| breakdown.mpi_ns)?;
        self.is_notable(cost_ns).then(|| Finding {
            kind: "mpi",
            finding: format!("MPI calls take {}, the most on {} and in {}.", self.amount(cost_ns), most.label, self.place(spot)),
            cost_ns,
            advice: "A rank spins in MPI while it waits for another: even out the work first, then send fewer, larger messages.".to_owned(),
            function: Some(spot.function),
            ..Finding::default()
        })
    }

    fn kernel(&self) -> Option<Finding> {
        let (spot, cost_ns) = (
            self.summary.spots_of(Activity::Kernel).next()?,
            self.sum(|breakdown| breakdown.kernel_ns),
        );
        // Loading an MPI library takes each rank tens of milliseconds there, whatever it does later.
        let ranks = self.profile.communication().map_or(0, |all| all.loads.len() as u64);
        (self.is_notable(cost_ns) && cost_ns > ranks * 100_000_000).then(|| Finding {
            kind: "kernel",
            finding: format!("The kernel takes {}, the most for {}.", self.amount(cost_ns), self.place(spot)),
            cost_ns,
            advice: "Make fewer and larger system calls there; if it makes none, these are page faults, so reuse memory.".to_owned(),
            function: Some(spot.function),
            ..Finding::default()
        })
    }

    fn processes(&self) -> Option<Finding> {
        const MANY: u64 = 100;
        let spot =
            self.summary.spots.iter().find(|spot| spot.function == FunctionId::START_AND_EXIT)?;
        let mut programs = BTreeMap::<&str, (u64, u64)>::new();
        let rows = self.profile.threads.iter().filter(|(process, ..)| process.mpi.is_none());
        // The copy of a shell that goes on to be another program is no run of the shell.
        let rows = rows.filter(|(process, ..)| process.fate != skewline_store::Fate::Replaced);
        for (process, _, totals) in rows.filter(|(.., totals)| totals.outside_cpu_ns > 0) {
            let (cpu_ns, count) = programs.entry(&process.program).or_default();
            (*cpu_ns, *count) = (cpu_ns.saturating_add(totals.outside_cpu_ns), *count + 1);
        }
        let runs: u64 = programs.values().map(|&(_, count)| count).sum();
        let (program, (_, count)) = programs.into_iter().max_by_key(|&(_, most)| most)?;
        (share(spot.ns, self.summary.total_ns) >= 0.25 && runs >= MANY).then(|| Finding {
            kind: "processes",
            finding: format!(
                "Starting and ending processes takes {}, the most for {} of {program}. Loading Skewline into each is a part of that.",
                self.amount(spot.ns),
                counted(count, "run"),
            ),
            cost_ns: spot.ns,
            advice: format!("Start {program} less often, and give each run more to do."),
            function: Some(spot.function),
            ..Finding::default()
        })
    }

    fn asleep(&self) -> Option<Finding> {
        // With too few samples for the rest of the summary, the CPU clocks still tell this much.
        let mut breakdowns = breakdowns(self.profile, Basis::Cpu);
        // A process that only waits for the others, as the end of a pipeline does, loses no time.
        let most_ns = breakdowns.iter().map(Breakdown::busy_ns).max().unwrap_or(0);
        breakdowns.retain(|breakdown| breakdown.busy_ns() >= most_ns / 20);
        let cost_ns =
            breakdowns.iter().fold(0u64, |sum, breakdown| sum.saturating_add(breakdown.asleep_ns));
        // A recorded wait is for another thread.
        let working = BTreeSet::from_iter(
            working_threads(self.profile).map(|row| LocationId::of_thread(row.0, row.1.number)),
        );
        let waits = self
            .profile
            .causality
            .waits
            .iter()
            .filter(|it| !it.kind.is_between_ranks() && working.contains(&it.waiter));
        let cost_ns = waits.fold(cost_ns, |ns, wait| ns.saturating_sub(wait.wait_ns));
        let all_ns = cost_ns.saturating_add(self.profile.sum(|totals| totals.cpu_ns));
        let most = breakdowns.iter().max_by_key(|breakdown| breakdown.asleep_ns)?;
        (self.profile.is_sampled() && share(cost_ns, all_ns) >= 0.2 && cost_ns > 10_000_000).then(|| Finding {
            kind: "asleep",
            finding: format!("Working threads are asleep for {} ({} of their time), the longest in {}.", duration(cost_ns), percent(cost_ns, all_ns), most.label),
            cost_ns,
            advice: "They wait for input, output, a timer or another process; `-e io` shows the time in input and output.".to_owned(),
            function: None,
            ..Finding::default()
        })
    }

    fn overhead(&self) -> Option<Finding> {
        let spot = self
            .summary
            .spots
            .iter()
            .find(|spot| spot.function == FunctionId::RUNTIME && self.is_notable(spot.ns))?;
        let rows = crate::flat::flat(&self.profile.tree, self.profile.run);
        let most_called =
            rows.iter().filter(|row| row.own.calls > 0).max_by_key(|row| row.own.calls)?;
        let function = &self.profile.run.functions[most_called.function];
        let name = &function.name;
        // No filter applies to wrapped calls, and most of those are polls that only pass the time.
        (function.module.is_some() && !places::is_call(function) && function.paradigm != Paradigm::Java).then(|| Finding {
            kind: "overhead",
            finding: format!(
                "Recording calls takes {}, which makes short functions look slower than they are.",
                self.amount(spot.ns)
            ),
            cost_ns: spot.ns,
            advice: match counted(most_called.own.calls, "call") {
                calls if function.is_annotation() => {
                    format!("Move the annotation {name} ({calls}) out of its loop.")
                }
                calls if self.profile.counted.hot.contains(&most_called.function) => format!(
                    "Only the calls of its hooks are left, so build {name} ({calls}) without -finstrument-functions."
                ),
                calls => format!(
                    "Exclude {name} ({calls}) with --filter, or build it without -finstrument-functions; `report --write-filter FILE` writes a filter."
                ),
            },
            function: Some(most_called.function),
            ..Finding::default()
        })
    }
}
