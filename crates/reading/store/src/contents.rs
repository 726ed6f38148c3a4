//! Reading what an image's definitions and names say.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_format::chunk::Stream;
use skewline_format::record::Record;
use skewline_format::region;
use skewline_format::threads::region_flags;
use skewline_symbols::ModuleId;

use crate::calls::Callers;
use crate::cpu_time::CpuClocks;
use crate::disk::Chunk;
use crate::fate::{Reaping, SignalSent};
use crate::image::{Identity, Image};
use crate::naming::{Namer, module_of};
use crate::process::Code;
use crate::roles::module::{MARKER, REGION};
use crate::{Annotations, Function, FunctionId, Functions, Gaps, Mpi, java, limits, names, text};
use crate::{Bounds, Counter, Frame, Thread, roles};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub(crate) threads: BTreeMap<u32, Thread>,
    pub(crate) code: Code,
    pub(crate) mpi: Mpi,
    pub(crate) annotations: Annotations,
    pub(crate) bounds: Bounds,
    pub(crate) counters: Vec<Counter>,
    #[serde(with = "crate::portable::last_chunk")]
    pub(crate) aggregates: Vec<Chunk>,
    #[serde(skip)]
    pub(crate) subjects: FxHashMap<(u32, u32), (u32, String)>,
    pub(crate) reapings: Vec<Reaping>,
    pub(crate) signals: Vec<SignalSent>,
    pub(crate) cpu_clocks: Option<CpuClocks>,
    /// The start in its notes, if it has left any.
    pub(crate) noted_ns: Option<u64>,
    /// The last program that it tried to `exec`.
    pub(crate) exec_path: String,
    pub(crate) gaps: Gaps,
    /// Regions whose names are yet to get their places in the source.
    #[serde(skip)]
    constructs: Vec<(u32, String)>,
    /// The file and line of a region, where an OpenACC runtime has given them.
    #[serde(skip)]
    directives: FxHashMap<u32, (Arc<str>, u32)>,
    #[serde(skip)]
    modules: BTreeMap<u32, ModuleId>,
    #[serde(skip)]
    methods: java::Methods,
}

impl Contents {
    /// Takes the chunks of the threads out of `image`.
    pub(crate) fn read(image: &mut Image, namer: &Namer, functions: &mut Functions) -> Contents {
        let (mut contents, host_key) = (Contents::default(), image.identity.host_key.clone());
        image.records(Stream::DEFINITIONS, |_, record| {
            contents.define(record, &host_key, functions)
        });
        limits::bound_job(&mut contents.mpi, &mut contents.gaps);
        let Contents { modules, code, gaps, .. } = &mut contents;
        names::read((image, namer), modules, (code, functions), gaps);
        for (region, name) in std::mem::take(&mut contents.constructs) {
            contents.name_construct(region, name, functions);
        }
        let Code { calls, regions, .. } = &contents.code;
        for (call, &(_, flags)) in &calls.regions {
            let function = regions.get(call).copied().unwrap_or(FunctionId::UNKNOWN);
            functions.mark_wrapped(function, region::from_flags(flags));
        }
        contents.code.has_own_regions = contents
            .code
            .regions
            .values()
            .any(|&id| id != FunctionId::ASLEEP && !functions[id].is_synchronisation());
        let file_name = image.file_name();
        let mut expected = None;
        for chunk in std::mem::take(&mut image.chunks) {
            let header = chunk.header;
            let next = expected
                .filter(|&(stream, thread, _)| (stream, thread) == (header.stream, header.thread))
                .map_or(0, |(.., next)| next);
            if header.sequence != next && header.stream != Stream::TAIL {
                let message =
                    format!("{file_name}: chunks are missing, and their events with them");
                image.gaps.add("damaged-file", header.sequence.wrapping_sub(next).into(), message);
            }
            expected = Some((
                header.stream,
                header.thread,
                header.sequence.wrapping_add(chunk.count() as u32),
            ));
            match header.stream {
                Stream::EVENTS => {
                    contents.thread(header.thread, header.first_ticks).events.push(chunk)
                }
                Stream::DEFINITIONS if !contents.annotations.series.is_empty() => {
                    contents.annotations.chunks.push(chunk)
                }
                Stream::SAMPLES => {
                    contents.thread(header.thread, header.first_ticks).samples.push(chunk)
                }
                Stream::TAIL => contents.thread(header.thread, header.first_ticks).tail.push(chunk),
                Stream::COUNTS => contents.bounds.counts.push(chunk),
                Stream::AGGREGATES => contents.aggregates.push(chunk),
                _ => {}
            }
        }
        contents
    }

    /// Hands over what the `waiter` learned of its children.
    pub(crate) fn take_reapings(&mut self, waiter: &Identity) -> impl Iterator<Item = Reaping> {
        let (waiter_pid, pid_namespace) = (Some(waiter.pid), Some(waiter.pid_namespace));
        self.reapings.drain(..).map(move |reaping| Reaping { waiter_pid, pid_namespace, ..reaping })
    }

    /// The thread with this id, which is made up if its definition is lost.
    fn thread(&mut self, id: u32, start_ticks: u64) -> &mut Thread {
        self.threads.entry(id).or_insert_with(|| Thread {
            number: id.saturating_sub(1),
            start_ticks,
            ..Thread::default()
        })
    }

    pub(crate) fn define(&mut self, record: Record, host_key: &str, functions: &mut Functions) {
        if let Some(message) = limits::cut_name(&record) {
            self.gaps.add("cut-names", 1, message);
        }
        match record {
            Record::Module { .. } => self.modules.extend(module_of(record)),
            Record::ThreadStart { thread, tid, parent, ticks, name } => {
                let thread = self.thread(thread, ticks);
                (thread.tid, thread.parent, thread.name) =
                    (Some(tid), parent.checked_sub(1), text(name));
            }
            Record::ThreadName { thread, name } => self
                .threads
                .get_mut(&thread)
                .into_iter()
                // Python hands the kernel as much of a thread's name as fits.
                .filter(|it| {
                    !(it.is_java || name.len() == 15 && it.name.as_bytes().starts_with(name))
                })
                .for_each(|thread| thread.name = text(name)),
            Record::ThreadEnd { thread, ticks, handle, cpu_ns } => {
                if let Some(thread) = self.threads.get_mut(&thread) {
                    (thread.end_ticks, thread.handle, thread.last_cpu_ns) =
                        (Some(ticks), handle, cpu_ns);
                }
            }
            Record::Affinity { thread, cpus, parent_cpus } => {
                if let Some(thread) = self.threads.get_mut(&thread) {
                    let all = (0..8 * cpus.len() as u32)
                        .filter(|cpu| cpus[*cpu as usize / 8] >> (cpu % 8) & 1 != 0);
                    (thread.cpus, thread.parent_cpus) = (all.collect(), parent_cpus);
                }
            }
            Record::CallPath { id, parent, site } => {
                _ = self.code.calls.paths.insert(id, (parent, site))
            }
            Record::CallRegion { id, name, path, flags } => {
                if name.starts_with(b"omp ") || name.starts_with(b"acc ") {
                    self.constructs.push((id, text(name)));
                } else {
                    let function = Function { is_wrapped: true, ..Function::named(text(name)) };
                    self.code.regions.insert(id, functions.intern("", function));
                }
                self.code.calls.regions.insert(id, (path, flags));
            }
            Record::GpuCounter { id, name } => _ = self.code.gpu_counters.insert(id, text(name)),
            Record::KernelName { id, name } => {
                self.code.kernels.insert(id, functions.intern_kernel(&text(name)));
            }
            Record::MpiWorld { .. } | Record::Communicator { .. } | Record::Members { .. } => {
                self.mpi.define(record)
            }
            Record::NamedRegion { id, name } => {
                self.code.regions.insert(id, functions.intern_annotation(REGION, text(name)));
            }
            Record::Marker { id, name } => {
                self.code.regions.insert(id, functions.intern_annotation(MARKER, text(name)));
            }
            Record::Series { .. } | Record::Pause { .. } => {
                self.annotations.define(record, &mut self.gaps)
            }
            Record::Counter { id, name, unit, period }
                if id as usize == self.counters.len() + 1 =>
            {
                let unit = (!unit.is_empty()).then(|| text(unit));
                self.counters.push(Counter { name: text(name), unit, is_sampled: period != 0 });
            }
            Record::CounterTotal { thread, counter: counter @ 1.., total, ticks } => {
                self.thread(thread, ticks)
                    .counter_totals
                    .insert(counter as usize - 1, (ticks, total));
            }
            Record::Subject { family, id, class, name } => {
                self.subjects.insert((family, id), (class, text(name)));
            }
            Record::JavaMethod { id, class, name, descriptor, file, line } => {
                self.methods.define(id, [class, name, descriptor, file], line, functions)
            }
            Record::JavaSite { id, frames } => {
                self.code.sites.insert(id, self.methods.frames(frames));
            }
            Record::JavaRegion { id, method } => {
                self.code.regions.insert(id, self.methods.function(method));
            }
            Record::JavaThread { tid, name } => {
                self.code.runs_java = true;
                if let Some(thread) =
                    self.threads.values_mut().rfind(|thread| thread.tid == Some(tid))
                {
                    (thread.name, thread.is_java) = (java::text(name), true);
                }
            }
            Record::PythonSite { id, name, file, first_line, line } => {
                let function = roles::python::function(text(name), text(file), first_line);
                let position = function.file.as_deref().map(|file| (file.into(), line));
                let function = functions.intern_classified("", function);
                self.code.sites.insert(id, [Frame { function, position }].into());
                self.code.runs_python = true;
            }
            Record::Directive { region, line, file } => {
                self.directives.insert(region, (text(file).into(), line));
            }
            Record::TimelineEnd { .. } | Record::Costs { .. } | Record::Estimated { .. } => {
                self.bounds.define(record)
            }
            Record::SignalSent { pid, is_group, signal, monotonic_ns } => {
                let (is_group, signal) = (is_group != 0, signal as i32);
                self.signals.push(SignalSent { pid, is_group, signal, monotonic_ns })
            }
            Record::CpuClocks { own_ns, children_ns } => {
                self.cpu_clocks = Some(CpuClocks { own_ns, children_ns })
            }
            Record::Noted { start_ns } => self.noted_ns = Some(start_ns),
            Record::Exec { path } => self.exec_path = text(path),
            Record::Gap { kind, count, message } => {
                self.gaps.add(&text(kind), count, text(message))
            }
            _ => self.reapings.extend(Reaping::from_record(host_key, &record)),
        }
    }

    /// Such as `omp parallel @heat.c:12`; without debug information, the function stands for the line.
    fn name_construct(&mut self, region: u32, mut name: String, functions: &mut Functions) {
        let Some(Callers { mut sites, place, outer, .. }) = self.code.calls.callers_of(region)
        else {
            return;
        };
        // An event that a directive brings about, such as a transfer, has no caller of its own.
        if name.starts_with("acc ") {
            let callers_of = |outer: Option<u32>| self.code.calls.callers_of(outer?);
            let around = std::iter::successors(callers_of(outer), |inner| callers_of(inner.outer));
            around.take(3).for_each(|outer| drop(sites.splice(..0, outer.sites)));
        }
        let frames_of = |site| self.code.sites.get(&site);
        let body = place.filter(|_| self.code.calls.has_flag(region, region_flags::BODY));
        let body = body.and_then(|site| frames_of(site)?.first());
        let declared = body
            .map(|frame| &functions[frame.function])
            .and_then(|function| Some((function.file.as_deref()?.into(), function.line?)));
        let frame = body.or_else(|| {
            sites.into_iter().chain(place).filter_map(|site| frames_of(site)?.last()).rfind(
                |frame| {
                    frame.function != FunctionId::RUNTIME
                        && !functions[frame.function].is_directive_runtime()
                },
            )
        });
        let given = self.directives.remove(&region);
        let position = given.or(declared).or_else(|| frame?.position.clone());
        match (&position, frame) {
            (Some((file, line)), _) => {
                name += &format!(" @{}:{line}", file.rsplit('/').next().unwrap_or(file))
            }
            (None, Some(frame)) => name += &format!(" @{}", functions[frame.function].name),
            (None, None) => {}
        }
        let (file, line) = position.map(|(file, line)| (file.to_string(), line)).unzip();
        let function = Function { file, line, ..Function::named(name) };
        self.code.regions.insert(region, functions.intern("", function));
    }
}
