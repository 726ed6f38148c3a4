//! A whole run, put together from its images.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use skewline_format::live::state;
use skewline_format::manifest;
use skewline_sys::process::Machine;

use crate::annotations::{report_idle_plugins, report_uncovered_work};
use crate::fate::Reaping;
use crate::image::{Identity, Image, Source};
use crate::naming::Namer;
use crate::process::Contents;
use crate::roles::{self, Evidence};
use crate::{
    Clock, Correction, Counter, Directory, Fate, Functions, Gaps, Mpi, OpenError, Process, clock,
    signal_name,
};

pub struct Run {
    pub path: PathBuf,
    pub command: Vec<String>,
    /// The requests that were in force, such as `cpu@500Hz`.
    pub sources: Vec<String>,
    /// Those that did work, by rank and then by start.
    pub processes: Vec<Process>,
    /// The programs that only started others, or ended at once.
    pub left_out: Vec<String>,
    /// Those of them that have tallies and are no launchers: their files and allocations count.
    /// Also those that ran a plugin for their host or the job.
    pub helpers: Vec<Process>,
    /// From the first start to the last end, of any process.
    pub duration_ns: u64,
    /// How far times on different hosts may be off, once messages have been used to align them.
    pub clock_error_ns: Option<u64>,
    pub functions: Functions,
    pub counters: Vec<Counter>,
    pub gaps: Gaps,
    /// Of every process, those that are left out too.
    ends: Vec<(Clock, u64)>,
}

impl Run {
    /// Finishes what can be finished; where the directory is read-only, reads it as it is.
    pub fn open(path: &Path) -> Result<Run, OpenError> {
        let (directory, namer, machine) =
            (Directory::open(path)?, Namer::default(), Machine::this());
        let _ = directory.finish_with(&namer, |_| true);
        let mut run = Run {
            path: path.to_owned(),
            command: directory.values(manifest::COMMAND),
            sources: directory.values(manifest::SOURCE),
            processes: Vec::new(),
            left_out: Vec::new(),
            helpers: Vec::new(),
            duration_ns: 0,
            clock_error_ns: None,
            functions: Functions::default(),
            counters: Vec::new(),
            gaps: Gaps::default(),
            ends: Vec::new(),
        };
        if !directory.has_manifest() {
            run.gaps.damaged(
                skewline_format::files::MANIFEST,
                "it is missing or damaged, so the command is not known",
            );
        }
        let mut images: Vec<Image> = directory
            .expected_stems()
            .par_iter()
            .map(|stem| Image::load(&directory, stem, &machine))
            .collect();
        let clocks = clock::align(&images, &machine);
        let mut contents: Vec<Contents> = images
            .iter_mut()
            .map(|image| Contents::read(image, &namer, &mut run.functions))
            .collect();
        run.functions.tell_overloads_apart();
        run.counters = contents
            .iter()
            .map(|contents| &contents.counters)
            .max_by_key(|all| all.len())
            .cloned()
            .unwrap_or_default();
        for (kind, message) in
            directory.values(manifest::GAP).iter().filter_map(|gap| gap.split_once(' '))
        {
            run.gaps.add(kind, 1, message);
        }
        let mut reapings = directory.noted_exits(&mut run.gaps);
        reapings.extend(
            contents.iter_mut().flat_map(|contents| std::mem::take(&mut contents.reapings)),
        );
        let family = Family::new(&images, reapings, machine);
        family.report_unmeasured(&mut run.gaps);
        let assemble =
            |((image, contents), clock)| assemble(image, contents, clock, &family, &mut run.gaps);
        // Of a file that is lost altogether there is only its gap; how its process ended is not known.
        let is_known = |(process, _): &(Process, Evidence)| {
            !process.threads.is_empty() || matches!(process.source, Source::Log(_))
        };
        let (processes, evidence): (Vec<_>, Vec<_>) =
            images.into_iter().zip(contents).zip(clocks).map(assemble).filter(is_known).unzip();
        run.ends = processes.iter().map(|process| (process.clock, process.end_ticks)).collect();
        run.measure_duration();
        report_idle_plugins(&run.sources, &processes, &mut run.gaps);
        for (is_shown, process) in
            roles::workers(&processes, &evidence, &run.functions).into_iter().zip(processes)
        {
            if is_shown {
                run.processes.push(process);
                continue;
            }
            run.left_out.push(process.program.clone());
            let has_series = !process.annotations.series.is_empty();
            if has_series || !process.tallies.is_empty() && !roles::is_launcher(&process) {
                run.helpers.push(process);
            }
        }
        run.processes.sort_by_key(|process| {
            (
                process.rank.is_none(),
                process.rank,
                process.clock.time_ns(process.start_ticks),
                process.pid,
            )
        });
        report_uncovered_work(&run.processes, &run.helpers, &mut run.gaps);
        run.report_fates();
        Ok(run)
    }

    fn measure_duration(&mut self) {
        self.duration_ns =
            self.ends.iter().map(|(clock, ticks)| clock.time_ns(*ticks)).max().unwrap_or(0);
    }

    /// Corrects the times of each [`Clock::domain`]. The run then starts at 0 again.
    pub fn correct_clocks(&mut self, correction: impl Fn(usize) -> Correction) {
        let starts = self
            .ends
            .iter()
            .map(|(clock, _)| clock.corrected(correction(clock.domain)).anchor_ns());
        let origin_ns = starts.min().unwrap_or(0) as f64;
        let shown =
            self.processes.iter_mut().chain(&mut self.helpers).map(|process| &mut process.clock);
        for clock in shown.chain(self.ends.iter_mut().map(|(clock, _)| clock)) {
            let Correction { offset_ns, drift } = correction(clock.domain);
            *clock = clock.corrected(Correction { offset_ns: offset_ns - origin_ns, drift });
        }
        self.measure_duration();
    }

    pub fn has_source(&self, name: &str) -> bool {
        self.sources.iter().any(|request| request.split(['@', ':']).next() == Some(name))
    }

    fn report_fates(&mut self) {
        let mut groups = BTreeMap::<Fate, Vec<String>>::new();
        for process in self.processes.iter().filter(|process| process.fate.is_cut_short()) {
            groups.entry(process.fate).or_default().push(process.label());
        }
        for (fate, labels) in groups {
            let (is, was) = if labels.len() == 1 { ("is", "was") } else { ("are", "were") };
            let (kind, what) = match fate {
                Fate::Killed(Some(signal)) if fate.is_crash() => {
                    ("killed", format!("crashed with {}", signal_name(signal)))
                }
                Fate::Killed(Some(signal)) => {
                    ("killed", format!("{was} killed by {}", signal_name(signal)))
                }
                Fate::Killed(None) => {
                    ("killed", format!("{was} killed or crashed, by a signal that no parent saw"))
                }
                Fate::Running => ("running", format!("{is} still running")),
                _ => (
                    "running",
                    format!("{is} still running on another machine, or {was} killed there"),
                ),
            };
            let more = labels
                .len()
                .checked_sub(5)
                .filter(|&more| more > 0)
                .map(|more| format!(" and {more} more"))
                .unwrap_or_default();
            self.gaps.add(
                kind,
                labels.len() as u64,
                format!("{}{more} {what}", labels[..labels.len().min(5)].join(", ")),
            );
        }
    }
}

type Pid = (String, u32);
/// Boot, namespace, pid and birth.
type Lineage = (String, u64, u32, u64);

fn lineage(identity: &Identity) -> Lineage {
    (identity.boot_id.clone(), identity.pid_namespace, identity.pid, identity.birth)
}

/// What the images of a run know about one another.
struct Family {
    images: FxHashSet<(Pid, u64, u32)>,
    /// The wall clock at each process's last `exec`, across which its host's name may change.
    latest_starts: FxHashMap<Lineage, u64>,
    machine: Machine,
    parents: FxHashSet<Pid>,
    reapings: FxHashMap<Pid, Vec<Reaping>>,
}

impl Family {
    fn new(images: &[Image], all: Vec<Reaping>, machine: Machine) -> Family {
        let identities = || images.iter().map(|image| &image.identity);
        let mut reapings = FxHashMap::<Pid, Vec<Reaping>>::default();
        all.into_iter().for_each(|reaping| {
            reapings.entry((reaping.host_key.clone(), reaping.pid)).or_default().push(reaping)
        });
        let mut latest_starts = FxHashMap::<Lineage, u64>::default();
        for identity in identities() {
            let latest_ns = latest_starts.entry(lineage(identity)).or_default();
            *latest_ns = identity.realtime_ns.max(*latest_ns);
        }
        Family {
            latest_starts,
            machine,
            images: identities()
                .map(|id| ((id.host_key.clone(), id.pid), id.birth, id.image))
                .collect(),
            parents: identities().map(|id| (id.host_key.clone(), id.parent_pid)).collect(),
            reapings,
        }
    }

    /// A pid may have been used again, so this is the first note after the image started.
    fn reaping(&self, image: &Image) -> Option<&Reaping> {
        let start_ns = image.identity.start.map_or(0, |start| start.monotonic_ns);
        let notes = self.reapings.get(&(image.identity.host_key.clone(), image.identity.pid))?;
        notes
            .iter()
            .filter(|note| note.monotonic_ns >= start_ns)
            .min_by_key(|note| note.monotonic_ns)
    }

    fn report_unmeasured(&self, gaps: &mut Gaps) {
        let measured: FxHashSet<&Pid> = self.images.iter().map(|(pid, ..)| pid).collect();
        // These are the statuses of a child whose `exec` failed.
        let has_run = |note: &Reaping| !matches!(note.fate(), Fate::Exited(126 | 127 | 255));
        let count = self
            .reapings
            .iter()
            .filter(|(pid, notes)| !measured.contains(pid) && notes.iter().any(has_run))
            .count();
        if count > 0 {
            let message = "processes ran but left no record: they are static or set-user-id, or could not write here";
            gaps.add("unmeasured-process", count as u64, message);
        }
    }
}

fn assemble(
    image: Image,
    contents: Contents,
    clock: Clock,
    family: &Family,
    gaps: &mut Gaps,
) -> (Process, Evidence) {
    let (identity, outcome) = (&image.identity, image.outcome);
    let pid = (identity.host_key.clone(), identity.pid);
    let has_successor =
        family.images.contains(&(pid.clone(), identity.birth, identity.image.wrapping_add(1)))
            || outcome.state == state::REPLACED
                && family.latest_starts[&lineage(identity)] > identity.realtime_ns;
    let reaping = family.reaping(&image);
    let fate = Fate::of(&image, has_successor, reaping);
    let threads: Vec<_> = contents.threads.into_values().collect();
    let first_ticks = threads.iter().map(|thread| thread.start_ticks).min();
    let start_ticks =
        identity.start.map(|start| start.ticks).or(first_ticks).unwrap_or(clock.ticks(0));
    let chunks = threads
        .iter()
        .flat_map(|thread| thread.events.last().into_iter().chain(thread.samples.last()));
    let seen = chunks
        .map(|chunk| chunk.header.last_ticks)
        .chain(threads.iter().map(|thread| thread.end_ticks.unwrap_or(thread.start_ticks)));
    let told_ns = match fate {
        Fate::Running => image
            .shares_clock_with(&family.machine)
            .then(|| skewline_sys::clock::read_ns(libc::CLOCK_MONOTONIC)),
        _ => reaping
            .filter(|_| outcome.state == state::RUNNING && !has_successor)
            .map(|reaping| reaping.monotonic_ns),
    };
    let end_ticks = seen
        .chain([start_ticks, outcome.end_ticks])
        .chain(told_ns.map(|ns| clock.ticks_at_monotonic(ns)))
        .max()
        .unwrap_or(start_ticks);
    let is_starter = fate == Fate::Replaced || family.parents.contains(&pid);
    let mpi = Some(Mpi { parent_pid: identity.parent_pid, ..contents.mpi })
        .filter(|mpi| mpi.rank < mpi.ranks);
    let process = Process {
        host: identity.host.clone(),
        pid: identity.pid,
        rank: mpi.as_ref().map(|mpi| mpi.rank).or(identity.rank),
        mpi,
        annotations: contents.annotations,
        program: identity.program.clone(),
        fate,
        clock,
        start_ticks,
        end_ticks,
        is_recorded_to_end: outcome.failure == 0,
        threads,
        tallies: contents.tallies,
        subjects: contents.subjects,
        file_name: image.file_name(),
        code: contents.code,
        source: image.source,
    };
    gaps.merge(&image.gaps);
    gaps.merge(&contents.gaps);
    if outcome.state == state::REPLACED && !has_successor {
        let message = format!(
            "{} ran unmeasured: it is static or set-user-id, or it ended as it started",
            contents.exec_path
        );
        gaps.add("unmeasured-process", 1, message);
    }
    report_losses(&process, &outcome, gaps);
    (process, Evidence { cpu_ns: outcome.cpu_ns, is_starter })
}

fn report_losses(process: &Process, outcome: &skewline_format::live::HeaderCopy, gaps: &mut Gaps) {
    if outcome.failure != 0 {
        let (cause, seconds) = (
            std::io::Error::from_raw_os_error(outcome.failure as i32),
            process.clock.time_ns(outcome.failure_ticks) as f64 / 1e9,
        );
        gaps.add(
            "lost-events",
            1,
            format!("{} stopped recording at {seconds:.3} s: {cause}", process.label()),
        );
    }
    if outcome.lost_events > 0 {
        gaps.add("lost-events", outcome.lost_events, "events were dropped: they came in a signal handler that interrupted another event, or in a thread without buffers");
    }
    if outcome.unmatched_exits > 0 {
        gaps.add("unmatched-exits", outcome.unmatched_exits, "functions returned that were not open, as happens with coroutines; call paths around them are wrong");
    }
    // Threads that are running when the process ends have each used a little since their last sample.
    let unseen_ns = outcome.used_cpu_ns.saturating_sub(outcome.cpu_ns);
    if unseen_ns > (outcome.used_cpu_ns / 10).max(50_000_000) {
        gaps.add(
            "unsampled-time",
            1,
            format!(
                "{} used {:.2} s of CPU time in threads that were not being sampled",
                process.label(),
                unseen_ns as f64 / 1e9
            ),
        );
    }
}
