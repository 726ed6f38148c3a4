//! Finishing: the log and live file of a process that has ended become one compressed file with
//! names and an index, which needs no other file to be read.

use std::collections::BTreeSet;
use std::io;

use rayon::prelude::*;
use skewline_format::chunk::{Header, Stream};
use skewline_format::files::{COPY_SUFFIX, LIVE_SUFFIX, LOG_SUFFIX, TRACE_SUFFIX};
use skewline_format::live::HeaderCopy;
use skewline_format::record::Record;
use skewline_sys::process::Machine;

use crate::Directory;
use crate::clock::reading_now;
use crate::directory::write_atomically;
use crate::disk::{Payloads, TraceWriter, pack};
use crate::image::{Image, Liveness};
use crate::naming::Namer;

/// Chunks that are compressed side by side; this bounds the memory that finishing takes.
const BATCH: usize = 64;

impl Directory {
    /// Finishes every process that has ended and whose rank is wanted. It may be interrupted,
    /// repeated, and run by several readers at once. After an error the run still reads.
    pub fn finish(&self, is_wanted: impl Fn(Option<u32>) -> bool + Sync) -> io::Result<()> {
        self.finish_with(&Namer::default(), &self.unfinished_stems(), is_wanted)
    }

    pub(crate) fn finish_with(
        &self,
        namer: &Namer,
        stems: &BTreeSet<String>,
        is_wanted: impl Fn(Option<u32>) -> bool + Sync,
    ) -> io::Result<()> {
        let machine = Machine::this();
        let finish = |stem: &String| {
            let mut image = Image::load(self, stem, &machine);
            if image.liveness != Liveness::Ended || !is_wanted(image.identity.rank) {
                return Ok(None);
            }
            if !image.is_finished() {
                write_atomically(&self.file(stem, TRACE_SUFFIX), |file| {
                    write_trace(&mut image, namer, &machine, TraceWriter::new(file))
                })?;
            }
            for suffix in [COPY_SUFFIX, LIVE_SUFFIX, LOG_SUFFIX] {
                // Another reader may have been quicker.
                let _ = std::fs::remove_file(self.file(stem, suffix));
            }
            Ok(Some(stem.clone()))
        };
        let finished = stems.par_iter().map(finish).filter_map(Result::transpose);
        self.write_roster(&finished.collect::<io::Result<Vec<_>>>()?)
    }
}

fn write_trace(
    image: &mut Image,
    namer: &Namer,
    machine: &Machine,
    mut trace: TraceWriter,
) -> io::Result<()> {
    // What gives the events their meaning goes first, where it survives a copy that is cut short.
    trace.add(&outcome_chunk(image, machine))?;
    let names = namer.lasting_names(image)?;
    add_names(&mut trace, &names, 0)?;
    let file_name = image.file_name();
    for batch in image.chunks.chunks(BATCH) {
        let packed = batch.par_iter().with_min_len(8).map_init(
            || image.source.reader(),
            |reader, chunk| reader.read(chunk).map(|payload| pack(chunk.header, payload)),
        );
        for result in packed.collect::<Vec<_>>() {
            match result {
                Ok(chunk) => trace.add(&chunk)?,
                // The log is about to be removed, so it must not be a passing failure to read it.
                Err(error) if error.raw_os_error().is_some() => return Err(error),
                Err(error) => image.gaps.damaged(&file_name, error),
            }
        }
    }
    let mut gaps = Payloads::default();
    for gap in image.gaps.iter() {
        gaps.push(&Record::Gap {
            kind: gap.kind.as_bytes(),
            count: gap.count,
            message: gap.message.as_bytes(),
        });
    }
    add_names(&mut trace, &gaps, names.0.len() as u32)?;
    trace.close()
}

fn add_names(trace: &mut TraceWriter, names: &Payloads, first_sequence: u32) -> io::Result<()> {
    (first_sequence..).zip(&names.0).try_for_each(|(sequence, payload)| {
        trace.add(&pack(Header { stream: Stream::NAMES, sequence, ..Header::default() }, payload))
    })
}

fn outcome_chunk(image: &Image, machine: &Machine) -> (Header, Vec<u8>) {
    let HeaderCopy {
        magic: _,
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
    } = image.outcome;
    let mut outcome = Payloads::default();
    outcome.push(&Record::Outcome {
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
    });
    let sync = reading_now(image, machine).unwrap_or_default();
    // A process that was stopped as it started has no identity, and that is no damage.
    let sequence = u32::from(!image.chunks.is_empty());
    pack(Header { stream: Stream::PROCESS, sequence, sync, ..Header::default() }, &outcome.0[0])
}
