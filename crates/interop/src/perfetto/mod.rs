//! Perfetto's `Trace` message: slices, samples, counters and flows.

mod packets;

use std::collections::BTreeMap;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use skewline_analysis::series::Number;
use skewline_analysis::trace::{self, Exchange, GpuWork, Message, Party, Quantity, Step, Wait};
use skewline_store::{Gaps, Process};

use crate::Source;
use packets::{Detail, Kind, Packets, Track};

struct Writer<'a> {
    source: Source<'a>,
    packets: Packets<'a>,
    gaps: Gaps,
    /// By the index of the process and the number of the thread.
    threads: FxHashMap<(usize, u32), Track>,
    flows: u64,
}

/// Returns what the trace lacks, which is also on a track of its own.
pub fn write<'a>(source: Source<'a>, out: &'a mut dyn Write) -> io::Result<Gaps> {
    let (packets, gaps) =
        (Packets::new(out, &source.run.functions), source.with_gaps_of_reports(source.gaps()));
    let mut writer = Writer { source, packets, gaps, threads: FxHashMap::default(), flows: 0 };
    source.expect_threads_and(1);
    source.processes().try_for_each(|process| writer.process(process))?;
    trace::exchanges(source.run, &source.window_ns(), |exchange| match exchange {
        Exchange::Message(message) => writer.message(&message),
        Exchange::Wait(wait) => writer.wait(&wait),
    });
    let Writer { mut packets, gaps, .. } = writer;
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
        for party in source.threads_of(process) {
            let name = format!("{} (thread {})", party.thread.name, party.thread.number);
            let thread = self.packets.thread(track, &name);
            self.threads.insert((source.index_of(process), party.thread.number), thread);
            self.calls(party, thread);
            let mut cpu_ns = 0u64;
            trace::samples(source.run, party, &source.window_ns(), &mut self.gaps, |sample| {
                cpu_ns = cpu_ns.saturating_add(sample.weight_ns);
                self.packets.sample([track, thread], sample.time_ns, sample.path, cpu_ns);
            });
            self.values(party, thread);
            self.packets.flush()?;
            source.progress.finish_part();
        }
        source.thread_waits(process, |wait| self.wait(&wait));
        trace::gpu_operations(source.run, process, &source.window_ns(), |operation| {
            let details = match operation.work {
                GpuWork::Kernel(function) => vec![self.packets.function(function)],
                GpuWork::Copy { kind, bytes } => {
                    vec![self.packets.name(kind), Detail::Number("bytes", bytes)]
                }
            };
            let stream = format!("GPU {} stream {}", operation.device, operation.stream);
            self.packets.slice((track, &stream), operation.span_ns, &details);
        });
        Ok(())
    }

    fn calls(&mut self, party: Party, track: Track) {
        let Writer { source, packets, gaps, .. } = self;
        let window_ns = source.window_ns();
        trace::calls(party, &window_ns, gaps, |time_ns, step| match step {
            Step::Enter { function, .. } => {
                let name = packets.function(function);
                packets.event(track, time_ns, Kind::Begin, &[name]);
                source.reach(time_ns);
            }
            Step::Exit { .. } => packets.event(track, time_ns, Kind::End, &[]),
            Step::Polls { function, count, inside_ns, span_ns, .. } => {
                let (calls, inside) =
                    (Detail::Number("calls", count), Detail::Number("inside_ns", inside_ns));
                let details = [packets.function(function), calls, inside];
                packets.slice((track, "polls"), time_ns..time_ns.saturating_add(span_ns), &details);
            }
            Step::Span { function, duration_ns } => {
                let start_ns = time_ns.saturating_sub(duration_ns).max(window_ns.start);
                let name = packets.function(function);
                packets.slice((track, "spans"), start_ns..time_ns, &[name]);
            }
            Step::Record(_) => {}
        });
    }

    /// A counter of `-e counter` is shown as its count so far.
    fn values(&mut self, party: Party<'a>, thread: Track) {
        let (run, mut tracks) = (self.source.run, BTreeMap::new());
        trace::values(run, party, &self.source.window_ns(), |value| {
            let (name, unit) = match value.quantity {
                Quantity::Counter(index) => {
                    (&run.counters[index].name, run.counters[index].unit.as_deref().unwrap_or(""))
                }
                Quantity::Series(series) => (&series.name, &*series.unit),
            };
            let new = || (self.packets.counter(thread, name, unit), 0);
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
    fn track_of(&self, Party { process, thread }: Party) -> Option<Track> {
        self.threads.get(&(self.source.index_of(process), thread.number)).copied()
    }

    fn wait(&mut self, wait: &Wait) {
        let Some(track) = self.track_of(wait.party) else { return };
        let cause =
            wait.cause.map(|own| format!("{} thread {}", own.process.label(), own.thread.number));
        let mut details = vec![self.packets.name(wait.kind)];
        details.extend(cause.as_deref().map(|cause| Detail::Text("cause", cause)));
        self.packets.slice((track, "waits"), wait.span_ns.clone(), &details);
    }

    /// An instant at each end that is selected, and an arrow if both are.
    fn message(&mut self, message: &Message) {
        self.source.reach(message.from.time_ns);
        self.flows += 1;
        let from = self.track_of(message.from.party);
        let arrival = message.to.filter(|to| to.time_ns < self.source.window_ns().end);
        let to = arrival.and_then(|to| Some((self.track_of(to.party)?, to.time_ns)));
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
            end(place, "receive", ("from", message.from.party.process.rank), flow);
        }
    }
}
