//! What the processes of a Python program have written to pipes, which any of them may have waited for.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use skewline_format::record::{Record, RecordKind};
use skewline_model::{Cursor, Location, LocationId, Step};
use skewline_store::{Process, Run};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Write {
    pipe: u64,
    pub time_ns: u64,
    pub writer: LocationId,
}

pub(crate) struct Writes<'a> {
    run: &'a Run,
    /// In the order of [`Writes::key`].
    all: Vec<Write>,
}

/// Whether it has started a process, or Python has started it. Others are spared a pass over their events.
pub(crate) fn may_share_pipes(process: &Process) -> bool {
    process.is_worker || process.runs_python() && !process.children.is_empty()
}

/// In the order of time.
pub(crate) fn writes_of(location: Location) -> impl Iterator<Item = Write> {
    let mut cursor = Cursor::new(location, Vec::new());
    std::iter::from_fn(move || {
        loop {
            if let Step::Record(Record::PipeWrite { pipe }) =
                cursor.next_but_calls(|it| it == RecordKind::PipeWrite)?
            {
                return Some(Write { pipe, time_ns: cursor.time_ns(), writer: location.id() });
            }
        }
    })
}

impl<'a> Writes<'a> {
    /// Collective.
    pub fn new(run: &'a Run) -> Writes<'a> {
        let (mut writes, sharing) = (Writes { run, all: Vec::new() }, || {
            run.processes.iter().filter(|it| may_share_pipes(it))
        });
        if sharing().next().is_some() {
            let held =
                Vec::from_iter(sharing().filter(|it| run.holds(it)).flat_map(Location::all_in));
            let own: Vec<Write> = held.into_par_iter().flat_map_iter(writes_of).collect();
            let mut all = run.workers.all_gather(own).concat();
            all.sort_unstable_by_key(|it| (writes.key(it), it.writer));
            writes.all = all;
        }
        writes
    }

    fn key(&self, write: &Write) -> (u64, &'a str, u64) {
        (write.pipe, &write.writer.process(self.run).host, write.time_ns)
    }

    /// The last to a pipe of that host before then.
    pub fn last(&self, host: &str, pipe: u64, time_ns: u64) -> Option<Write> {
        let earlier =
            &self.all[..self.all.partition_point(|it| self.key(it) < (pipe, host, time_ns))];
        earlier.last().copied().filter(|it| self.key(it) >= (pipe, host, 0))
    }

    /// The first to a pipe of that host within the span.
    pub fn first(&self, host: &str, pipe: u64, span_ns: RangeInclusive<u64>) -> Option<Write> {
        let later = self.all.partition_point(|it| self.key(it) < (pipe, host, *span_ns.start()));
        self.all.get(later).copied().filter(|it| self.key(it) <= (pipe, host, *span_ns.end()))
    }
}
