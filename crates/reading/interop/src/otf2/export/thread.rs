//! One thread's calls, samples and counters, in the order of time.

use std::collections::VecDeque;
use std::io;

use rustc_hash::FxHashMap;
use skewline_format::record::{Record, RecordKind};
use skewline_format::threads::OTHER_PROCESSES;
use skewline_model::calls::{Polls, calls};
use skewline_model::samples::{self, Regions};
use skewline_model::stacks::call_path;
use skewline_model::{Location, NodeId, Step, chunks};
use skewline_store::disk::Chunk;
use skewline_store::{Fate, FunctionId};

use super::catalog::CPU_TIMER;
use super::catalog::Unit;
use super::mpi::Messenger;
use super::state::Export;
use crate::otf2::binding::constants::{UNDEFINED, value_type};
use crate::otf2::binding::{Event, EventWriter, Notes};
use crate::otf2::metrics::Shape;
use crate::otf2::parameters::{self, HANDLE, PARENT};

struct Sample {
    time_ns: u64,
    weight_ns: u64,
    context: u32,
    distance: u32,
}

struct Writer<'t, 'a, 'out> {
    export: &'t mut Export<'a>,
    out: &'t mut EventWriter<'out>,
    unit: Unit<'a>,
    /// The selected ones of its process.
    threads: &'t [Location<'a>],
    location: Location<'a>,
    /// Made at the first call of MPI.
    messenger: Option<Messenger<'a>>,
    /// By region: the context of its callers, if it is a wrapped call.
    callers: FxHashMap<u32, Option<u32>>,
    depth: usize,
    /// For each open call of MPI: the depth inside it, and whether a callback has made another there.
    mpi_calls: Vec<(usize, bool)>,
    /// An enter that waits for the next step, which may say that it is no new call.
    entering: Option<(u64, u32, Notes)>,
    /// The leave of folded polls, which comes when their time is up or at the next step.
    polling: Option<(u64, u32)>,
    sample_chunks: Box<dyn Iterator<Item = Chunk> + 'a>,
    samples: VecDeque<Sample>,
    last_path: Vec<FunctionId>,
    /// What each counter has counted so far.
    totals: Vec<i64>,
}

/// The first thread of a process also tells its begin and end.
pub(super) fn write<'a>(
    export: &mut Export<'a>,
    out: &mut EventWriter,
    unit: Unit<'a>,
    (threads, index): (&[Location<'a>], usize),
) -> io::Result<()> {
    let location = threads[index];
    let (process, window_ns) = (location.process, export.source.window_ns());
    let life_ns = process.life_ns_of(location.thread);
    let life_ns = life_ns.start.max(window_ns.start)..life_ns.end.min(window_ns.end);
    let is_first = index == 0 && !life_ns.is_empty();
    if is_first {
        out.write(
            life_ns.start,
            Event::ProgramBegin { name: export.catalog.string(&process.program) },
        )?;
    }
    let place_of = |number| threads.binary_search_by_key(&number, |it| it.thread.number).ok();
    let parent = location.thread.parent.and_then(place_of).map_or(0, |index| index as u64 + 1);
    out.parameters(life_ns.start, (!life_ns.is_empty()).then_some((PARENT, parent)))?;
    let mut writer = Writer {
        threads,
        unit,
        location,
        messenger: None,
        callers: FxHashMap::default(),
        depth: 0,
        mpi_calls: Vec::new(),
        entering: None,
        polling: None,
        sample_chunks: Box::new(
            chunks(process, &location.thread.samples, &process.clock.window(&window_ns)).fuse(),
        ),
        samples: VecDeque::new(),
        last_path: Vec::new(),
        totals: vec![0; export.source.run.counters.len()],
        export,
        out,
    };
    let (mut gaps, mut result) = (Default::default(), Ok(()));
    let wanted = |kind| {
        use RecordKind::*;
        matches!(
            kind,
            Continued
                | Polls
                | Span
                | Count
                | Value
                | Wait
                | Release
                | Share
                | GpuCall
                | GpuCallFailed
        )
    };
    calls(location, (&window_ns, false), wanted, &mut gaps, |time_ns, step| {
        if result.is_ok() {
            result = writer.step(time_ns, step);
        }
    });
    result?;
    writer.catch_up(u64::MAX)?;
    writer.unsampled_time(life_ns.end)?;
    export.gaps.merge(&gaps);
    // A thread without an end may be stuck, which one that the window cuts off is not.
    let is_cut = location.life_ns().end > window_ns.end;
    if !life_ns.is_empty() && (is_cut || location.thread.end_ticks.is_some()) {
        out.parameters(life_ns.end, [(HANDLE, if is_cut { 0 } else { location.thread.handle })])?;
    }
    if is_first {
        let status = if let Fate::Exited(code) = process.fate { code.into() } else { i64::MIN };
        out.write(life_ns.end, Event::ProgramEnd { status })?;
    }
    Ok(())
}

impl<'a> Writer<'_, 'a, '_> {
    fn step(&mut self, time_ns: u64, step: Step) -> io::Result<()> {
        if let (Step::Record(Record::Continued {}), Some((.., notes))) = (&step, &mut self.entering)
        {
            notes.count = Some(0);
        }
        self.catch_up(time_ns)?;
        match step {
            Step::Enter(region) => self.enter(time_ns, region, false)?,
            Step::Resume(region) => self.enter(time_ns, region, true)?,
            Step::Exit(region) => {
                let function = self.location.process.function_of(region);
                let call = self.mpi_calls.pop_if(|(depth, _)| *depth == self.depth);
                // The transcript has such a call after those of its callbacks.
                if call.is_some_and(|(_, has_inner)| has_inner) {
                    self.describe_call(time_ns, function)?;
                }
                if let Some(messenger) = self.messenger.as_mut().filter(|_| call.is_some()) {
                    messenger.leave(self.out, time_ns)?;
                }
                self.depth -= 1;
                self.out.write(
                    time_ns,
                    Event::Leave { region: self.export.catalog.region(function) },
                )?;
                self.export.source.reach(time_ns);
            }
            Step::Record(record) if let Some(polls) = Polls::of(self.location, record) => {
                let Polls { region, count, inside_ns, spin_ns, span_ns } = polls;
                let function = self.location.process.function_of(region);
                let [count, weight_ns, spin_ns, span_ns] =
                    [count, inside_ns, spin_ns, span_ns].map(Some);
                let notes = Notes {
                    callers: self.callers_of(region),
                    count,
                    weight_ns,
                    spin_ns,
                    span_ns,
                    last_number: None,
                };
                let region = self.export.catalog.region(function);
                self.entering = Some((time_ns, region, notes));
                let end_ns =
                    time_ns.saturating_add(inside_ns).min(self.export.source.window_ns().end);
                self.polling = Some((end_ns, region));
            }
            Step::Record(Record::Span { .. }) => {
                self.export.lose("regions that were on no thread's stack are left out")
            }
            Step::Record(record) => self.record(time_ns, record)?,
            Step::Lost | Step::Found | Step::End => {}
        }
        Ok(())
    }

    fn callers_of(&mut self, region: u32) -> Option<u32> {
        let (process, export) = (self.location.process, &mut *self.export);
        *self.callers.entry(region).or_insert_with(|| {
            process.callers_of(region)?;
            let path = call_path(process, &export.source.run.functions, region);
            Some(export.catalog.context(&path[..path.len() - 1]))
        })
    }

    fn enter(&mut self, time_ns: u64, region: u32, is_resumed: bool) -> io::Result<()> {
        let function = self.location.process.function_of(region);
        let notes = Notes {
            callers: self.callers_of(region),
            count: is_resumed.then_some(0),
            ..Notes::default()
        };
        self.entering = Some((time_ns, self.export.catalog.region(function), notes));
        self.depth += 1;
        if notes.callers.is_none() || !self.export.source.run.functions[function].is_mpi() {
            return Ok(());
        }
        if let Some((_, has_inner)) = self.mpi_calls.last_mut() {
            *has_inner = true;
        }
        self.mpi_calls.push((self.depth, false));
        if is_resumed { Ok(()) } else { self.describe_call(time_ns, function) }
    }

    /// Writes what the open call of MPI begins.
    fn describe_call(&mut self, time_ns: u64, function: FunctionId) -> io::Result<()> {
        let (Some(census), Some(peer)) = (self.export.census, self.unit.peer) else {
            return Ok(());
        };
        let function = &self.export.source.run.functions[function];
        self.catch_up(time_ns)?;
        let new = || Messenger::new(census, peer, self.location.thread.number);
        self.messenger.get_or_insert_with(new).enter(
            self.export,
            self.out,
            (time_ns, &function.name),
        )
    }

    /// A counter's class has the counter's index as its id.
    fn record(&mut self, time_ns: u64, record: Record) -> io::Result<()> {
        let (metric, kind, bits) = match record {
            Record::Count { counter, change } => {
                let metric = counter.wrapping_sub(1);
                let Some(total) = self.totals.get_mut(metric as usize) else { return Ok(()) };
                *total = total.wrapping_add(change);
                (metric, value_type::INT64, *total as u64)
            }
            Record::Value { series, bits } => {
                let Some(series) = self.location.process.annotations.series.get(&series) else {
                    return Ok(());
                };
                let (catalog, kind) =
                    (&mut self.export.catalog, Shape::of(series.flags).value_type);
                (catalog.metric(series, self.unit, catalog.next_location()), kind, bits)
            }
            Record::Wait { kind, object, holder: tid } if tid != OTHER_PROCESSES => {
                let has_tid =
                    |it: &Location| it.thread.tid == Some(tid) && it.life_ns().start <= time_ns;
                let holder =
                    self.threads.iter().rposition(has_tid).map_or(0, |index| index as u32 + 1);
                return self
                    .out
                    .parameters(time_ns, parameters::of(Record::Wait { kind, object, holder }));
            }
            _ => return self.out.parameters(time_ns, parameters::of(record)),
        };
        self.out.write(time_ns, Event::Metric { metric, types: &[kind], values: &[bits] })
    }

    /// Writes all that has been waiting and comes before this time.
    fn catch_up(&mut self, time_ns: u64) -> io::Result<()> {
        if let Some((time_ns, region, notes)) = self.entering.take() {
            self.out.note(notes)?;
            self.out.write(time_ns, Event::Enter { region })?;
        }
        if let Some((end_ns, region)) = self.polling.take() {
            self.write_samples(end_ns.min(time_ns))?;
            self.out.write(end_ns.min(time_ns), Event::Leave { region })?;
        }
        self.write_samples(time_ns)
    }

    fn write_samples(&mut self, until_ns: u64) -> io::Result<()> {
        loop {
            while self.samples.is_empty() {
                let Some(chunk) = self.sample_chunks.next() else { return Ok(()) };
                self.read_samples(chunk);
            }
            let Some(sample) = self.samples.pop_front_if(|sample| sample.time_ns < until_ns) else {
                return Ok(());
            };
            self.sample(sample, None)?;
        }
    }

    fn read_samples(&mut self, chunk: Chunk) {
        let Export { source, catalog, gaps, .. } = &mut *self.export;
        samples::each_in(
            source.run,
            (self.location.process, chunk),
            &source.window_ns(),
            gaps,
            |sample| {
                let shared =
                    sample.path.iter().zip(&self.last_path).take_while(|(new, old)| new == old);
                let distance = (sample.path.len() - shared.count()) as u32 + 1;
                sample.path.clone_into(&mut self.last_path);
                let context = match catalog.context(sample.path) {
                    UNDEFINED => catalog.context(&[FunctionId::UNKNOWN]),
                    context => context,
                };
                let (time_ns, weight_ns) = (sample.time_ns, sample.weight_ns);
                self.samples.push_back(Sample { time_ns, weight_ns, context, distance });
            },
        );
    }

    fn sample(&mut self, sample: Sample, count: Option<u64>) -> io::Result<()> {
        let Sample { time_ns, weight_ns, context, distance } = sample;
        let [samples, cpu_ns] = &mut self.export.catalog.sampled;
        (*samples, *cpu_ns) = (*samples + 1, cpu_ns.saturating_add(weight_ns));
        self.out.note(Notes { weight_ns: Some(weight_ns), count, ..Notes::default() })?;
        self.out
            .write(time_ns, Event::CallingContextSample { context, distance, generator: CPU_TIMER })
    }

    /// The CPU time that has no stack goes into last samples that count for none.
    fn unsampled_time(&mut self, time_ns: u64) -> io::Result<()> {
        let source = self.export.source;
        let window = source.selection.ticks(self.location.process);
        let tree = samples::add_up(
            self.location,
            &source.run.functions,
            window,
            Regions::Hidden,
            |_, _, _| {},
        )
        .tree;
        let nodes = tree.ids().map(|id| &tree[id]).filter(|node| node.parent == NodeId::ROOT);
        for node in nodes.filter(|node| node.own.samples == 0 && node.own.cpu_ns > 0) {
            let (function, weight_ns) = (node.function, node.own.cpu_ns);
            let context = self.export.catalog.context(&[function]);
            self.sample(Sample { time_ns, weight_ns, context, distance: 2 }, Some(0))?;
        }
        Ok(())
    }
}
