//! Parquet tables. `docs/exchange.md` describes their columns.

mod table;

use std::io;
use std::path::Path;

use rustc_hash::FxHashMap;
use skewline_analysis::trace::{
    self, Exchange, GpuWork, Message, Party, Paths, Quantity, Step, Wait,
};
use skewline_format::record::Record;
use skewline_store::{FunctionId, Gaps, Process};

use crate::Source;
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
    paths: Paths,
    gaps: Gaps,
    threads: Table,
    calls: Table,
    samples: Table,
    counters: Table,
    messages: Table,
    waits: Table,
    gpu: Table,
    /// By the index of the process and the region of a call that waits.
    wait_paths: FxHashMap<(usize, u32), u32>,
}

struct Call {
    function: FunctionId,
    region: u32,
    path: u32,
    start_ns: u64,
    callees_ns: u64,
    count: u64,
}

/// Fills the empty `folder`, and returns what the tables lack.
pub fn write(source: Source, folder: &Path) -> io::Result<Gaps> {
    let table = |name, columns: &str| Table::create(folder, name, &format!("{WHO} {columns}"));
    let mut writer = Writer {
        source,
        paths: Paths::default(),
        gaps: source.with_gaps_of_reports(source.gaps()),
        threads: table("threads", "name:text host:text pid program:text start_ns end_ns")?,
        calls: table("calls", "name:text path start_ns total_ns self_ns calls")?,
        samples: table("samples", "name:text path time_ns cpu_ns")?,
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
    trace::exchanges(source.run, &source.window_ns(), |exchange| match exchange {
        Exchange::Message(message) if source.admits(message.from.party) => writer.message(&message),
        Exchange::Wait(wait) if source.admits(wait.party) => writer.wait(&wait),
        _ => {}
    });
    writer.close(folder)
}

fn who(source: Source, Party { process, thread }: Party) -> [Cell<'static>; 3] {
    cells![source.index_of(process), process.rank, thread.number]
}

impl<'a> Writer<'a> {
    fn process(&mut self, process: &'a Process) -> io::Result<()> {
        let (source, window_ns) = (self.source, self.source.window_ns());
        let functions = &source.run.functions;
        for party in source.threads_of(process) {
            let (who, life_ns) = (who(source, party), process.life_ns_of(party.thread));
            let Process { host, pid, program, .. } = process;
            let name = &*party.thread.name;
            self.threads.push(&[
                &who,
                &cells![name, &**host, *pid, &**program, life_ns.start, life_ns.end],
            ]);
            self.calls(party);
            trace::samples(source.run, party, &window_ns, &mut self.gaps, |sample| {
                let name = sample.path.last().map(|&function| &*functions[function].name);
                let path = self.paths.descend(functions, 0, sample.path);
                self.samples.push(&[&who, &cells![name, path, sample.time_ns, sample.weight_ns]]);
            });
            trace::values(source.run, party, &window_ns, |value| {
                let (name, unit) = match value.quantity {
                    Quantity::Counter(index) => (
                        &*source.run.counters[index].name,
                        source.run.counters[index].unit.as_deref(),
                    ),
                    Quantity::Series(own) => {
                        (&*own.name, Some(&*own.unit).filter(|unit| !unit.is_empty()))
                    }
                };
                let number = Cell::Real(value.number.real());
                self.counters.push(&[&who, &cells![name, unit, value.time_ns, number]]);
            });
            [&mut self.calls, &mut self.samples].into_iter().try_for_each(Table::check)?;
            source.progress.finish_part();
        }
        source.thread_waits(process, |wait| self.wait(&wait));
        trace::gpu_operations(source.run, process, &window_ns, |operation| {
            let work = match operation.work {
                GpuWork::Kernel(function) => ("kernel", Some(&*functions[function].name), None),
                GpuWork::Copy { kind, bytes } => (kind, None, Some(bytes)),
            };
            let ((kind, name, bytes), span_ns) = (work, operation.span_ns);
            self.gpu.push(&[
                &cells![source.index_of(process), process.rank, operation.device, operation.stream],
                &cells![kind, name, span_ns.start, span_ns.end - span_ns.start, bytes],
            ]);
        });
        Ok(())
    }

    /// A row is written when its call ends, since only then is its own time known.
    fn calls(&mut self, party: Party) {
        let Writer { source, paths, gaps, calls, .. } = self;
        let (functions, who, window_ns) =
            (&source.run.functions, who(*source, party), source.window_ns());
        let (mut open, mut known) = (Vec::<Call>::new(), FxHashMap::default());
        let mut row = |call: Call, total_ns: u64| {
            let (name, self_ns) =
                (&*functions[call.function].name, total_ns.saturating_sub(call.callees_ns));
            calls.push(&[
                &who,
                &cells![name, call.path, call.start_ns, total_ns, self_ns, call.count],
            ]);
        };
        trace::calls(party, &window_ns, gaps, |time_ns, step| {
            let outer = open.last().map_or((0, 0), |call| (call.path, call.region));
            let mut call = |function, region, count| {
                let new = || paths.enter((party.process, functions), outer, region);
                let path = *known.entry((outer, region)).or_insert_with(new);
                Call { function, region, path, start_ns: time_ns, callees_ns: 0, count }
            };
            let (ended, total_ns) = match step {
                Step::Enter { function, region, is_resumed } => {
                    return open.push(call(function, region, u64::from(!is_resumed)));
                }
                Step::Record(Record::Continued {}) => {
                    return open.last_mut().into_iter().for_each(|call| call.count = 0);
                }
                Step::Record(_) => return,
                Step::Span { function, duration_ns } => {
                    let start_ns = time_ns.saturating_sub(duration_ns).max(window_ns.start);
                    let path = paths.descend(functions, 0, &[function]);
                    let span =
                        Call { function, region: 0, path, start_ns, callees_ns: 0, count: 1 };
                    return row(span, time_ns - start_ns);
                }
                Step::Polls { function, region, count, inside_ns, .. } => {
                    (call(function, region, count), inside_ns)
                }
                Step::Exit { .. } => {
                    let Some(ended) = open.pop() else { return };
                    let total_ns = time_ns.saturating_sub(ended.start_ns);
                    (ended, total_ns)
                }
            };
            if let Some(caller) = open.last_mut() {
                caller.callees_ns = caller.callees_ns.saturating_add(total_ns);
            }
            row(ended, total_ns);
            source.reach(time_ns);
        });
    }

    fn message(&mut self, message: &Message) {
        let &Message { kind, from, to_rank, to, bytes, tag, communicator } = message;
        let (to_thread, receive_ns) = to.map(|to| (to.party.thread.number, to.time_ns)).unzip();
        let tag = (kind == "send").then_some(tag);
        self.messages.push(&[
            &who(self.source, from.party),
            &cells![kind, to_rank, to_thread, communicator, tag, bytes, from.time_ns, receive_ns],
        ]);
        self.source.reach(from.time_ns);
    }

    fn wait(&mut self, wait: &Wait) {
        let (source, process) = (self.source, wait.party.process);
        let functions = &source.run.functions;
        let new = || {
            self.paths.descend(functions, 0, &trace::call_path(source.run, process, wait.region))
        };
        let path =
            *self.wait_paths.entry((source.index_of(process), wait.region)).or_insert_with(new);
        let name = &*functions[process.function_of(wait.region)].name;
        self.waits.push(&[
            &who(source, wait.party),
            &cells![wait.kind, name, path, wait.span_ns.start, wait.wait_ns],
            &wait.cause.map_or([Cell::Null; 3], |cause| who(source, cause)),
        ]);
    }

    fn close(self, folder: &Path) -> io::Result<Gaps> {
        let Writer { threads, calls, samples, counters, messages, waits, gpu, .. } = self;
        let columns = "path parent depth name:text module:text file:text line";
        let mut paths = Table::create(folder, "paths", columns)?;
        for (id, path) in self.paths.all().iter().enumerate().skip(1) {
            let (own, parent) = (&self.source.run.functions[path.function], Some(path.parent));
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
