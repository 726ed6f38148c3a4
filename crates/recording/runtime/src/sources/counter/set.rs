//! The counters of one thread.

use skewline_format::counter::MAX_PARTS;
use skewline_format::record::Record;
use skewline_recorder::{Counts, Thread};
use skewline_sys::clock;
use skewline_sys::file::File;
use skewline_sys::signal::Blocked;
use skewline_sys::text::Lossy;

use super::event::Event;
use super::{Plan, Wanted};
use crate::interrupts;

#[derive(Clone, Copy, Default)]
pub(super) struct Set {
    /// By wanted part. A counter has all its parts or none.
    events: [Event; MAX_PARTS],
    /// The first of those that are read.
    leader: Event,
    /// For those that are sampled, a bit each, and the count at the last sample.
    sampled: u32,
    last: [u64; MAX_PARTS],
}

fn report(wanted: &Wanted, problem: core::fmt::Arguments, thread: &Thread, blocked: &Blocked) {
    thread.process.report_gap(
        "counter-failed",
        1,
        format_args!("{} {problem}", Lossy(wanted.name.as_bytes())),
        blocked,
    );
}

impl Set {
    pub fn open(all: &[Wanted], thread: &Thread, blocked: &Blocked) -> Set {
        let (mut set, mut first) = (Set::default(), 0);
        for parts in all.chunk_by(|one, other| one.counter == other.counter) {
            let (places, before) = (first..first + parts.len(), set);
            first = places.end;
            if let Err(errno) = places.clone().try_for_each(|index| set.add(index, &all[index])) {
                set.events[places].iter().for_each(|event| event.close());
                set = before;
                let reason = match errno.0 {
                    libc::EMFILE => "the program might have run out of descriptors",
                    libc::ENOSPC | libc::EINVAL => "too many counters at once",
                    libc::EACCES | libc::EPERM => "perf events were denied",
                    _ => "the kernel refused it",
                };
                report(
                    &parts[0],
                    format_args!("did not open in a thread: {reason} (errno {})", errno.0),
                    thread,
                    blocked,
                );
            }
        }
        set
    }

    fn add(&mut self, index: usize, wanted: &Wanted) -> skewline_sys::Result<()> {
        let leader = Some(self.leader).filter(|leader| leader.exists() && wanted.period == 0);
        let event = Event::open(&wanted.part, wanted.period, leader)?;
        self.events[index] = event;
        if wanted.period != 0 {
            self.sampled |= 1 << index;
            return interrupts::route_to_thread(&File::borrow(event.descriptor));
        }
        self.leader = leader.unwrap_or(event);
        Ok(())
    }

    pub fn has_group(&self) -> bool {
        self.leader.exists()
    }

    fn is_sampled(&self, index: usize) -> bool {
        self.sampled & 1 << index != 0
    }

    pub fn enable(&self) {
        let sampled =
            (0..MAX_PARTS).filter(|&index| self.is_sampled(index)).map(|index| self.events[index]);
        sampled
            .chain(self.has_group().then_some(self.leader))
            .for_each(|event| event.set_enabled(true));
    }

    /// Those that are sampled count on, so their totals stay whole.
    pub fn set_signalling(&self, is_on: bool) {
        let sampled = (0..MAX_PARTS).filter(|&index| self.is_sampled(index));
        sampled.for_each(|index| self.events[index].set_signalling(is_on));
    }

    pub fn close(&self) {
        self.events.iter().for_each(|event| event.close());
    }

    fn members<'a>(&self, all: &'a [Wanted]) -> impl Iterator<Item = &'a Wanted> {
        all.iter()
            .zip(&self.events)
            .filter(|(wanted, event)| event.exists() && wanted.period == 0)
            .map(|(wanted, _)| wanted)
    }

    fn sums<'a>(members: impl Iterator<Item = &'a Wanted>, values: [u64; MAX_PARTS]) -> Counts {
        let mut counts = Counts::default();
        for (wanted, value) in members.zip(values) {
            counts[wanted.counter] =
                counts[wanted.counter].wrapping_add(wanted.part.factor.wrapping_mul(value as i64));
        }
        counts
    }

    pub fn read(&self, all: &[Wanted]) -> Option<Counts> {
        Some(Set::sums(self.members(all), self.leader.read()?.values))
    }

    /// If `descriptor` is one of ours, has `record` take a sample that stands for the count since
    /// the last. Signals that arrive together merge, so that may be more than one period.
    pub fn on_overflow(&mut self, descriptor: i32, record: impl FnOnce(usize, u64)) -> bool {
        let is_it =
            |&index: &usize| self.is_sampled(index) && self.events[index].descriptor == descriptor;
        let Some((index, reading)) =
            (0..MAX_PARTS).find(is_it).and_then(|index| Some((index, self.events[index].read()?)))
        else {
            return false;
        };
        self.events[index].set_enabled(false);
        record(
            index,
            reading.values[0]
                .wrapping_sub(core::mem::replace(&mut self.last[index], reading.values[0])),
        );
        self.events[index].set_enabled(true);
        true
    }

    /// Any thread may call this.
    pub fn record_totals(&self, plan: &Plan, thread: &Thread, blocked: &Blocked) {
        let all = plan.wanted();
        let (group, own, ticks) = (self.leader.read(), thread.own_counts(), clock::ticks());
        let sums = group.as_ref().map(|group| Set::sums(self.members(all), group.values));
        for (index, wanted) in
            all.iter().enumerate().filter(|&(index, _)| self.events[index].exists())
        {
            if index > 0 && all[index - 1].counter == wanted.counter {
                continue;
            }
            let alone = self.is_sampled(index).then(|| self.events[index].read());
            let Some(reading) = alone.as_ref().unwrap_or(&group) else {
                if !plan.is_brief_child() {
                    let problem =
                        format_args!("stopped in a thread: the program closed its descriptor");
                    report(wanted, problem, thread, blocked);
                }
                continue;
            };
            if reading.running_ns < reading.enabled_ns - reading.enabled_ns / 100 {
                report(
                    wanted,
                    format_args!(
                        "is too low in a thread: it had to take turns with other counters"
                    ),
                    thread,
                    blocked,
                );
            }
            let total = match sums.filter(|_| alone.is_none()) {
                Some(sums) => sums[wanted.counter].wrapping_sub(own[wanted.counter]),
                None => reading.values[0] as i64,
            };
            if reading.running_ns > 0 {
                let record = Record::CounterTotal {
                    thread: thread.id(),
                    counter: wanted.counter as u32 + 1,
                    total,
                    ticks,
                };
                thread.process.define(&record, blocked);
            }
        }
    }
}
