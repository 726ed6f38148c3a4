//! A whole run, put together from its images.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use skewline_format::manifest;
use skewline_sys::process::Machine;

use crate::directory::{open_regular, source_of, write_atomically};
use crate::dismissal::Dismissals;
use crate::family::{Family, assemble};
use crate::image::Source;
use crate::plugins::{report_idle_plugins, report_uncovered_work};
use crate::workers::{Portable, encode};
use crate::{
    Clock, Correction, Counter, Directory, Fate, Functions, Gaps, Launchers, OpenError, Process,
    Settings, Workers, clock, cpu_time, deferred, linked, metadata, mpi, signal_name,
};
use skewline_format::chunk::checksum;
use skewline_format::files::TRACE_SUFFIX;
use skewline_format::mpi::GLOO_WORLD;

pub struct Run {
    pub path: PathBuf,
    pub command: Vec<String>,
    /// The requests that were in force, such as `cpu@500Hz`.
    pub sources: Vec<String>,
    pub settings: Settings,
    /// All but the launchers, by rank and then by start.
    pub processes: Vec<Process>,
    pub launchers: Launchers,
    /// From the first start to the last end, of any process.
    pub duration_ns: u64,
    /// How far times on different hosts may be off, once messages have been used to align them.
    pub clock_error_ns: Option<u64>,
    pub functions: Functions,
    pub counters: Vec<Counter>,
    pub gaps: Gaps,
    pub workers: Workers,
    /// Of every process, the launchers too.
    ends: Vec<(Clock, u64)>,
}

impl Run {
    /// Finishes what can be finished; where the directory is read-only, reads it as it is.
    pub fn open(path: &Path) -> Result<Run, OpenError> {
        Ok(Run::open_with(&Directory::open(path)?, Workers::default()))
    }

    /// The same for several workers, all of which call this. Every analysis of the run is then
    /// collective too, and only the lead's result is whole.
    pub fn open_with(directory: &Directory, workers: Workers) -> Run {
        let machine = Machine::this();
        let (mut images, mut contents, functions) =
            metadata::read_all(directory, &machine, &workers);
        let mut run = Run {
            path: directory.path.clone(),
            command: directory.values(manifest::COMMAND),
            sources: directory.values(manifest::SOURCE),
            settings: Settings::of(directory),
            processes: Vec::new(),
            launchers: Launchers::default(),
            duration_ns: 0,
            clock_error_ns: None,
            functions,
            counters: Vec::new(),
            gaps: Gaps::default(),
            workers,
            ends: Vec::new(),
        };
        if !directory.has_whole_manifest() {
            run.gaps.damaged(
                skewline_format::files::MANIFEST,
                "it is missing or damaged, so the command and its sources may be wrong",
            );
        }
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
        let (mut reapings, noted, unread) = run.workers.broadcast(Workers::LEAD, || {
            let mut gaps = Gaps::default();
            (directory.noted_exits(&mut gaps), deferred::read(directory, &mut gaps), gaps)
        });
        run.gaps.merge(&unread);
        for (image, contents) in images.iter().zip(&mut contents) {
            reapings.extend(contents.take_reapings(&image.identity));
        }
        deferred::join(&mut images, &mut contents, noted, &mut reapings);
        deferred::find_living(&mut images, &machine, &run.workers);
        run.gaps.merge(&run.workers.broadcast(Workers::LEAD, || {
            let mut gaps = Gaps::default();
            let uses_mpi = contents.iter().any(|contents| contents.mpi.ranks > 0);
            crate::absentees::report(directory, &images, uses_mpi, &mut gaps);
            gaps
        }));
        let clocks = clock::align(&images);
        let dismissals = Dismissals::new(&images, &contents);
        let family = Family::new(&images, reapings);
        family.report_unmeasured(&mut run.gaps);
        let assemble =
            |((image, contents), clock)| assemble(image, contents, clock, &family, &mut run.gaps);
        // Of a file that is lost altogether there is only its gap; how its process ended is not known.
        let is_known = |(process, _): &(Process, _)| {
            !process.threads.is_empty() || !matches!(process.source, Source::Trace(_))
        };
        let (mut processes, readings): (Vec<_>, Vec<_>) =
            images.into_iter().zip(contents).zip(clocks).map(assemble).filter(is_known).unzip();
        dismissals.apply(&mut processes);
        let has_clocks =
            run.has_source("cpu") || readings.iter().any(|image| image.clocks.is_some());
        cpu_time::account(&mut processes, &readings, has_clocks);
        cpu_time::trace_descent(&mut processes, &readings);
        run.ends = processes.iter().map(|process| (process.clock, process.end_ticks)).collect();
        run.measure_duration();
        report_idle_plugins(&run.sources, &processes, &mut run.gaps);
        crate::python::name_processes(&mut processes);
        if run.has_source("mpi") {
            crate::python::report_unrecorded_gloo(&processes, &run.functions, &mut run.gaps);
        }
        run.launchers = Launchers::set_aside(&mut processes);
        run.processes = processes;
        mpi::number_ranks(&mut run.processes, &mut run.gaps);
        linked::drop_unwanted_gaps(&run.sources, &mut run.gaps);
        run.processes.sort_by_key(|process| {
            (
                process.rank.is_none(),
                process.rank,
                process.clock.time_ns(process.start_ticks),
                process.pid,
            )
        });
        let places = FxHashMap::from_iter(run.processes.iter().map(|it| it.index).zip(0..));
        for process in &mut run.processes {
            let moved = |index: &usize| places.get(index).copied();
            (process.index, process.starter) =
                (places[&process.index], process.starter.as_ref().and_then(moved));
            process.children = process.children.iter().filter_map(moved).collect();
        }
        report_uncovered_work(&run.processes, &mut run.gaps);
        run.report_fates();
        run
    }

    /// Whether this worker can read the process's code and events.
    pub fn holds(&self, process: &Process) -> bool {
        process.worker == self.workers.index()
    }

    /// It changes with the run's files and with the release, as anything saved about the run must.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), self.duration_ns).hash(&mut hasher);
        for Process { file_name, .. } in &self.processes {
            let file = std::fs::metadata(self.path.join(file_name)).ok();
            (file_name, file.map(|file| (file.len(), file.modified().ok()))).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Collective. `make` is too, and gives all workers the same. Once the run is finished its
    /// result is kept in the file `name`, if that can be written.
    pub fn remembered<T: Portable>(&mut self, name: &str, make: impl FnOnce(&mut Run) -> T) -> T {
        let (path, workers) = (self.path.join(name), self.workers.clone());
        let is_finished = self.processes.iter().all(|it| it.file_name.ends_with(TRACE_SUFFIX));
        let fingerprint = (is_finished && workers.is_lead()).then(|| self.fingerprint());
        let load = || {
            let mut bytes = Vec::new();
            open_regular(&path).ok()?.read_to_end(&mut bytes).ok()?;
            let (saved, sum, value): (_, u32, Vec<u8>) = postcard::from_bytes(&bytes).ok()?;
            (Some(saved) == fingerprint && sum == checksum(&value))
                .then(|| postcard::from_bytes(&value).ok())?
        };
        workers.broadcast(Workers::LEAD, load).unwrap_or_else(|| {
            let value = make(self);
            if let Some(fingerprint) = fingerprint {
                let bytes = encode(&value);
                let _ = write_atomically(&path, |file| {
                    file.write_all(&encode(&(fingerprint, checksum(&bytes), bytes)))
                });
            }
            value
        })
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
        let shown = self.processes.iter_mut().map(|process| &mut process.clock);
        for clock in shown.chain(self.ends.iter_mut().map(|(clock, _)| clock)) {
            let Correction { offset_ns, drift } = correction(clock.domain);
            *clock = clock.corrected(Correction { offset_ns: offset_ns - origin_ns, drift });
        }
        self.measure_duration();
    }

    /// What its ranks communicate through.
    pub fn library_of_ranks(&self) -> &'static str {
        let mut worlds = self.processes.iter().filter_map(|it| it.mpi.as_ref()).peekable();
        if worlds.peek().is_some() && worlds.all(|it| it.name == GLOO_WORLD) {
            GLOO_WORLD
        } else {
            "MPI"
        }
    }

    pub fn has_source(&self, name: &str) -> bool {
        self.sources.iter().any(|request| source_of(request) == name)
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
