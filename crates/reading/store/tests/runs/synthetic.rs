//! A process that has ended without being finished.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skewline_format::chunk::{HEADER_BYTES, Header, Stream};
use skewline_format::files::{self, LIVE_SUFFIX, LOG_SUFFIX};
use skewline_format::record::Record;
use skewline_format::{Ids, live, payload};
use skewline_store::Run;
use skewline_synthetic::files::{Identity, chunk, live_header, payload, window};
use skewline_sys::process::Machine;
use tempfile::TempDir;

/// Above the kernel's limit, so no process has it.
pub const PID: u32 = 1 << 23;
pub const EXIT_CODE: u32 = 3;
const WINDOW_CAPACITY_BYTES: usize = 8 << 10;

/// The same cases on every run, and no files left behind.
pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// Stream, thread and sequence.
pub type Key = (Stream, u32, u32);
/// The payloads of all threads.
pub type Contents = BTreeMap<Key, Vec<u8>>;

pub fn key(header: &Header) -> Key {
    (header.stream, header.thread, header.sequence)
}

#[derive(Clone, Debug)]
pub struct Synthetic {
    /// Stream, thread and payload, in the order of the log.
    pub chunks: Vec<(Stream, u32, Vec<u8>)>,
}

/// Some payloads shrink and some do not, so that every codec is used.
pub fn synthetic() -> impl Strategy<Value = Synthetic> {
    let words = |most_region: u32, most_ticks: u64| {
        let word = (0..=most_region, 0..=most_ticks)
            .prop_map(|(region, ticks)| payload::word(region, ticks).to_le_bytes());
        vec(word, 1..200).prop_map(|words| (Stream::EVENTS, words.concat()))
    };
    let samples = (vec(1..500u32, 0..30), 1..20usize).prop_map(|(sites, count)| {
        let sites = Ids::Plain(&sites);
        let sample = Record::Sample { flags: 0, weight_ns: 1000, excess_ns: 0, kept: 0, sites };
        (Stream::SAMPLES, payload(&[sample]).repeat(count))
    });
    let noise = words(payload::MAX_WORD_REGION, payload::MAX_WORD_TICKS);
    let chunk = (prop_oneof![words(2, 60), noise, samples], 1..=3u32)
        .prop_map(|((stream, payload), thread)| (stream, thread, payload));
    vec(chunk, 1..30).prop_map(|chunks| Synthetic { chunks })
}

impl Synthetic {
    fn numbered(&self) -> Vec<(Header, &[u8])> {
        let mut counts = BTreeMap::<_, u32>::new();
        let numbered = (1..).zip(&self.chunks).map(|(index, &(stream, thread, ref payload))| {
            let sequence =
                *counts.entry((stream, thread)).and_modify(|last| *last += 1).or_default();
            let first_ticks = index << 24;
            (Header { stream, thread, sequence, first_ticks, ..Header::default() }, &payload[..])
        });
        numbered.collect()
    }

    pub fn contents(&self) -> Contents {
        self.numbered().iter().map(|(header, payload)| (key(header), payload.to_vec())).collect()
    }

    /// The last chunk of each stream is in its window. With `is_appended` it is in the log as well,
    /// as after a kill between the append and the reset.
    pub fn write(&self, is_appended: bool) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        let (chunks, mut log) = (self.numbered(), identity_chunk());
        let mut live = live_header(live::state::EXITED, EXIT_CODE, 0);
        let definitions = Header { stream: Stream::DEFINITIONS, ..Header::default() };
        live.extend(window(definitions, &threads(), WINDOW_CAPACITY_BYTES));
        for (index, &(header, payload)) in chunks.iter().enumerate() {
            let is_last = chunks[index + 1..]
                .iter()
                .all(|(later, _)| (later.stream, later.thread) != (header.stream, header.thread));
            if is_last {
                live.extend(window(header, payload, WINDOW_CAPACITY_BYTES));
            }
            if is_appended || !is_last {
                log.extend(chunk(header, payload));
            }
        }
        let manifest = "skewline-run 1\ncommand solver\ncommand 50%25\nlater-key value\n";
        std::fs::write(folder.path().join(files::MANIFEST), manifest).unwrap();
        folder.write(LOG_SUFFIX, &log);
        folder.write(LIVE_SUFFIX, &live);
        folder
    }
}

fn identity_chunk() -> Vec<u8> {
    let machine = Machine::this();
    let identity = Identity {
        parent_pid: 1,
        host: "node",
        boot_id: machine.boot_id.as_bytes(),
        pid_namespace: machine.pid_namespace,
        time_namespace: machine.time_namespace,
        pid: PID,
        rank: 5,
        ticks: 1,
        realtime_ns: 1 << 60,
    };
    identity.chunk()
}

fn threads() -> Vec<u8> {
    payload(&[1, 2, 3].map(|thread| Record::ThreadStart {
        thread,
        tid: PID + thread,
        parent: thread - 1,
        ticks: 1,
        name: b"worker",
    }))
}

pub struct Folder(TempDir);

impl Folder {
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&self, suffix: &str) -> PathBuf {
        self.path().join(format!("node-{PID}-1-0.{suffix}"))
    }

    pub fn read(&self, suffix: &str) -> Vec<u8> {
        std::fs::read(self.file(suffix)).unwrap()
    }

    pub fn write(&self, suffix: &str, bytes: &[u8]) {
        std::fs::write(self.file(suffix), bytes).unwrap();
    }

    /// Opens the run, which finishes it, and reads every chunk of every thread.
    pub fn open(&self) -> Opened {
        let run = Run::open(self.path()).unwrap();
        let mut contents = Contents::new();
        let mut is_damaged = run.gaps.iter().any(|gap| gap.kind == "damaged-file");
        for process in &run.processes {
            let (mut reader, threads) = (process.reader(), process.threads.iter());
            for chunk in threads
                .flat_map(|thread| [&thread.events, &thread.samples])
                .flat_map(|stream| process.unbundled(stream))
            {
                match reader.read(&chunk) {
                    Ok(payload) => {
                        assert_eq!(contents.insert(key(&chunk.header), payload.to_vec()), None);
                    }
                    Err(_) => is_damaged = true,
                }
            }
        }
        Opened { run, contents, is_damaged }
    }
}

pub struct Opened {
    pub run: Run,
    pub contents: Contents,
    /// A report would have a `damaged-file` gap.
    pub is_damaged: bool,
}

/// The chunks of an undamaged file, and where each lies.
pub fn chunks_of(file: &[u8]) -> Vec<(Header, Range<usize>)> {
    let (mut chunks, mut start) = (Vec::new(), 0);
    while start < file.len() {
        let header = Header::decode(&file[start..]).expect("chunks follow one another");
        let end = start + HEADER_BYTES + header.stored_bytes as usize;
        chunks.push((header, start..end));
        start = end;
    }
    chunks
}
