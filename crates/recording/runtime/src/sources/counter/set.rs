//! The counters of one thread.

use skewline_format::counter::MAX_PARTS;
use skewline_format::record::Record;
use skewline_recorder::{Counts, Thread};
use skewline_sys::clock;
use skewline_sys::file::File;
use skewline_sys::signal::Blocked;
use skewline_sys::text::Lossy;

use super::event::{Event, Reading};
use super::{Plan, Wanted};
use crate::interrupts;

/// The arrays go by wanted part. A counter has all its parts or none.
#[derive(Clone, Copy, Default)]
pub(super) struct Set {
    /// Parts may share one.
    events: [Event; MAX_PARTS],
    /// The part whose event leads the group, and the place of the part's own value in that one's reading.
    places: [[u8; 2]; MAX_PARTS],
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
            if let Err(errno) = places.clone().try_for_each(|index| set.add(index, all)) {
                let new = set.events[places].iter().filter(|it| !before.events.contains(it));
                new.for_each(|event| event.close());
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

    fn add(&mut self, index: usize, all: &[Wanted]) -> skewline_sys::Result<()> {
        let Wanted { part, period, .. } = all[index];
        let is_in_group = |&it: &usize| {
            period == 0
                && self.events[it].exists()
                && !self.is_sampled(it)
                && all[it].part.cores == part.cores
        };
        let group = || (0..index).filter(is_in_group);
        if let Some(twin) = group().find(|&it| all[it].part.place == part.place) {
            (self.events[index], self.places[index]) = (self.events[twin], self.places[twin]);
            return Ok(());
        }
        let (leader, place) = (group().next(), group().map(|it| self.places[it][1] + 1).max());
        self.events[index] = Event::open(&part, period, leader.map(|it| self.events[it]))?;
        self.places[index] = [leader.unwrap_or(index) as u8, place.unwrap_or(0)];
        if period != 0 {
            self.sampled |= 1 << index;
            return interrupts::route_to_thread(&File::borrow(self.events[index].descriptor));
        }
        Ok(())
    }

    fn leaders(&self) -> impl Iterator<Item = usize> {
        (0..MAX_PARTS)
            .filter(|&it| self.events[it].exists() && usize::from(self.places[it][0]) == it)
    }

    pub fn has_group(&self) -> bool {
        self.leaders().any(|it| !self.is_sampled(it))
    }

    fn is_sampled(&self, index: usize) -> bool {
        self.sampled & 1 << index != 0
    }

    pub fn enable(&self) {
        self.leaders().for_each(|it| self.events[it].set_enabled(true));
    }

    /// Those that are sampled count on, so their totals stay whole.
    pub fn set_signalling(&self, is_on: bool) {
        let sampled = (0..MAX_PARTS).filter(|&index| self.is_sampled(index));
        sampled.for_each(|index| self.events[index].set_signalling(is_on));
    }

    pub fn close(&self) {
        self.events.iter().for_each(|event| event.close());
    }

    /// The counter of each part in a leader's group, and what that part adds to it.
    fn terms(
        &self,
        all: &[Wanted],
        leader: usize,
        reading: &Reading,
    ) -> impl Iterator<Item = (usize, i64)> {
        let is_member = move |&it: &usize| {
            self.events[it].exists() && usize::from(self.places[it][0]) == leader
        };
        (0..all.len()).filter(is_member).map(|it| {
            let value = reading.values[usize::from(self.places[it][1])];
            (all[it].counter, all[it].part.factor.wrapping_mul(value as i64))
        })
    }

    pub fn read(&self, all: &[Wanted]) -> Option<Counts> {
        let mut counts = Counts::default();
        for leader in self.leaders().filter(|&it| !self.is_sampled(it)) {
            for (counter, term) in self.terms(all, leader, &self.events[leader].read()?) {
                counts[counter] = counts[counter].wrapping_add(term);
            }
        }
        Some(counts)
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

    /// What the parts of one counter add up to. `None` if one of them can no longer be read.
    fn total(&self, all: &[Wanted], counter: usize) -> Option<Total> {
        let mut total = Total::default();
        let has_part = |&leader: &usize| {
            all.iter()
                .zip(self.places)
                .any(|(it, place)| it.counter == counter && usize::from(place[0]) == leader)
        };
        // Of the kinds of core, one runs at a time. A group of the kernel's own events runs beside them.
        let is_hybrid = all.iter().any(|it| it.counter == counter && it.part.cores != 0);
        for leader in self.leaders().filter(has_part) {
            let reading = self.events[leader].read()?;
            let own = self.terms(all, leader, &reading).filter(|term| term.0 == counter);
            total.count = own.fold(total.count, |sum, term| sum.wrapping_add(term.1));
            if !is_hybrid || all[leader].part.cores != 0 {
                total.running_ns += reading.running_ns;
                total.enabled_ns = total.enabled_ns.max(reading.enabled_ns);
                total.kinds_of_core += u32::from(is_hybrid);
            }
        }
        Some(total)
    }

    /// Any thread may call this.
    pub fn record_totals(&self, plan: &Plan, thread: &Thread, blocked: &Blocked) {
        let (all, ticks) = (plan.wanted(), clock::ticks());
        let is_first = |index: usize| index == 0 || all[index - 1].counter != all[index].counter;
        for index in (0..all.len()).filter(|&it| self.events[it].exists() && is_first(it)) {
            let wanted @ &Wanted { counter, .. } = &all[index];
            let Some(Total { count, enabled_ns, running_ns, kinds_of_core }) =
                self.total(all, counter)
            else {
                if !plan.is_brief_child() {
                    let problem =
                        format_args!("stopped in a thread: the program closed its descriptor");
                    report(wanted, problem, thread, blocked);
                }
                continue;
            };
            if running_ns < enabled_ns - enabled_ns / 100 {
                let reason = match kinds_of_core {
                    1 => "it counts on only one kind of core, and the thread also ran on another",
                    _ => "it had to take turns with other counters",
                };
                report(wanted, format_args!("is too low in a thread: {reason}"), thread, blocked);
            }
            let own = if self.is_sampled(index) { 0 } else { thread.own_counts()[counter] };
            if running_ns > 0 {
                let (id, total) = (counter as u32 + 1, count.wrapping_sub(own));
                let record =
                    Record::CounterTotal { thread: thread.id(), counter: id, total, ticks };
                thread.process.define(&record, blocked);
            }
        }
    }
}

#[derive(Default)]
struct Total {
    count: i64,
    enabled_ns: u64,
    running_ns: u64,
    /// 0 unless the processor has several.
    kinds_of_core: u32,
}
