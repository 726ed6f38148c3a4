//! Where things happen: in a thread, or in a stream of a GPU.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use skewline_store::{Process, Run, Thread};

/// The same for all workers. Ids sort by process, and within one the threads come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LocationId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stream {
    pub device: u32,
    pub number: u32,
}

impl LocationId {
    /// From the top: the process's index, 0 or the device plus 1, and the number.
    fn new(process: &Process, unit: u8, number: u32) -> LocationId {
        LocationId((process.index as u64) << 40 | u64::from(unit) << 32 | u64::from(number))
    }

    pub fn of_thread(process: &Process, number: u32) -> LocationId {
        LocationId::new(process, 0, number)
    }

    pub fn of_stream(process: &Process, Stream { device, number }: Stream) -> LocationId {
        LocationId::new(process, device.min(254) as u8 + 1, number)
    }

    pub fn process(self, run: &Run) -> &Process {
        &run.processes[self.process_index()]
    }

    pub fn process_index(self) -> usize {
        (self.0 >> 40) as usize
    }

    /// The thread's number, unless it is a stream.
    pub fn thread(self) -> Option<u32> {
        self.stream().is_none().then_some(self.0 as u32)
    }

    pub fn stream(self) -> Option<Stream> {
        let device = ((self.0 >> 32) as u8).checked_sub(1)?;
        Some(Stream { device: device.into(), number: self.0 as u32 })
    }

    /// It must be a thread's.
    pub fn resolve(self, run: &Run) -> Location<'_> {
        let process = self.process(run);
        Location { process, thread: process.thread_numbered(self.0 as u32) }
    }
}

/// A location that records events of its own. A stream's are among those of its process's threads.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub process: &'a Process,
    pub thread: &'a Thread,
}

impl<'a> Location<'a> {
    pub fn all_in(process: &'a Process) -> impl DoubleEndedIterator<Item = Location<'a>> + Clone {
        process.threads.iter().map(move |thread| Location { process, thread })
    }

    pub fn all(run: &'a Run) -> impl Iterator<Item = Location<'a>> + Clone {
        run.processes.iter().flat_map(Location::all_in)
    }

    pub fn id(self) -> LocationId {
        LocationId::of_thread(self.process, self.thread.number)
    }

    pub fn life_ns(self) -> Range<u64> {
        self.process.life_ns_of(self.thread)
    }

    pub fn end_ticks(self) -> u64 {
        self.thread.end_ticks.unwrap_or(self.process.end_ticks)
    }

    /// Until when the calls that are open after its last event are known to have lasted.
    pub fn last_known_ticks(self) -> u64 {
        let Location { process, thread } = self;
        let has_failed = !process.is_recorded_to_end && process.bounds.timeline_end.is_none();
        match thread.events.last().filter(|_| has_failed) {
            Some(last) => last.header.last_ticks,
            None => process.bounds.within_timeline(self.end_ticks()),
        }
    }
}
