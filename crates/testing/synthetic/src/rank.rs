//! One rank. Callers give true times, and it records what its host's clock shows.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use skewline_format::chunk::{Header, Stream};
use skewline_format::files::{LIVE_SUFFIX, LOG_SUFFIX};
use skewline_format::mpi::list;
use skewline_format::record::Record;
use skewline_format::{Ids, live};

use skewline_format::threads::region_flags::{CONSTRUCT, TASK};

use crate::files::{self, Identity};

/// The id of `MPI_COMM_WORLD`.
pub(crate) const WORLD: u32 = 1;
/// Regions whose names start so are wrapped calls, and the others the program's own.
const WRAPPED: [&str; 6] = ["MPI_", "pthread_", "omp ", "cuda", "GIL ", "[asleep]"];

/// How a host's clocks differ from the true time.
#[derive(Clone, Copy)]
pub struct Skew {
    pub offset_ns: i64,
    pub drift: f64,
    /// The drift's own change, per second.
    pub bend: f64,
}

impl Skew {
    pub const fn new(offset_ns: i64, drift: f64) -> Skew {
        Skew { offset_ns, drift, bend: 0.0 }
    }
}

pub struct Rank {
    rank: u32,
    host: String,
    skew: Skew,
    /// These two are from id 1 on.
    pub(crate) regions: Vec<&'static str>,
    pub(crate) kernels: Vec<&'static str>,
    /// Full chunks that are not in the log yet.
    pub(crate) full: Vec<u8>,
    pub(crate) threads: Vec<Events>,
    /// Beyond those that follow from its events.
    pub definitions: Vec<Record<'static>>,
    /// The rank whose process has started it.
    pub parent: Option<u32>,
}

/// What one thread has recorded.
pub(crate) struct Events {
    /// Of the chunk that is being filled.
    pub header: Header,
    pub payload: Vec<u8>,
    pub depth: usize,
    /// The parent's id, and the ticks of its start.
    start: (u32, u64),
    pub end_ticks: Option<u64>,
}

impl Rank {
    pub(crate) fn new(rank: u32, host: String, skew: Skew) -> Rank {
        let (regions, kernels, full, threads, definitions, parent) = Default::default();
        let mut rank =
            Rank { rank, host, skew, regions, kernels, full, threads, definitions, parent };
        rank.add_thread(0, 0);
        rank
    }

    /// `parent` is an id, which is a thread's number plus 1. Returns the new thread's number.
    pub(crate) fn add_thread(&mut self, parent: u32, true_ns: u64) -> usize {
        let (ticks, thread) = (self.ticks(true_ns), self.threads.len() as u32 + 1);
        let header = Header {
            stream: Stream::EVENTS,
            thread,
            first_ticks: ticks,
            last_ticks: ticks,
            ..Header::default()
        };
        self.threads.push(Events {
            header,
            payload: Vec::new(),
            depth: 0,
            start: (parent, ticks),
            end_ticks: None,
        });
        self.threads.len() - 1
    }

    /// What its monotonic clock shows at a true time.
    pub fn ticks(&self, true_ns: u64) -> u64 {
        let drift = self.skew.drift + self.skew.bend * true_ns as f64 / 1e9;
        (1 << 40) + (true_ns as f64 * (1.0 + drift)) as u64
    }

    fn identity(&self) -> Identity<'_> {
        Identity {
            host: &self.host,
            boot_id: self.host.as_bytes(),
            pid_namespace: 1,
            time_namespace: 1,
            pid: 1_000_000 + self.rank,
            parent_pid: self.parent.map_or(1, |rank| 1_000_000 + rank),
            rank: self.rank,
            ticks: self.ticks(0),
            realtime_ns: (1u64 << 60).saturating_add_signed(self.skew.offset_ns),
        }
    }

    /// The log is opened for each write, since there may be more ranks than descriptors.
    fn append(&self, directory: &Path, bytes: &[u8]) -> io::Result<()> {
        let path = directory.join(self.identity().file_name(LOG_SUFFIX));
        File::options().create(true).append(true).open(path)?.write_all(bytes)
    }

    pub(crate) fn spill(&mut self, directory: &Path) -> io::Result<()> {
        let full = std::mem::take(&mut self.full);
        if full.is_empty() { Ok(()) } else { self.append(directory, &full) }
    }

    pub(crate) fn write(&self, directory: &Path, ranks: u32, is_killed: bool) -> io::Result<()> {
        let (identity, everybody) = (self.identity(), [0, 1, ranks]);
        let ticks = identity.ticks;
        let mut definitions = vec![
            Record::MpiWorld { rank: self.rank, ranks, job: b"" },
            Record::Communicator {
                id: WORLD,
                parent: 0,
                tag: 0,
                flags: 0,
                since_ticks: 0,
                until_ticks: 0,
            },
            Record::Members {
                communicator: WORLD,
                list: list::LOCAL,
                runs: Ids::Plain(&everybody),
            },
        ];
        for (thread, &Events { start: (parent, ticks), end_ticks, .. }) in (1..).zip(&self.threads)
        {
            definitions.push(Record::ThreadStart {
                thread,
                tid: thread,
                parent,
                ticks,
                name: b"solver",
            });
            definitions.extend(end_ticks.map(|ticks| Record::ThreadEnd {
                thread,
                ticks,
                handle: thread.into(),
                cpu_ns: 0,
            }));
        }
        definitions.extend(
            (1..)
                .zip(&self.kernels)
                .map(|(id, name)| Record::KernelName { id, name: name.as_bytes() }),
        );
        definitions.extend((1..).zip(&self.regions).map(|(id, &text)| {
            let (name, path) = (text.as_bytes(), 0);
            match text {
                "omp parallel" => Record::CallRegion { id, name, path, flags: CONSTRUCT },
                "omp task" => Record::CallRegion { id, name, path, flags: CONSTRUCT | TASK },
                _ if WRAPPED.iter().any(|start| text.starts_with(start)) => {
                    Record::CallRegion { id, name, path, flags: 0 }
                }
                _ => Record::NamedRegion { id, name },
            }
        }));
        definitions.extend(&self.definitions);
        let stream = Header { stream: Stream::DEFINITIONS, ..Header::default() };
        let log = [
            identity.chunk(),
            files::chunk(stream, &files::payload(&definitions)),
            self.full.clone(),
            self.threads.iter().flat_map(|it| files::chunk(it.header, &it.payload)).collect(),
        ];
        self.append(directory, &log.concat())?;
        let end_ticks = self.threads.iter().map(|it| it.header.last_ticks).max().unwrap_or(ticks);
        let live = match is_killed {
            true => files::live_header(live::state::RUNNING, 0, ticks),
            false => files::live_header(live::state::EXITED, 0, end_ticks),
        };
        let path = directory.join(identity.file_name(LIVE_SUFFIX));
        std::fs::write(path, [live, files::window(stream, &[], 64)].concat())
    }
}
