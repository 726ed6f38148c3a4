//! Parquet tables. `docs/reference/exchange.md` describes their columns.

mod table;
mod views;

use std::io;
use std::path::Path;

use rustc_hash::FxHashMap;
use skewline_causality::mpi::Message;
use skewline_causality::{Dependency, Event, Point, Sites, follow};
use skewline_format::record::{Record, RecordKind};
use skewline_model::calls::{self, Polls};
use skewline_model::gpu::Work;
use skewline_model::values::values;
use skewline_model::{Contexts, Location, LocationId, NodeId, Step, Stream, Tree, samples};
use skewline_store::{Gaps, Process, Run};

use crate::source::Source;
use table::{Cell, Table};

macro_rules! cells {
    ($($value:expr),* $(,)?) => {
        [$(Cell::from($value)),*]
    };
}

/// The first columns of every table that is about threads.
const WHO: &str = "process rank thread";

struct Writer<'a> {
    source: Source<'a>,
    paths: Tree,
    gaps: Gaps,
    threads: Table,
    calls: Table,
    samples: Table,
    counters: Table,
    messages: Table,
    waits: Table,
    gpu: Table,
    wait_paths: FxHashMap<Point, NodeId>,
}

struct Call {
    context: u32,
    path: NodeId,
    start_ns: u64,
    callees_ns: u64,
    count: u64,
}

/// Fills the empty `folder`, and returns what the tables lack.
pub fn write(source: Source, folder: &Path) -> io::Result<Gaps> {
    let table = |name, columns: &str| Table::create(folder, name, &format!("{WHO} {columns}"));
    let mut writer = Writer {
        source,
        paths: Tree::default(),
        gaps: views::write(source, &folder.join("views"))?,
        threads: table("threads", "name:text host:text pid program:text start_ns end_ns")?,
        calls: table("calls", "name:text path start_ns total_ns self_ns calls")?,
        samples: table("samples", "name:text path time_ns cpu_ns file:text line")?,
        counters: table("counters", "name:text unit:text time_ns value:real")?,
        messages: table(
            "messages",
            "kind:text to_rank to_thread communicator tag bytes send_ns receive_ns",
        )?,
        waits: table(
            "waits",
            "kind:text name:text path start_ns wait_ns cause_process cause_rank cause_thread",
        )?,
        gpu: Table::create(
            folder,
            "gpu",
            "process rank device stream kind:text name:text start_ns total_ns bytes",
        )?,
        wait_paths: FxHashMap::default(),
    };
    source.expect_threads_and(1);
    source.processes().try_for_each(|process| writer.process(process))?;
    let sites = &Sites::new(source.run);
    follow(source.run, (source.selection, false), sites, |event| match event {
        Event::Message(message) if source.selection.admits(message.from.location) => {
            writer.message(&message)
        }
        Event::Wait(wait, kind) => writer.wait(sites, wait, kind),
        _ => {}
    });
    writer.close(folder)
}

/// A GPU's stream has no thread.
fn who(run: &Run, location: LocationId) -> [Cell<'static>; 3] {
    cells![location.process_index(), location.process(run).rank, location.thread()]
}

impl<'a> Writer<'a> {
    fn process(&mut self, process: &'a Process) -> io::Result<()> {
        let (source, window_ns) = (self.source, self.source.window_ns());
        let functions = &source.run.functions;
        for location in source.threads_of(process) {
            let (who, life_ns) =
                (who(source.run, location.id()), process.life_ns_of(location.thread));
            let Process { host, pid, program, .. } = process;
            let name = &*location.thread.name;
            self.threads.push(&[
                &who,
                &cells![name, &**host, *pid, &**program, life_ns.start, life_ns.end],
            ]);
            self.calls(location);
            samples::each(source.run, location, &window_ns, &mut self.gaps, |sample| {
                let name = sample.path.last().map(|&function| &*functions[function].name);
                let path = self.paths.descend(NodeId::ROOT, sample.path).0;
                let (file, line) = sample.position.map(|it| (&*it.0, it.1)).unzip();
                self.samples.push(&[
                    &who,
                    &cells![name, path, sample.time_ns, sample.weight_ns, file, line],
                ]);
            });
            values(source.run, location, &window_ns, |value| {
                let (name, unit) = value.quantity.name_and_unit(source.run);
                let number = Cell::Real(value.number.real());
                self.counters.push(&[&who, &cells![name, unit, value.time_ns, number]]);
            });
            [&mut self.calls, &mut self.samples].into_iter().try_for_each(Table::check)?;
            source.progress.finish_part();
        }
        source.gpu_operations(process, |operation| {
            let work = match operation.work {
                Work::Kernel(function, _) => ("kernel", Some(&*functions[function].name), None),
                Work::Copy { kind, bytes, .. } => (kind, None, Some(bytes)),
            };
            let ((kind, name, bytes), span_ns) = (work, operation.span_ns);
            let Stream { device, number } = operation.stream;
            self.gpu.push(&[
                &cells![process.index, process.rank, device, number],
                &cells![kind, name, span_ns.start, span_ns.end - span_ns.start, bytes],
            ]);
        });
        Ok(())
    }

    /// A row is written when its call ends, since only then is its own time known.
    fn calls(&mut self, location: Location) {
        let Writer { source, paths, gaps, calls: table, .. } = self;
        let (process, functions) = (location.process, &source.run.functions);
        let (who, window_ns) = (who(source.run, location.id()), source.window_ns());
        let (mut open, mut contexts) = (Vec::<Call>::new(), Contexts::default());
        let mut row = |paths: &Tree, call: Call, total_ns: u64| {
            let name = &*functions[paths[call.path].function].name;
            let self_ns = total_ns.saturating_sub(call.callees_ns);
            table.push(&[
                &who,
                &cells![name, call.path.0, call.start_ns, total_ns, self_ns, call.count],
            ]);
        };
        let wanted =
            |kind| matches!(kind, RecordKind::Polls | RecordKind::Span | RecordKind::Continued);
        calls::calls(location, (&window_ns, true), wanted, gaps, |time_ns, step| {
            let outer = open.last().map_or(0, |call| call.context);
            let mut call = |outer, region, count| {
                let context = contexts.child(outer, region);
                let path = contexts.path(context, (paths, u32::MAX), (process, functions));
                Call { context, path, start_ns: time_ns, callees_ns: 0, count }
            };
            let (ended, total_ns) = match step {
                Step::Enter(region) => return open.push(call(outer, region, 1)),
                Step::Resume(region) => return open.push(call(outer, region, 0)),
                Step::Record(Record::Continued {}) => {
                    return open.last_mut().into_iter().for_each(|call| call.count = 0);
                }
                Step::Record(Record::Span { region, span_ticks }) => {
                    let start_ns = time_ns
                        .saturating_sub(process.clock.duration_ns(span_ticks))
                        .max(window_ns.start);
                    let span = Call { start_ns, ..call(0, region, 1) };
                    return row(paths, span, time_ns - start_ns);
                }
                Step::Record(record) if let Some(polls) = Polls::of(location, record) => {
                    (call(outer, polls.region, polls.count), polls.inside_ns)
                }
                Step::Exit(_) if let Some(ended) = open.pop() => {
                    let total_ns = time_ns.saturating_sub(ended.start_ns);
                    (ended, total_ns)
                }
                _ => return,
            };
            if let Some(caller) = open.last_mut() {
                caller.callees_ns = caller.callees_ns.saturating_add(total_ns);
            }
            row(paths, ended, total_ns);
            source.reach(time_ns);
        });
    }

    fn message(&mut self, message: &Message) {
        let &Message { kind, from, to_rank, to, bytes, tag, communicator } = message;
        let (to_thread, receive_ns) = to.map(|to| (to.location.thread.number, to.time_ns)).unzip();
        let tag = (kind == "send").then_some(tag);
        self.messages.push(&[
            &who(self.source.run, from.location.id()),
            &cells![kind, to_rank, to_thread, communicator, tag, bytes, from.time_ns, receive_ns],
        ]);
        self.source.reach(from.time_ns);
    }

    fn wait(&mut self, sites: &Sites, wait: Dependency, kind: &str) {
        let run = self.source.run;
        let new = || self.paths.descend(NodeId::ROOT, &sites.resolve(wait.waiter).1);
        let path = Some(*self.wait_paths.entry(wait.waiter).or_insert_with(new))
            .filter(|&it| it != NodeId::ROOT);
        let name = path.map(|path| &*run.functions[self.paths[path].function].name);
        self.waits.push(&[
            &who(run, wait.waiter.location),
            &cells![kind, name, path.map(|path| path.0), wait.span_ns.start, wait.wait_ns],
            &wait.cause.map_or([Cell::Null; 3], |cause| who(run, cause.location)),
        ]);
    }

    fn close(self, folder: &Path) -> io::Result<Gaps> {
        let Writer { threads, calls, samples, counters, messages, waits, gpu, .. } = self;
        let columns = "path parent depth name:text module:text file:text line";
        let mut paths = Table::create(folder, "paths", columns)?;
        for (id, path) in
            self.paths.ids().filter(|&id| id != NodeId::ROOT).map(|id| (id.0, &self.paths[id]))
        {
            let (own, parent) = (&self.source.run.functions[path.function], Some(path.parent.0));
            paths.push(&[
                &cells![id, parent.filter(|&parent| parent != 0), path.depth],
                &cells![&*own.name, own.module.as_deref(), own.file.as_deref(), own.line],
            ]);
        }
        let mut gaps = Table::create(folder, "gaps", "kind:text count message:text")?;
        self.gaps
            .iter()
            .for_each(|gap| gaps.push(&[&cells![&*gap.kind, gap.count, &*gap.message]]));
        let all = [threads, calls, samples, counters, messages, waits, gpu, paths, gaps];
        all.into_iter().try_for_each(Table::close).map(|()| self.gaps)
    }
}
