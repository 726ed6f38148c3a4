//! The bytes of a process's log and live file.

use skewline_format::chunk::{Header, Stream};
use skewline_format::record::{Record, clock};
use skewline_format::{SyncPoint, live, payload};

/// A process whose ticks are nanoseconds.
pub struct Identity<'a> {
    pub host: &'a str,
    pub boot_id: &'a [u8],
    pub pid_namespace: u64,
    pub time_namespace: u64,
    pub pid: u32,
    pub parent_pid: u32,
    pub rank: u32,
    /// Its two clocks as it starts.
    pub ticks: u64,
    pub realtime_ns: u64,
}

impl Identity<'_> {
    /// The first chunk of its log.
    pub fn chunk(&self) -> Vec<u8> {
        let &Identity { boot_id, pid_namespace, time_namespace, pid, realtime_ns, ticks, .. } =
            self;
        let identity = Record::Identity {
            host: self.host.as_bytes(),
            boot_id,
            pid_namespace,
            pid,
            parent_pid: self.parent_pid,
            birth: 1,
            image: 0,
            rank: self.rank.into(),
            program: b"solver",
            clock: clock::MONOTONIC_NS,
            realtime_ns,
            time_namespace,
        };
        let sync = SyncPoint { ticks, monotonic_ns: ticks };
        chunk(Header { stream: Stream::PROCESS, sync, ..Header::default() }, &payload(&[identity]))
    }

    pub fn file_name(&self, suffix: &str) -> String {
        format!("{}-{}-1-0.{suffix}", self.host, self.pid)
    }
}

/// Adds a record that comes `ticks` after the event before it.
pub fn push(payload: &mut Vec<u8>, record: &Record, ticks: u64) {
    let mut buffer = [0; 256];
    let length = payload::encode(record, ticks, &mut buffer).expect("made-up records are short");
    payload.extend(&buffer[..length]);
}

pub fn payload(records: &[Record]) -> Vec<u8> {
    let mut payload = Vec::new();
    records.iter().for_each(|record| push(&mut payload, record, 0));
    payload
}

pub fn chunk(header: Header, payload: &[u8]) -> Vec<u8> {
    [&header.for_plain(payload).encode(), payload].concat()
}

fn pair(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn padded(words: &[u64], length: usize) -> Vec<u8> {
    let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    bytes.resize(length, 0);
    bytes
}

/// The start of a live file. The window of the definitions must follow.
pub fn live_header(state: u32, exit_code: u32, end_ticks: u64) -> Vec<u8> {
    padded(&[live::MAGIC, pair(state, exit_code), end_ticks, end_ticks], live::HEADER_BYTES)
}

pub fn window(header: Header, payload: &[u8], capacity_bytes: usize) -> Vec<u8> {
    let words = [
        pair(payload.len() as u32, capacity_bytes as u32),
        pair(header.stream.0.into(), header.thread),
        pair(header.sequence, 0),
        header.first_ticks,
    ];
    let mut bytes = [&padded(&words, live::WINDOW_HEADER_BYTES), payload].concat();
    bytes.resize(live::WINDOW_HEADER_BYTES + capacity_bytes, 0);
    bytes
}
