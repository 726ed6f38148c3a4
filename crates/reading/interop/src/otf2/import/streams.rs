//! Packing events and records into chunks.

use std::io;

use skewline_format::Ids;
use skewline_format::chunk::{Header, Stream};
use skewline_format::payload::{self, EXIT, MAX_RECORD_BYTES, MAX_WORD_REGION, MAX_WORD_TICKS};
use skewline_format::record::{MAX_OPENING_DEPTH, Record};
use skewline_store::ProcessWriter;

const CHUNK_BYTES: usize = 64 << 10;

pub(super) struct StreamWriter {
    header: Header,
    /// Always with room for one more event and its opening.
    buffer: Vec<u8>,
    used: usize,
    open: Vec<u32>,
}

impl StreamWriter {
    pub fn new(stream: Stream, thread: u32) -> StreamWriter {
        let header = Header { stream, thread, ..Header::default() };
        let buffer = vec![0; CHUNK_BYTES + 2 * MAX_RECORD_BYTES];
        StreamWriter { header, buffer, used: 0, open: Vec::new() }
    }

    pub fn is_at_chunk_start(&self) -> bool {
        self.used == 0
    }

    pub fn enter(&mut self, file: &mut ProcessWriter, ticks: u64, region: u32) -> io::Result<()> {
        self.word(ticks, region);
        self.open.push(region);
        self.flush_if_full(file)
    }

    pub fn exit(&mut self, file: &mut ProcessWriter, ticks: u64) -> io::Result<()> {
        self.word(ticks, EXIT);
        self.open.pop();
        self.flush_if_full(file)
    }

    pub fn record(
        &mut self,
        file: &mut ProcessWriter,
        ticks: u64,
        record: &Record,
    ) -> io::Result<()> {
        let step = self.step(ticks);
        self.put(step, record);
        self.flush_if_full(file)
    }

    /// Starts a chunk if none is begun.
    fn step(&mut self, ticks: u64) -> u64 {
        if self.used == 0 {
            if self.header.last_ticks == 0 {
                self.header.last_ticks = ticks;
            }
            self.header.first_ticks = self.header.last_ticks;
            let (open, depth) = (&self.open, self.open.len() as u32);
            if depth > 0 {
                let regions = Ids::Plain(&open[..open.len().min(MAX_OPENING_DEPTH)]);
                let opening = Record::Opening { depth, regions };
                self.used = payload::encode(&opening, 0, &mut self.buffer).unwrap_or(0);
            }
        }
        ticks - std::mem::replace(&mut self.header.last_ticks, ticks)
    }

    /// Names are cut and lists are divided before they get here, so every record fits.
    fn put(&mut self, step: u64, record: &Record) {
        self.used += payload::encode(record, step, &mut self.buffer[self.used..]).unwrap_or(0);
    }

    fn word(&mut self, ticks: u64, region: u32) {
        let mut step = self.step(ticks);
        if region > MAX_WORD_REGION {
            return self.put(step, &Record::Enter { region });
        }
        if step > MAX_WORD_TICKS {
            self.put(std::mem::take(&mut step), &Record::Elapse {});
        }
        self.buffer[self.used..][..4].copy_from_slice(&payload::word(region, step).to_le_bytes());
        self.used += 4;
    }

    fn flush_if_full(&mut self, file: &mut ProcessWriter) -> io::Result<()> {
        if self.used < CHUNK_BYTES { Ok(()) } else { self.flush(file) }
    }

    pub fn flush(&mut self, file: &mut ProcessWriter) -> io::Result<()> {
        match std::mem::take(&mut self.used) {
            0 => Ok(()),
            used => file.add(self.header, &self.buffer[..used]),
        }
    }
}
