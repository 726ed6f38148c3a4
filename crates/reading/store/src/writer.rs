//! Writing a run whose events come from somewhere else than the runtime.

use std::fs::File;
use std::io;

use rustc_hash::FxHashMap;
use skewline_format::chunk::{Header, Stream};
use skewline_format::files::{Stem, TRACE_SUFFIX};

use crate::Directory;
use crate::directory::write_atomically;
use crate::disk::{TraceWriter, pack};

/// The finished file of one process.
pub struct ProcessWriter<'a> {
    trace: TraceWriter<'a>,
    sequences: FxHashMap<(Stream, u32), u32>,
}

impl ProcessWriter<'_> {
    /// Fills in the header's sequence number, sizes and checksum.
    pub fn add(&mut self, header: Header, payload: &[u8]) -> io::Result<()> {
        let next = self.sequences.entry((header.stream, header.thread)).or_default();
        let sequence = std::mem::replace(next, *next + 1);
        self.trace.add(&pack(Header { sequence, ..header }, payload))
    }
}

impl Directory {
    /// Adds a process for each of `stems`, with the chunks that `write` gives it by its index.
    pub fn write_processes(
        &self,
        stems: &[Stem],
        mut write: impl FnMut(usize, &mut ProcessWriter) -> io::Result<()>,
    ) -> io::Result<()> {
        let stems: Vec<String> = stems.iter().map(Stem::to_string).collect();
        for (index, stem) in stems.iter().enumerate() {
            write_atomically(&self.file(stem, TRACE_SUFFIX), |file: &mut File| {
                let (trace, sequences) = (TraceWriter::new(file), FxHashMap::default());
                let mut process = ProcessWriter { trace, sequences };
                write(index, &mut process)?;
                process.trace.close()
            })?;
        }
        self.write_roster(&stems)
    }
}
