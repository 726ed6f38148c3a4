//! The events of one location.

use std::io;

use rustc_hash::FxHashMap;
use skewline_format::annotation::scope;
use skewline_format::chunk::Stream;
use skewline_format::record::Record;
use skewline_format::{Ids, Wide};
use skewline_store::Gaps;

use super::archive::NOT_IMPORTED;
use super::backlog::{Backlog, Item};
use super::definitions::Location;
use super::gpu::Gpu;
use super::process::{Process, name_of};
use super::requests::Requests;
use super::streams::StreamWriter;
use super::teams::{Member, Teams};
use crate::otf2::binding::constants::location_type;
use crate::otf2::binding::{Event, Notes, PARAMETERS};
use crate::otf2::parameters::{HANDLE, PARENT, Values};

/// The rest of a location is left out once its calls are nested deeper.
const MAX_DEPTH: usize = 1 << 20;
/// A region may end while so many others inside it are still open.
pub(super) const MAX_CROSSED: usize = 64;
/// The key in the backlog of the wait that the innermost call may turn out to be.
pub(super) const OPEN_WAIT: u64 = u64::MAX;
/// And that of what the open call of CUDA has asked for.
pub(super) const OPEN_CUDA_CALL: u64 = u64::MAX - 1;
/// No true count or duration of one event is greater, and their sums stay in range.
const MAX_AMOUNT: u64 = 1 << 48;

#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    /// The archive's region, and the process's.
    pub region: u32,
    pub id: u32,
    /// The path that ends in it, once that has been needed.
    pub path: Option<u32>,
    pub is_mpi: bool,
    pub is_cuda: bool,
    pub share: Option<Share>,
    /// Its call has ended with a wait, though the archive's region goes on.
    pub has_ended: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Share {
    Plain,
    /// A worker's in a team that an attribute tells. It may leave the closing barrier without waiting.
    Loose,
}

pub(super) struct Thread<'t, 'a, 'file> {
    pub process: &'t mut Process<'a, 'file>,
    pub shared: &'t mut Shared,
    pub member: Member,
    /// Of the parameters in our own archives.
    values: Values,
    pub backlog: Backlog,
    pub requests: Requests,
    /// 0 for a location that has only metrics.
    pub id: u32,
    /// Those of the first event, and of the present one.
    pub first_ticks: Option<u64>,
    pub ticks: u64,
    pub pushed_ticks: u64,
    pub stack: Vec<Frame>,
    /// The depth of the outermost open call of MPI.
    mpi_depth: Option<usize>,
    is_mpi: FxHashMap<u32, bool>,
    /// The outermost open call of CUDA: the depth inside it, its region and its entry.
    pub cuda_call: Option<(usize, u32, u64)>,
    /// The next leave belongs to folded polls.
    is_polling: bool,
    samples: StreamWriter,
    sampled_ticks: Option<u64>,
    sampled_sites: Vec<u32>,
    /// The last value of each counter.
    totals: Vec<u64>,
    passed_over: FxHashMap<&'static str, u64>,
}

/// What the threads of a process have in common.
pub(super) struct Shared {
    pub teams: Teams,
    pub gpu: Gpu,
}

pub(super) struct Life {
    /// Of the first and the last event.
    pub ticks: [u64; 2],
    pub parent: Option<u32>,
    /// `None` if the thread did not end before its process.
    pub handle: Option<u64>,
}

impl<'t, 'a, 'file> Thread<'t, 'a, 'file> {
    pub fn new(process: &'t mut Process<'a, 'file>, shared: &'t mut Shared, id: u32) -> Self {
        Thread {
            backlog: Backlog::new(id),
            requests: Requests::default(),
            id,
            first_ticks: None,
            ticks: 0,
            pushed_ticks: 0,
            stack: Vec::new(),
            mpi_depth: None,
            cuda_call: None,
            is_mpi: FxHashMap::default(),
            is_polling: false,
            samples: StreamWriter::new(Stream::SAMPLES, id),
            sampled_ticks: None,
            sampled_sites: Vec::new(),
            totals: vec![0; process.archive.definitions.counters.len()],
            passed_over: FxHashMap::default(),
            member: Member::default(),
            values: Values::default(),
            process,
            shared,
        }
    }

    pub fn read(mut self, location: &Location) -> io::Result<Option<Life>> {
        let (archive, mut gaps) = (self.process.archive, Gaps::default());
        archive.read(location, &mut gaps, &mut |ticks, event, notes| {
            self.take(ticks, event, notes)?;
            Ok(self.stack.len() <= MAX_DEPTH)
        })?;
        self.process.gaps.merge(&gaps);
        self.process.lose(
            (self.stack.len() > MAX_DEPTH).into(),
            "threads have calls that are nested more than 1,048,576 deep, and end there",
        );
        self.finish()?;
        let (parent, handle) = match self.values.get(PARENT) {
            Some(parent) => (Some(parent as u32), self.values.get(HANDLE)),
            None => (
                self.shared.teams.parents.get(&self.member.handle).copied(),
                Some(self.member.handle),
            ),
        };
        Ok(self.first_ticks.map(|first| Life { ticks: [first, self.ticks], parent, handle }))
    }

    /// The first thread holds the work of the GPUs, each piece where it ends.
    fn add_gpu_work(&mut self, until: u64) -> io::Result<()> {
        while self.id == 1
            && let Some((ticks, record)) = self.shared.gpu.ended_by(until)
        {
            self.first_ticks.get_or_insert(ticks);
            (self.ticks, self.member.fork) = (ticks, self.member.fork.map(|_| ticks));
            self.record(record)?;
        }
        Ok(())
    }

    /// The calls beyond `depth` end now.
    fn end_cuda_call(&mut self, depth: usize) {
        if let Some((_, region, ticks)) = self.cuda_call.take_if(|call| call.0 > depth) {
            let name = name_of(&self.process.archive.definitions, region);
            let record = self.shared.gpu.call(&name, [ticks, self.ticks]);
            self.backlog.fill(OPEN_CUDA_CALL, record.map_or(Item::Nothing, Item::Record));
        }
    }

    fn finish(&mut self) -> io::Result<()> {
        self.backlog.fill(OPEN_WAIT, Item::Nothing);
        self.end_cuda_call(0);
        self.add_gpu_work(u64::MAX)?;
        let process = &mut *self.process;
        self.backlog.finish(process.file)?;
        self.samples.flush(process.file)?;
        self.requests.report(process, self.backlog.given_up);
        process
            .lose(self.stack.len() as u64, "calls have no end, and last as long as their threads");
        for (subject, &count) in &self.passed_over {
            process.gaps.add(NOT_IMPORTED, count, format!("events about {subject} are left out"));
        }
        Ok(())
    }

    pub fn push(&mut self, item: Item) -> io::Result<()> {
        // A parallel region starts with the fork, for all of its members.
        self.pushed_ticks = self.member.fork.unwrap_or(self.ticks);
        self.backlog.push(self.process.file, self.pushed_ticks, item)
    }

    pub fn record(&mut self, record: Record<'static>) -> io::Result<()> {
        self.push(Item::Record(record))
    }

    /// The archive's region of the open call of MPI.
    pub fn mpi_call(&self) -> Option<u32> {
        self.mpi_depth.map(|depth| self.stack[depth].region)
    }

    fn take(&mut self, ticks: u64, event: Event, notes: Notes) -> io::Result<()> {
        let all = &self.process.archive.definitions;
        self.add_gpu_work(ticks)?;
        self.ticks = ticks;
        self.first_ticks.get_or_insert(ticks);
        let is_ours = self.process.archive.is_ours;
        let context_of =
            |context| all.contexts.get(&context).copied().unwrap_or((u32::MAX, u32::MAX));
        match event {
            Event::Metric { metric, values, .. } => return self.metric(metric, values),
            Event::Other { subject: "" } => {}
            Event::Other { subject } => *self.passed_over.entry(subject).or_default() += 1,
            _ if self.id == 0 => {
                self.process.lose(1, "events in locations for metrics are left out")
            }
            Event::ParameterUnsignedInt { parameter, value } if is_ours => {
                return self
                    .values
                    .set(parameter, value)
                    .map_or(Ok(()), |record| self.record(record));
            }
            Event::ParameterUnsignedInt { .. } => {
                *self.passed_over.entry(PARAMETERS).or_default() += 1
            }
            Event::ThreadFork { .. }
            | Event::ThreadTeamBegin { .. }
            | Event::ThreadCreate { .. }
            | Event::ThreadBegin { .. }
            | Event::ThreadWait { .. }
            | Event::ThreadAcquireLock { .. }
            | Event::ThreadReleaseLock { .. } => {
                return self.meet(event);
            }
            Event::Enter { region } if is_ours => return self.enter(region, notes),
            Event::Enter { region } => return self.enter_foreign(region, None, notes),
            Event::Leave { region } => return self.leave(region),
            Event::CallingContextEnter { context, .. } => {
                let (region, parent) = context_of(context);
                return self.enter_foreign(region, Some(parent), notes);
            }
            Event::CallingContextLeave { context } => return self.leave(context_of(context).0),
            Event::CallingContextSample { context, generator, .. } => {
                return self.sample(
                    context,
                    generator,
                    if is_ours { notes } else { Notes::default() },
                );
            }
            Event::ProgramBegin { name } => {
                self.process.program = all.text(name).rsplit('/').next().unwrap_or_default();
            }
            Event::ProgramEnd { status } => self.process.exit_code = status.try_into().unwrap_or(0),
            _ => return self.communicate(event),
        }
        Ok(())
    }

    pub fn is_mpi(&mut self, region: u32) -> bool {
        let all = &self.process.archive.definitions;
        *self.is_mpi.entry(region).or_insert_with(|| name_of(all, region).starts_with("MPI_"))
    }

    /// The path of the open calls.
    pub fn open_path(&mut self) -> io::Result<u32> {
        let known = self.stack.iter().rposition(|frame| frame.path.is_some());
        let mut path = known.and_then(|depth| self.stack[depth].path);
        for frame in &mut self.stack[known.map_or(0, |depth| depth + 1)..] {
            path = Some(self.process.path(path, frame.region)?);
            frame.path = path;
        }
        Ok(path.unwrap_or(0))
    }

    fn enter(&mut self, region: u32, notes: Notes) -> io::Result<()> {
        let is_named_mpi = self.is_mpi(region);
        let path = notes.callers.map(|context| self.process.path_of(context)).transpose()?;
        let id = self.process.region(region, path)?;
        if let Some(span_ns) = notes.span_ns {
            let [count, inside_ticks, spin_ticks, span_ticks] =
                [notes.count, notes.weight_ns, notes.spin_ns, Some(span_ns)]
                    .map(|amount| Wide(amount.unwrap_or(0).min(MAX_AMOUNT)));
            self.is_polling = true;
            return self.record(Record::Polls {
                region: id,
                count,
                inside_ticks,
                spin_ticks,
                span_ticks,
            });
        }
        let frame =
            Frame { region, id, is_mpi: is_named_mpi && path.is_some(), ..Frame::default() };
        self.open(frame, notes.count == Some(0))
    }

    pub fn open(&mut self, frame: Frame, is_continued: bool) -> io::Result<()> {
        if frame.is_mpi {
            self.mpi_depth.get_or_insert(self.stack.len());
        }
        self.stack.push(frame);
        if frame.has_ended {
            return Ok(());
        }
        self.push(Item::Enter(frame.id))?;
        if is_continued { self.record(Record::Continued {}) } else { Ok(()) }
    }

    /// Regions that are still open inside it are left and entered again, so that calls nest.
    fn leave(&mut self, region: u32) -> io::Result<()> {
        if std::mem::take(&mut self.is_polling) {
            return Ok(());
        }
        let mut innermost = self.stack.iter().rev().take(MAX_CROSSED + 1);
        let Some(crossed) = innermost.position(|frame| frame.region == region) else {
            self.process.lose(1, "ends of regions that were not open are left out");
            return Ok(());
        };
        let depth = self.stack.len() - crossed - 1;
        if let Some(call) = self.mpi_call().filter(|_| self.mpi_depth >= Some(depth)) {
            self.requests.leave(call);
            self.mpi_depth = None;
        }
        self.backlog.fill(OPEN_WAIT, Item::Nothing);
        self.end_cuda_call(depth);
        self.member.fork = None;
        let exits = self.stack[depth..].iter().filter(|frame| !frame.has_ended).count();
        let inner = self.stack.split_off(depth + 1);
        self.stack.pop();
        (0..exits).try_for_each(|_| self.push(Item::Exit))?;
        inner.into_iter().try_for_each(|frame| self.open(Frame { path: None, ..frame }, true))
    }

    fn sample(&mut self, context: u32, generator: u32, notes: Notes) -> io::Result<()> {
        let (process, before) = (&mut *self.process, self.sampled_ticks.replace(self.ticks));
        let all = &process.archive.definitions;
        let known_ns = notes.weight_ns.or_else(|| all.periods_ns.get(&generator).copied());
        process.lose(
            known_ns.is_none().into(),
            "samples were not taken by time, so each stands for the time since the one before",
        );
        let weight_ns =
            known_ns.unwrap_or(self.ticks - before.unwrap_or(self.ticks)).min(MAX_AMOUNT);
        if notes.count == Some(0) && process.take_outside_time(context, weight_ns) {
            return Ok(());
        }
        process.cpu_ns = process.cpu_ns.saturating_add(weight_ns);
        if self.samples.is_at_chunk_start() {
            self.sampled_sites.clear();
        }
        if notes.count == Some(0) {
            let record = Record::CpuTime { advance_ns: weight_ns };
            return self.samples.record(process.file, self.ticks, &record);
        }
        let (sites, flags) = process.stack_of(context)?;
        let kept =
            sites.iter().zip(&self.sampled_sites).take_while(|(new, old)| new == old).count();
        let new = Ids::Plain(&sites[kept..]);
        let record =
            Record::Sample { flags, weight_ns, excess_ns: 0, kept: kept as u32, sites: new };
        self.samples.record(process.file, self.ticks, &record)?;
        self.sampled_sites = sites;
        Ok(())
    }

    fn metric(&mut self, metric: u32, values: &[u64]) -> io::Result<()> {
        let all = &self.process.archive.definitions;
        let instance = all.instances.get(&metric);
        let class = all.classes.get(&instance.map_or(metric, |instance| instance.class));
        let members = class.map_or(&[][..], |class| &class.members);
        let counts =
            instance.is_none() && self.id != 0 && class.is_some_and(|class| class.is_synchronous);
        let scope = instance.map_or(scope::THREAD, |instance| instance.scope);
        let mut taken = 0;
        for (&member, &bits) in members.iter().zip(values) {
            if let Some(index) = all.counters.binary_search(&member).ok().filter(|_| counts) {
                let change =
                    bits.wrapping_sub(std::mem::replace(&mut self.totals[index], bits)) as i64;
                if change != 0 {
                    self.record(Record::Count { counter: index as u32 + 1, change })?;
                }
            } else {
                let Some(series) = self.process.series(member, scope)? else { continue };
                self.value(series, bits, instance.and_then(|instance| instance.location))?;
            }
            taken += 1;
        }
        let lost = values.len() as u64 - taken;
        self.process.lose(lost, "values of metrics that are not properly defined are left out");
        Ok(())
    }

    /// A location for metrics gives its values to the thread that they are about, or to the first.
    fn value(&mut self, series: u32, bits: u64, about: Option<u64>) -> io::Result<()> {
        if self.id != 0 {
            return self.record(Record::Value { series, bits });
        }
        let is_subject =
            |own: &Location| Some(own.id) == about && own.kind != location_type::METRIC;
        let thread =
            self.process.unit.locations.iter().position(is_subject).unwrap_or(0) as u32 + 1;
        self.process.define(&Record::StampedValue { series, thread, ticks: self.ticks, bits })
    }
}
