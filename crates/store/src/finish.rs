//! Finishing: the log and live file of a process that has ended become one compressed file with
//! names and an index, which needs no other file to be read.

use std::io;

use rayon::prelude::*;
use skewline_format::chunk::{Header, Lane};
use skewline_format::files::{LIVE_SUFFIX, LOG_SUFFIX, TRACE_SUFFIX};
use skewline_format::live::HeaderCopy;
use skewline_format::record::Record;
use skewline_sys::process::Machine;

use crate::Directory;
use crate::clock::reading_now;
use crate::disk::{Payloads, TraceWriter, pack};
use crate::image::{Image, Liveness};
use crate::naming::Namer;

/// Chunks that are compressed side by side; this bounds the memory that finishing takes.
const BATCH: usize = 64;

impl Directory {
    /// Finishes every process that has ended and whose rank is wanted. It may be interrupted,
    /// repeated, and run by several readers at once. After an error the run still reads.
    pub fn finish(&self, is_wanted: impl Fn(Option<u32>) -> bool + Sync) -> io::Result<()> {
        self.finish_with(&Namer::default(), is_wanted)
    }

    pub(crate) fn finish_with(
        &self,
        namer: &Namer,
        is_wanted: impl Fn(Option<u32>) -> bool + Sync,
    ) -> io::Result<()> {
        let machine = Machine::this();
        self.unfinished_stems().par_iter().try_for_each(|stem| {
            let mut image = Image::load(self, stem, &machine);
            if image.liveness != Liveness::Ended || !is_wanted(image.identity.rank) {
                return Ok(());
            }
            if !image.is_finished() {
                self.write_atomically(&self.file(stem, TRACE_SUFFIX), |file| {
                    write_trace(&mut image, namer, &machine, TraceWriter::new(file))
                })?;
            }
            for suffix in [LIVE_SUFFIX, LOG_SUFFIX] {
                // Another reader may have been quicker.
                let _ = std::fs::remove_file(self.file(stem, suffix));
            }
            Ok(())
        })
    }
}

fn write_trace(
    image: &mut Image,
    namer: &Namer,
    machine: &Machine,
    mut trace: TraceWriter,
) -> io::Result<()> {
    let mut names = namer.names(image);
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
    for gap in image.gaps.iter() {
        names.push(&Record::Gap {
            kind: gap.kind.as_bytes(),
            count: gap.count,
            message: gap.message.as_bytes(),
        });
    }
    for (sequence, payload) in (0..).zip(&names.0) {
        trace.add(&pack(Header { lane: Lane::NAMES, sequence, ..Header::default() }, payload))?;
    }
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
    trace.add(&pack(
        Header { lane: Lane::PROCESS, sequence: 1, sync, ..Header::default() },
        &outcome.0[0],
    ))?;
    trace.close()
}
