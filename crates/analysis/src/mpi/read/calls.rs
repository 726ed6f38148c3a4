//! A thread's MPI calls, each with its records.

use skewline_format::record::Record;
use skewline_format::stream::{EXIT, Event};
use skewline_store::Process;

use super::{Polled, Visit, details};
use crate::events::Events;
use crate::mpi::job::Job;
use crate::region_set::RegionSet;

/// A call that follows polls this closely goes on with their waiting.
const SOON_NS: u64 = 20_000;
/// A thread that polled this recently before its process's end was still polling.
const RECENT_NS: u64 = 500_000_000;

pub(in crate::mpi) struct Calls<'a> {
    process: &'a Process,
    thread: usize,
    regions: RegionSet,
    pub(super) events: Events<'a>,
}

impl<'a> Calls<'a> {
    pub fn new(job: &Job<'a>, thread: usize) -> Calls<'a> {
        let process = job.process_of(thread);
        let is_mpi = |&region: &u32| job.run.functions[process.function_of(region)].is_mpi();
        let regions = process.call_regions().filter(is_mpi).collect();
        Calls { process, thread, regions, events: job.events(thread) }
    }

    fn now_ns(&self) -> u64 {
        self.process.clock.time_ns(self.events.ticks)
    }

    fn note_polls(&self, visit: &mut Visit, record: Record) {
        let Record::Polls { region, count, inside_ticks, spin_ticks, span_ticks } = record else {
            return;
        };
        let (clock, start_ns) = (self.process.clock, self.now_ns());
        let end_ns = start_ns.saturating_add(clock.duration_ns(span_ticks.0));
        // The gap before the first poll may have had other calls in it.
        let earlier_ns = visit.polls.first().map_or(start_ns, |first| first.start_ns);
        let busy_ns = clock
            .duration_ns(inside_ticks.0.saturating_add(spin_ticks.0))
            .min(end_ns.saturating_sub(earlier_ns));
        // Instrumented calls between polls break their records up.
        match visit.polls.iter_mut().find(|polled| polled.region == region) {
            Some(polled) => {
                polled.count = polled.count.saturating_add(count.0);
                (polled.end_ns, polled.busy_ns) = (end_ns, polled.busy_ns.saturating_add(busy_ns));
            }
            None => visit.polls.push(Polled { region, count: count.0, start_ns, end_ns, busy_ns }),
        }
    }

    fn enter(visit: &mut Visit, region: u32, enter_ns: u64) {
        let goes_on = |polled: &Polled| {
            polled.region == region || enter_ns < polled.end_ns.saturating_add(SOON_NS)
        };
        let polled_ns =
            visit.polls.iter().fold(0u64, |sum, polled| sum.saturating_add(polled.busy_ns));
        let since_ns =
            enter_ns.saturating_sub(if visit.polls.iter().any(goes_on) { polled_ns } else { 0 });
        (visit.region, visit.since_ns, visit.enter_ns) = (region, since_ns, enter_ns);
    }

    /// Makes `visit` the next call, with its times but not yet its operations, which `details` describe.
    #[inline]
    pub fn next(&mut self, visit: &mut Visit, details: &mut Vec<Record<'static>>) -> Option<()> {
        visit.reset(self.thread);
        // Instrumented callbacks run inside MPI calls.
        let mut depth = 0u32;
        details.clear();
        loop {
            let event = match self.events.word() {
                Some(EXIT) => Event::Exit,
                Some(region) => Event::Enter(region),
                None if depth > 0
                    && let Some(after) = details::take(self.events.rest(), details) =>
                {
                    self.events.leave(after.len());
                    continue;
                }
                None if let Some(event) = self.events.next() => event,
                None => break,
            };
            match event {
                Event::Enter(region) if depth == 0 && self.regions.contains(region) => {
                    Calls::enter(visit, region, self.now_ns());
                    (visit.is_call, depth) = (true, 1);
                }
                Event::Enter(_) => depth += u32::from(depth > 0),
                Event::Exit if depth == 1 => {
                    (visit.exit_ns, visit.has_returned) = (self.now_ns(), true);
                    return Some(());
                }
                Event::Exit => depth = depth.saturating_sub(1),
                Event::Record(Record::Elapse {}) => {}
                Event::Record(record) if depth == 0 => self.note_polls(visit, record),
                Event::Record(record) => details.push(record),
            }
        }
        let end_ns = self.events.end_ns();
        let is_stuck = self.events.is_whole() && self.process.fate.is_cut_short();
        if visit.is_call {
            visit.exit_ns = if self.events.is_whole() { end_ns } else { visit.enter_ns };
            return Some(());
        }
        let last = *visit.polls.iter().max_by_key(|polled| polled.end_ns)?;
        Calls::enter(visit, last.region, last.end_ns);
        // A thread that works between its polls is not waiting.
        let only_polls =
            last.end_ns - visit.since_ns >= last.end_ns.saturating_sub(last.start_ns) / 2;
        visit.has_returned =
            !(is_stuck && only_polls && end_ns < last.end_ns.saturating_add(RECENT_NS));
        visit.exit_ns = last.end_ns;
        Some(())
    }
}
