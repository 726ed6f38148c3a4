//! The chunks of one program image, whether its process is finished, dead or still running.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skewline_format::SyncPoint;
use skewline_format::chunk::{Header, Stream};
use skewline_format::files::{COPY_SUFFIX, LIVE_SUFFIX, LOG_SUFFIX, Stem, TRACE_SUFFIX};
use skewline_format::live::{self, HeaderCopy};
use skewline_format::payload::Decoder;
use skewline_format::record::{self, Record};
use skewline_sys::process::{Machine, Status};

use crate::directory::open_regular;
use crate::disk::{self, Chunk, Place, Reader, Scan, Snapshot};
use crate::{Directory, Gaps, text};

pub(crate) const RECORDED_NOTHING: &str = "processes recorded nothing: the disk was full, a limit on \
    files or memory was too low, or they were stopped as they started";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// As it is in file names.
    pub(crate) host_key: String,
    pub(crate) host: String,
    pub(crate) boot_id: String,
    pub(crate) pid_namespace: u64,
    pub(crate) time_namespace: u64,
    pub(crate) pid: u32,
    pub(crate) parent_pid: u32,
    pub(crate) birth: u64,
    pub(crate) image: u32,
    pub(crate) rank: Option<u32>,
    pub(crate) program: String,
    pub(crate) counts_cycles: bool,
    pub(crate) realtime_ns: u64,
    /// `None` if the chunk with the identity is lost; the file's name then gave what it could.
    #[serde(with = "crate::portable::sync_point")]
    pub(crate) start: Option<SyncPoint>,
}

impl Identity {
    /// The `image` of one that has no files.
    pub(crate) const UNNUMBERED: u32 = u32::MAX - 1;
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Liveness {
    Running,
    Ended,
    /// It ran on another machine, and has not said that it ended.
    Unknown,
}

/// Where an image's chunks are. A finished file is opened for each use, so that a run of many
/// ranks does not need a descriptor for each; a log is held open, since finishing removes it.
#[derive(Serialize, Deserialize)]
pub(crate) enum Source {
    Trace(#[serde(skip)] PathBuf),
    Log(#[serde(skip)] Option<Arc<File>>),
    /// A log for which no descriptor could be spared.
    ClosedLog(#[serde(skip)] PathBuf),
}

impl Source {
    pub(crate) fn reader(&self) -> Reader {
        Reader::new(match self {
            Source::Trace(path) | Source::ClosedLog(path) => open_regular(path).ok().map(Arc::new),
            Source::Log(file) => file.clone(),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Image {
    pub(crate) stem: String,
    pub(crate) source: Source,
    /// Sorted by stream, thread and sequence, each once.
    #[serde(skip)]
    pub(crate) chunks: Vec<Chunk>,
    pub(crate) identity: Identity,
    #[serde(with = "crate::portable::Outcome")]
    pub(crate) outcome: HeaderCopy,
    pub(crate) liveness: Liveness,
    pub(crate) gaps: Gaps,
    /// The rest is for readers, and not for finishing.
    pub(crate) worker: usize,
    /// Ticks and nanoseconds of the moments that its host's clock is drawn through.
    pub(crate) readings: Vec<(u64, u64)>,
    /// Its own monotonic clock as it was read, if that is this machine's.
    pub(crate) now_ns: Option<u64>,
    /// That clock as it started, if its recording started later or never.
    pub(crate) deferred_ns: Option<u64>,
}

/// Descriptors are given out lowest first, so a high one says that few are left.
fn is_scarce(file: &File) -> bool {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.is_some_and(|limit| file.as_raw_fd() as u64 > limit / 2)
}

fn key(header: &Header) -> (Stream, u32, u32) {
    (header.stream, header.thread, header.sequence)
}

impl Image {
    /// One that has no chunks yet.
    pub(crate) fn new(stem: String, identity: Identity) -> Image {
        Image {
            stem,
            source: Source::Log(None),
            chunks: Vec::new(),
            identity,
            outcome: HeaderCopy::default(),
            liveness: Liveness::Ended,
            gaps: Gaps::default(),
            worker: 0,
            readings: Vec::new(),
            now_ns: None,
            deferred_ns: None,
        }
    }

    pub(crate) fn load(directory: &Directory, stem: &str, machine: &Machine) -> Image {
        let name = Stem::parse(stem).expect("stems come from the directory");
        let host = text(name.host);
        let identity = Identity {
            host_key: host.clone(),
            host,
            pid: name.pid,
            birth: name.birth,
            image: name.image,
            ..Identity::default()
        };
        let mut image = Image::new(stem.to_owned(), identity);
        // Asked first: a process that has ended by now has written all that is read below.
        let running = Status::of(Some(name.pid)).filter(|status| status.is_running);
        // Finishing puts the trace in place before it removes the others, so try them in this order.
        let [log, live, trace] = [LOG_SUFFIX, LIVE_SUFFIX, TRACE_SUFFIX]
            .map(|suffix| open_regular(&directory.file(stem, suffix)));
        let is_stranded = live.is_err() && directory.is_live_file_linked(stem);
        match trace {
            Ok(trace) => {
                image.source = Source::Trace(directory.file(stem, TRACE_SUFFIX));
                image.load_trace(Arc::new(trace));
            }
            Err(_) if is_stranded => {
                image
                    .load_stranded(log.ok(), open_regular(&directory.file(stem, COPY_SUFFIX)).ok());
            }
            Err(error) if log.is_err() && live.is_err() => {
                image.source = Source::Trace(directory.file(stem, TRACE_SUFFIX));
                image.damaged(TRACE_SUFFIX, error);
            }
            Err(_) => {
                let snapshot = live.and_then(|live| disk::snapshot(&live, log.as_ref().ok()));
                image.load_unfinished(log.ok(), snapshot.ok().flatten(), running.is_some());
            }
        }
        image.chunks.sort_by_key(|chunk| key(&chunk.header));
        image.chunks.dedup_by_key(|chunk| key(&chunk.header));
        image.read_process_stream();
        if !image.is_finished() {
            // A time namespace shifts the births that it shows.
            let is_running_here = running.is_some_and(|status| {
                status.birth == name.birth
                    || image.identity.start.is_some() && !image.shares_clock_with(machine)
            });
            // Finishing it here would lose what its host still has.
            let is_elsewhere =
                is_stranded && image.identity.host.as_bytes() != machine.host.as_bytes();
            image.liveness = match is_elsewhere {
                true => Liveness::Unknown,
                false => image.liveness(machine, is_running_here),
            };
            if image.chunks.is_empty() && !is_running_here && !is_stranded {
                image.gaps.add("unmeasured-process", 1, RECORDED_NOTHING);
            }
        }
        image
    }

    /// Notes what depends on the reader's machine and moment, so that all workers agree on it.
    pub(crate) fn read_clocks(&mut self, machine: &Machine, now: Option<SyncPoint>) {
        let readings = self.sync_points().chain(now).map(|sync| (sync.ticks, sync.monotonic_ns));
        self.readings = readings.collect();
        self.now_ns = self
            .shares_clock_with(machine)
            .then(|| skewline_sys::clock::read_ns(libc::CLOCK_MONOTONIC));
    }

    /// A run may have more unfinished processes than a reader has descriptors.
    pub(crate) fn spare_descriptor(&mut self, directory: &Directory) {
        if matches!(&self.source, Source::Log(Some(file)) if is_scarce(file)) {
            self.source = Source::ClosedLog(directory.file(&self.stem, LOG_SUFFIX));
        }
    }

    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.source, Source::Trace(_))
    }

    pub(crate) fn is_only_noted(&self) -> bool {
        self.identity.image == Identity::UNNUMBERED
    }

    pub(crate) fn file_name(&self) -> String {
        format!("{}.{}", self.stem, if self.is_finished() { TRACE_SUFFIX } else { LOG_SUFFIX })
    }

    fn damaged(&mut self, suffix: &str, problem: impl std::fmt::Display) {
        self.gaps.damaged(&format!("{}.{suffix}", self.stem), problem);
    }

    fn scan(&mut self, file: &File, suffix: &str) -> Scan {
        let scan =
            disk::scan(file).inspect_err(|error| self.damaged(suffix, error)).unwrap_or_default();
        if scan.skipped_bytes > 0 {
            self.damaged(
                suffix,
                format_args!("{} bytes are not part of any chunk", scan.skipped_bytes),
            );
        }
        scan
    }

    fn load_trace(&mut self, trace: Arc<File>) {
        self.chunks = disk::read_index(&trace).unwrap_or_else(|| {
            self.damaged(TRACE_SUFFIX, "it is cut short, or its index is damaged");
            self.scan(&trace, TRACE_SUFFIX).chunks
        });
    }

    /// The live file is in a folder of the image's host.
    fn load_stranded(&mut self, log: Option<File>, copy: Option<File>) {
        // Without a copy, any event may use a definition that is not here.
        let snapshot = copy.as_ref().and_then(disk::read_copy).unwrap_or_default();
        self.load_unfinished(log, Some(snapshot), false);
        let message = format!(
            "the latest events of processes on {} have not left that host; if they are still \
             in its temporary folder, `skewline report` there reads them",
            self.identity.host
        );
        self.gaps.add("stranded-events", 1, message);
    }

    fn load_unfinished(&mut self, log: Option<File>, snapshot: Option<Snapshot>, is_running: bool) {
        let logged = match &log {
            Some(log) => self.scan(log, LOG_SUFFIX).chunks,
            None => {
                self.damaged(LOG_SUFFIX, "it is missing");
                Vec::new()
            }
        };
        // A process that is starting may have set up its live file, and written, since the snapshot.
        let has_started = !is_running && !logged.is_empty();
        if snapshot.as_ref().map_or(has_started, |snapshot| snapshot.is_damaged) {
            self.damaged(
                LIVE_SUFFIX,
                "it is missing or damaged, and with it the last events of each thread",
            );
        }
        let snapshot = snapshot.unwrap_or(Snapshot { log_bytes: u64::MAX, ..Snapshot::default() });
        let is_defined = |chunk: &Chunk| {
            chunk.header.thread == 0
                || matches!(chunk.place, Place::Offset(offset) if offset < snapshot.log_bytes)
        };
        // A chunk whose append was cut short is still in its window. The sort is stable, so where
        // both exist the log's copy, which may be longer, is the one that stays.
        self.chunks = logged.into_iter().filter(is_defined).chain(snapshot.chunks).collect();
        self.outcome = snapshot.header;
        self.source = Source::Log(log.map(Arc::new));
    }

    /// Hands each record of a stream of the whole process to `each`, with its chunk's header.
    pub(crate) fn records(&mut self, stream: Stream, mut each: impl FnMut(&Header, Record)) {
        let (mut reader, file_name) = (self.source.reader(), self.file_name());
        for chunk in self.chunks.iter().filter(|chunk| chunk.header.stream == stream) {
            match reader.read(chunk) {
                Ok(payload) => {
                    Decoder::new(payload).records().for_each(|record| each(&chunk.header, record))
                }
                Err(error) => self.gaps.damaged(&file_name, error),
            }
        }
    }

    fn read_process_stream(&mut self) {
        let (mut identity, mut outcome) = (self.identity.clone(), self.outcome);
        self.records(Stream::PROCESS, |header, record| match record {
            Record::Identity {
                host,
                boot_id,
                pid_namespace,
                parent_pid,
                rank,
                program,
                clock,
                realtime_ns,
                time_namespace,
                ..
            } => {
                identity = Identity {
                    host: text(host),
                    boot_id: text(boot_id),
                    pid_namespace,
                    parent_pid,
                    rank: rank.try_into().ok(),
                    program: text(program),
                    counts_cycles: clock == record::clock::CYCLE_COUNTER,
                    realtime_ns,
                    time_namespace,
                    start: Some(header.sync),
                    ..identity.clone()
                };
            }
            Record::Outcome {
                state,
                exit_code,
                end_ticks,
                end_monotonic_ns,
                cpu_ns,
                used_cpu_ns,
                lost_events,
                unmatched_exits,
                failure,
                failure_ticks,
            } => {
                let magic = live::MAGIC;
                outcome = HeaderCopy {
                    magic,
                    state,
                    exit_code,
                    end_ticks,
                    end_monotonic_ns,
                    cpu_ns,
                    used_cpu_ns,
                    lost_events,
                    unmatched_exits,
                    failure_ticks,
                    failure,
                };
            }
            _ => {}
        });
        (self.identity, self.outcome) = (identity, outcome);
    }

    fn is_on(&self, machine: &Machine) -> bool {
        self.identity.boot_id.as_bytes() == machine.boot_id.as_bytes()
    }

    pub(crate) fn shares_clock_with(&self, machine: &Machine) -> bool {
        self.is_on(machine) && self.identity.time_namespace == machine.time_namespace
    }

    pub(crate) fn liveness(&self, machine: &Machine, is_running_here: bool) -> Liveness {
        let is_unidentified = self.identity.start.is_none();
        let is_visible = is_unidentified
            || self.is_on(machine) && self.identity.pid_namespace == machine.pid_namespace;
        let has_rebooted =
            !self.is_on(machine) && self.identity.host.as_bytes() == machine.host.as_bytes();
        match is_visible {
            true if is_running_here => Liveness::Running,
            true if !is_unidentified => Liveness::Ended,
            _ if has_rebooted || self.outcome.state == live::state::EXITED => Liveness::Ended,
            _ => Liveness::Unknown,
        }
    }

    /// The earliest and the latest moment at which the image read both clocks.
    pub(crate) fn sync_points(&self) -> impl Iterator<Item = SyncPoint> {
        let last_state = SyncPoint {
            ticks: self.outcome.end_ticks,
            monotonic_ns: self.outcome.end_monotonic_ns,
        };
        let all = || {
            self.chunks
                .iter()
                .map(|chunk| chunk.header.sync)
                .chain([last_state])
                .filter(|sync| sync.monotonic_ns != 0)
        };
        all()
            .min_by_key(|sync| sync.monotonic_ns)
            .into_iter()
            .chain(all().max_by_key(|sync| sync.monotonic_ns))
    }
}
