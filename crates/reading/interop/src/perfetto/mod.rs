//! Perfetto's `Trace` message: slices, samples, counters and flows.

mod packets;

use std::collections::BTreeMap;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use skewline_causality::mpi::Message;
use skewline_causality::{Dependency, Event, Sites, follow};
use skewline_format::record::{Record, RecordKind};
use skewline_model::calls::{Polls, calls};
use skewline_model::gpu::Work;
use skewline_model::values::{Quantity, values};
use skewline_model::{Location, LocationId, Number, Step, samples};
use skewline_query::Passes;
use skewline_store::{Gaps, Process};

use crate::source::Source;
use packets::{Detail, Kind, Packets, Track};

struct Writer<'a> {
    source: Source<'a>,
    packets: Packets<'a>,
    gaps: Gaps,
    threads: FxHashMap<LocationId, Track>,
    flows: u64,
}

/// Returns what the trace lacks, which is also on a track of its own.
pub fn write<'a>(source: Source<'a>, out: &'a mut dyn Write) -> io::Result<Gaps> {
    let gaps = source.gaps_with(&source.profile(Passes::default()));
    let packets = Packets::new(out, &source.run.functions);
    let mut writer = Writer { source, packets, gaps, threads: FxHashMap::default(), flows: 0 };
    source.expect_threads_and(1);
    source.processes().try_for_each(|process| writer.process(process))?;
    let unmatched = follow(
        source.run,
        (source.selection, false),
        &Sites::new(source.run),
        |event| match event {
            Event::Message(message) => writer.message(&message),
            Event::Wait(wait, kind) => writer.wait(wait, kind),
            Event::Critical(..) => {}
        },
    );
    let Writer { mut packets, mut gaps, .. } = writer;
    Source::add_gaps(&mut gaps, &unmatched);
    let mut track = None;
    for gap in gaps.iter() {
        let track = *track.get_or_insert_with(|| packets.plain_track(0, "Gaps"));
        let (count, message) =
            (Detail::Number("count", gap.count), Detail::Text("message", &gap.message));
        let details = [packets.name(&gap.kind), count, message];
        packets.event(track, source.window_ns().start, Kind::Instant, &details);
    }
    packets.flush().map(|()| gaps)
}

impl<'a> Writer<'a> {
    fn process(&mut self, process: &'a Process) -> io::Result<()> {
        let (source, Process { program, host, pid, .. }) = (self.source, process);
        let rank = process.rank.map(|rank| format!("rank {rank}: ")).unwrap_or_default();
        let track = self.packets.process(&format!("{rank}{program} ({host}, pid {pid})"));
        for location in source.threads_of(process) {
            let name = format!("{} (thread {})", location.thread.name, location.thread.number);
            let thread = self.packets.thread(track, &name);
            self.threads.insert(location.id(), thread);
            self.calls(location, thread);
            let mut cpu_ns = 0u64;
            samples::each(source.run, location, &source.window_ns(), &mut self.gaps, |sample| {
                cpu_ns = cpu_ns.saturating_add(sample.weight_ns);
                self.packets.sample([track, thread], sample.time_ns, sample.path, cpu_ns);
            });
            self.values(location, thread);
            self.packets.flush()?;
            source.progress.finish_part();
        }
        source.gpu_operations(process, |operation| {
            let details = match operation.work {
                Work::Kernel(function, _) => vec![self.packets.function(function)],
                Work::Copy { kind, bytes, .. } => {
                    vec![self.packets.name(kind), Detail::Number("bytes", bytes)]
                }
            };
            let stream =
                format!("GPU {} stream {}", operation.stream.device, operation.stream.number);
            self.packets.slice((track, &stream), operation.span_ns, &details);
        });
        Ok(())
    }

    fn calls(&mut self, location: Location, track: Track) {
        let Writer { source, packets, gaps, .. } = self;
        let window_ns = source.window_ns();
        let process = location.process;
        let wanted = |kind| matches!(kind, RecordKind::Polls | RecordKind::Span);
        calls(location, (&window_ns, true), wanted, gaps, |time_ns, step| match step {
            Step::Enter(region) | Step::Resume(region) => {
                let name = packets.function(process.function_of(region));
                packets.event(track, time_ns, Kind::Begin, &[name]);
                source.reach(time_ns);
            }
            Step::Exit(_) => packets.event(track, time_ns, Kind::End, &[]),
            Step::Record(Record::Span { region, span_ticks }) => {
                let start_ns = time_ns.saturating_sub(process.clock.duration_ns(span_ticks));
                let name = packets.function(process.function_of(region));
                packets.slice((track, "spans"), start_ns.max(window_ns.start)..time_ns, &[name]);
            }
            Step::Record(record) if let Some(polls) = Polls::of(location, record) => {
                let details = [
                    packets.function(process.function_of(polls.region)),
                    Detail::Number("calls", polls.count),
                    Detail::Number("inside_ns", polls.inside_ns),
                ];
                packets.slice(
                    (track, "polls"),
                    time_ns..time_ns.saturating_add(polls.span_ns),
                    &details,
                );
            }
            _ => {}
        });
    }

    /// A counter of `-e counter` is shown as its count so far.
    fn values(&mut self, location: Location<'a>, thread: Track) {
        let (run, mut tracks) = (self.source.run, BTreeMap::new());
        values(run, location, &self.source.window_ns(), |value| {
            let (name, unit) = value.quantity.name_and_unit(run);
            let new = || (self.packets.counter(thread, name, unit.unwrap_or("")), 0);
            let (track, sum) = tracks.entry(value.quantity).or_insert_with(new);
            let number = match (value.quantity, value.number) {
                (Quantity::Counter(_), Number::Whole(change)) => {
                    *sum += change;
                    Number::Whole(*sum)
                }
                (_, number) => number,
            };
            self.packets.event(*track, value.time_ns, Kind::Counter, &[Detail::Value(number)]);
        });
    }

    /// `None` if the thread is not selected.
    fn track_of(&self, location: LocationId) -> Option<Track> {
        self.threads.get(&location).copied()
    }

    fn wait(&mut self, wait: Dependency, kind: &'static str) {
        let Some(track) = self.track_of(wait.waiter.location) else { return };
        let cause = wait.cause.map(|cause| {
            let process = cause.location.process(self.source.run).label();
            match cause.location.stream() {
                Some(it) => format!("{process} GPU {} stream {}", it.device, it.number),
                None => format!("{process} thread {}", cause.location.thread().unwrap_or(0)),
            }
        });
        let mut details = vec![self.packets.name(kind)];
        details.extend(cause.as_deref().map(|cause| Detail::Text("cause", cause)));
        self.packets.slice((track, "waits"), wait.span_ns, &details);
    }

    /// An instant at each end that is selected, and an arrow if both are.
    fn message(&mut self, message: &Message) {
        self.source.reach(message.from.time_ns);
        self.flows += 1;
        let from = self.track_of(message.from.location.id());
        let arrival = message.to.filter(|to| to.time_ns < self.source.window_ns().end);
        let to = arrival.and_then(|to| Some((self.track_of(to.location.id())?, to.time_ns)));
        let mut end =
            |(track, time_ns), name, (label, peer): (&str, Option<u32>), flow: Option<Detail>| {
                let mut details =
                    vec![self.packets.name(name), Detail::Number("bytes", message.bytes)];
                details.extend(peer.map(|rank| Detail::Number(label, rank.into())));
                details.extend(
                    (message.kind == "send").then_some(Detail::Number("tag", message.tag.into())),
                );
                details.extend(flow);
                self.packets.event(track, time_ns, Kind::Instant, &details);
            };
        if let Some(track) = from {
            let flow = to.map(|_| Detail::StartsFlow(self.flows));
            end((track, message.from.time_ns), message.kind, ("to", message.to_rank), flow);
        }
        if let Some(place) = to {
            let flow = from.map(|_| Detail::EndsFlow(self.flows));
            end(place, "receive", ("from", message.from.location.process.rank), flow);
        }
    }
}
