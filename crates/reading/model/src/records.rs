//! Reading the streams that have records but no calls, such as those of samples and aggregates.

use std::ops::Range;

use skewline_format::payload::{Decoder, Event};
use skewline_format::record::Record;
use skewline_store::disk::{Chunk, Reader};
use skewline_store::{Gaps, Process};

pub(crate) const MALFORMED: &str = "a chunk has a malformed record";

pub struct Records<'a> {
    process: &'a Process,
    reader: Reader,
}

impl<'a> Records<'a> {
    pub fn new(process: &'a Process) -> Records<'a> {
        Records { process, reader: process.reader() }
    }

    /// Hands `each` the records of one chunk with their ticks. Damage costs the rest of the chunk.
    pub fn read(&mut self, chunk: &Chunk, gaps: &mut Gaps, mut each: impl FnMut(u64, Record)) {
        let (mut decoder, mut now) = match self.reader.read(chunk) {
            Ok(payload) => (Decoder::new(payload), chunk.header.first_ticks),
            Err(error) => return gaps.damaged(&self.process.file_name, error),
        };
        for (step, event) in decoder.by_ref() {
            now = now.saturating_add(step);
            if let Event::Record(record) = event {
                each(now, record);
            }
        }
        if !decoder.is_complete() {
            gaps.damaged(&self.process.file_name, MALFORMED);
        }
    }
}

/// The chunks of a stream that touch a window of ticks, after the last one that starts before it.
pub fn chunks<'a>(
    process: &'a Process,
    stream: &'a [Chunk],
    window: &Range<u64>,
) -> impl Iterator<Item = Chunk> + Send + use<'a> {
    let Range { start, end } = *window;
    let is_earlier = |chunk: &Chunk| chunk.header.first_ticks < start;
    let first = stream.partition_point(is_earlier).saturating_sub(1);
    let (mut all, mut lead) = (process.unbundled(&stream[first..]).peekable(), None);
    while let Some(chunk) = all.next_if(is_earlier) {
        lead = Some(chunk);
    }
    lead.into_iter().chain(all.take_while(move |chunk| chunk.header.first_ticks < end))
}
