//! A made-up MPI job with one rank on each host, written as the runtime would write it.

use skewline_format::chunk::{Header, Lane};
use skewline_format::mpi::{list, pattern};
use skewline_format::record::{Record, clock};
use skewline_format::{Ids, SyncPoint, files, live, stream};
use skewline_store::Run;
use skewline_store::disk::plain_chunk;
use tempfile::TempDir;

pub const MS: u64 = 1_000_000;
const CALLS: [&str; 4] = ["MPI_Init", "MPI_Send", "MPI_Recv", "MPI_Barrier"];
const WORLD: u32 = 1;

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

pub struct Host {
    skew: Skew,
    events: Vec<u8>,
    last_ticks: u64,
}

impl Host {
    /// What its monotonic clock shows at a true time.
    pub fn ticks(&self, true_ns: u64) -> u64 {
        let drift = self.skew.drift + self.skew.bend * true_ns as f64 / 1e9;
        (1 << 40) + (true_ns as f64 * (1.0 + drift)) as u64
    }

    fn put(&mut self, record: &Record, true_ns: u64) {
        let ticks = self.ticks(true_ns);
        self.events.extend(encoded(record, ticks - std::mem::replace(&mut self.last_ticks, ticks)));
    }

    fn call(&mut self, name: &str, [enter_ns, exit_ns]: [u64; 2], detail: Record) {
        let region = CALLS.iter().position(|&call| call == name).unwrap() as u32 + 1;
        self.put(&Record::Enter { region }, enter_ns);
        self.put(&detail, enter_ns);
        self.put(&Record::Elapse {}, exit_ns);
        self.events.extend(stream::word(stream::EXIT, 0).to_le_bytes());
    }
}

fn encoded(record: &Record, step: u64) -> Vec<u8> {
    let mut buffer = [0; 256];
    let length = stream::encode(record, step, &mut buffer).unwrap();
    buffer[..length].to_vec()
}

pub struct Cluster {
    pub hosts: Vec<Host>,
    /// The sender and its true time, then the receiver and its true time.
    pub messages: Vec<[(usize, u64); 2]>,
    seed: u64,
}

impl Cluster {
    /// Calls may follow from 2 ms on.
    pub fn new(skews: &[Skew]) -> Cluster {
        let host = |&skew| {
            let mut host = Host { skew, events: Vec::new(), last_ticks: 1 << 40 };
            host.call("MPI_Init", [0, MS], Record::Elapse {});
            host
        };
        Cluster { hosts: skews.iter().map(host).collect(), messages: Vec::new(), seed: 1 }
    }

    /// From 2 to 6 µs.
    fn latency_ns(&mut self) -> u64 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        2000 + (self.seed >> 33) % 4000
    }

    /// The receiver is there from `posted_ns` on.
    pub fn message(&mut self, (from, sent_ns): (usize, u64), (to, posted_ns): (usize, u64)) {
        let arrival_ns = sent_ns.max(posted_ns) + self.latency_ns();
        let send = Record::Send {
            communicator: WORLD,
            peer: to as u32,
            tag: 0,
            bytes: 8,
            request: 0,
            flags: 0,
        };
        let receive = Record::Receive {
            communicator: WORLD,
            peer: from as i64,
            tag: 0,
            request: 0,
            flags: 0,
        };
        self.hosts[from].call("MPI_Send", [sent_ns, sent_ns + 300], send);
        self.hosts[to].call("MPI_Recv", [posted_ns, arrival_ns], receive);
        self.messages.push([(from, sent_ns), (to, arrival_ns)]);
    }

    pub fn barrier(&mut self, arrivals_ns: &[u64]) {
        let record = Record::Collective {
            communicator: WORLD,
            pattern: pattern::BARRIER,
            root: -1,
            bytes: 0,
            request: 0,
            flags: 0,
        };
        for (host, &enter_ns) in arrivals_ns.iter().enumerate() {
            let exit_ns = arrivals_ns.iter().max().unwrap() + self.latency_ns();
            self.hosts[host].call("MPI_Barrier", [enter_ns, exit_ns], record);
        }
    }

    /// A killed job has only its first sync points, and its live files as they were.
    pub fn open(&self, is_killed: bool) -> (TempDir, Run) {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join(files::MANIFEST), "skewline-run 1\nsource mpi\n")
            .unwrap();
        for (rank, host) in self.hosts.iter().enumerate() {
            let write = |suffix: &str, bytes: Vec<u8>| {
                std::fs::write(folder.path().join(format!("node{rank}-7-1-0.{suffix}")), bytes)
                    .unwrap()
            };
            write(files::LOG_SUFFIX, self.log(rank));
            let state = if is_killed { live::state::RUNNING } else { live::state::EXITED };
            let end_ticks = if is_killed { host.ticks(0) } else { host.last_ticks };
            let mut header =
                [live::MAGIC, state.into(), end_ticks, end_ticks].map(u64::to_le_bytes).concat();
            header.resize(live::HEADER_BYTES, 0);
            // An empty window for definitions.
            header.extend([0u32, 64, Lane::DEFINITIONS.0.into()].map(u32::to_le_bytes).concat());
            header.resize(live::HEADER_BYTES + live::WINDOW_HEADER_BYTES + 64, 0);
            write(files::LIVE_SUFFIX, header);
        }
        let run = Run::open(folder.path()).unwrap();
        (folder, run)
    }

    fn log(&self, rank: usize) -> Vec<u8> {
        let (host, name, ranks) =
            (&self.hosts[rank], format!("node{rank}"), self.hosts.len() as u32);
        let identity = Record::Identity {
            host: name.as_bytes(),
            boot_id: name.as_bytes(),
            pid_namespace: 1,
            pid: 7,
            parent_pid: 1,
            birth: 1,
            image: 0,
            rank: rank as i64,
            program: b"solver",
            clock: clock::MONOTONIC_NS,
            realtime_ns: (1u64 << 60).saturating_add_signed(host.skew.offset_ns),
            time_namespace: 1,
        };
        let (ticks, everybody) = (host.ticks(0), [0, 1, ranks]);
        let mut definitions = vec![
            Record::ThreadStart { thread: 1, tid: 7, parent: 0, ticks, name: b"solver" },
            Record::MpiWorld { rank: rank as u32, ranks, job: b"" },
            Record::Communicator { id: WORLD, parent: 0, tag: 0, flags: 0 },
            Record::Members {
                communicator: WORLD,
                list: list::LOCAL,
                runs: Ids::Plain(&everybody),
            },
        ];
        definitions.extend((1..).zip(CALLS).map(|(id, name)| Record::CallRegion {
            id,
            name: name.as_bytes(),
            path: 0,
            flags: 0,
        }));
        let header = |lane| Header {
            lane,
            sync: SyncPoint { ticks, monotonic_ns: ticks },
            ..Header::default()
        };
        let events = Header {
            thread: 1,
            first_ticks: ticks,
            last_ticks: host.last_ticks,
            ..header(Lane::EVENTS)
        };
        [
            plain_chunk(header(Lane::PROCESS), &encoded(&identity, 0)),
            plain_chunk(
                header(Lane::DEFINITIONS),
                &definitions.iter().flat_map(|record| encoded(record, 0)).collect::<Vec<_>>(),
            ),
            plain_chunk(events, &host.events),
        ]
        .concat()
    }
}
