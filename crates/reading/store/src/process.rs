//! A program image as the analyses see it: its threads, and its ids translated to the run's.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_format::programs;
use skewline_format::threads::region_flags;

use crate::calls::{Callers, Calls};
use crate::disk::{Chunk, Reader};
use crate::image::Source;
use crate::{Annotations, Bounds, Clock, Fate, Frame, FunctionId, Mpi, Structure};

pub struct Process {
    /// Among the run's processes, as the next two are.
    pub index: usize,
    /// The image that turned into this one or forked it.
    pub starter: Option<usize>,
    /// The images of its children, and of those that it has started through a launcher.
    pub children: Vec<usize>,
    /// No other recorded image follows it in its process.
    pub is_last_image: bool,
    pub host: String,
    pub pid: u32,
    pub parent_pid: u32,
    pub rank: Option<u32>,
    /// A rank of a Python program has started it, as it does the workers of a `DataLoader`.
    pub is_helper: bool,
    /// Whether it runs Python, and another process that does has started it.
    pub is_worker: bool,
    pub program: String,
    pub fate: Fate,
    pub clock: Clock,
    pub start_ticks: u64,
    /// For a process that was killed: when its parent noticed, or else its last event.
    pub end_ticks: u64,
    /// False if recording stopped early, so that nothing is known after a thread's last event.
    pub is_recorded_to_end: bool,
    pub threads: Vec<Thread>,
    pub unrecorded_cpu: UnrecordedCpu,
    /// The part of its life in which it had children.
    pub with_children_ns: u64,
    /// `None` unless its MPI calls were recorded.
    pub mpi: Option<Mpi>,
    pub annotations: Annotations,
    pub bounds: Bounds,
    /// Those of all threads; it may hold bundles.
    pub aggregates: Vec<Chunk>,
    /// The class and name of what aggregates are about, by family and id.
    pub subjects: FxHashMap<(u32, u32), (u32, String)>,
    /// The file that damage is blamed on.
    pub file_name: String,
    /// Which worker reads it. The others know neither its code nor its events.
    pub worker: usize,
    pub(crate) code: Code,
    pub(crate) source: Source,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Thread {
    /// From 0 in the order of creation.
    pub number: u32,
    pub tid: Option<u32>,
    pub parent: Option<u32>,
    pub name: String,
    /// Whether Java code can run on it. Its name is then the one that Java knows.
    pub is_java: bool,
    pub start_ticks: u64,
    /// `None` if it lasted as long as the process.
    pub end_ticks: Option<u64>,
    /// What a join waited for, and the CPU time since its last sample; 0 unless it has ended.
    pub handle: u64,
    pub last_cpu_ns: u64,
    /// The cores that it could last run on, and how many its process's parent could. Empty and 0 if unknown.
    pub cpus: Vec<u32>,
    pub parent_cpus: u32,
    /// These two may hold bundles.
    #[serde(with = "crate::portable::last_chunk")]
    pub events: Vec<Chunk>,
    #[serde(with = "crate::portable::last_chunk")]
    pub samples: Vec<Chunk>,
    /// Its latest events, if the timeline has ended.
    #[serde(with = "crate::portable::last_chunk")]
    pub tail: Vec<Chunk>,
    /// By index among the run's counters: the ticks of the last total, and that total.
    pub counter_totals: BTreeMap<usize, (u64, i64)>,
}

/// All processes of a run have the same counters under the same ids.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counter {
    /// As it was typed.
    pub name: String,
    pub unit: Option<String>,
    /// If not, it is read at each event.
    pub is_sampled: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Code {
    #[serde(skip)]
    pub(crate) regions: FxHashMap<u32, FunctionId>,
    #[serde(skip)]
    pub(crate) sites: FxHashMap<u32, Box<[Frame]>>,
    #[serde(skip)]
    pub(crate) calls: Calls,
    #[serde(skip)]
    pub(crate) kernels: FxHashMap<u32, FunctionId>,
    #[serde(skip)]
    pub(crate) structure: Structure,
    pub(crate) gpu_counters: BTreeMap<u32, String>,
    pub(crate) runs_java: bool,
    pub(crate) runs_python: bool,
    /// Some region is more than the making, a wait or a sleep of a thread.
    pub(crate) has_own_regions: bool,
}

impl Code {
    /// `ids` has the new id of each function.
    pub(crate) fn renumber(&mut self, ids: &[FunctionId]) {
        let frames = self.sites.values_mut().flatten().map(|frame| &mut frame.function);
        let frames = frames.chain(self.structure.functions_mut());
        for function in frames.chain(self.regions.values_mut()).chain(self.kernels.values_mut()) {
            *function = ids[function.0 as usize];
        }
    }
}

impl Process {
    pub fn reader(&self) -> Reader {
        self.source.reader()
    }

    /// The single chunks of a list that may hold bundles.
    pub fn unbundled<'a>(
        &self,
        chunks: &'a [Chunk],
    ) -> impl DoubleEndedIterator<Item = Chunk> + use<'a, '_> {
        chunks.iter().flat_map(|chunk| {
            if chunk.count() == 1 { vec![chunk.clone()] } else { self.reader().unbundle(chunk) }
        })
    }

    pub fn function_of(&self, region: u32) -> FunctionId {
        self.code.regions.get(&region).copied().unwrap_or(FunctionId::UNKNOWN)
    }

    /// The function of each region.
    pub fn recorded_functions(&self) -> impl Iterator<Item = FunctionId> {
        self.code.regions.values().copied()
    }

    /// By their ids.
    pub fn gpu_counters(&self) -> &BTreeMap<u32, String> {
        &self.code.gpu_counters
    }

    pub fn has_only_wrapped_calls(&self) -> bool {
        self.code.regions.len() == self.code.calls.regions.len()
    }

    pub fn has_kernels(&self) -> bool {
        !self.code.kernels.is_empty()
    }

    pub fn kernel_of(&self, name: u32) -> FunctionId {
        self.code.kernels.get(&name).copied().unwrap_or(FunctionId::UNKNOWN)
    }

    /// The function at a site and those inlined into it there, outermost first; never empty.
    pub fn frames_of(&self, site: u32) -> &[Frame] {
        static UNKNOWN: [Frame; 1] = [Frame { function: FunctionId::UNKNOWN, position: None }];
        self.code
            .sites
            .get(&site)
            .filter(|frames| !frames.is_empty())
            .map_or(&UNKNOWN, |frames| frames)
    }

    pub fn structure(&self) -> &Structure {
        &self.code.structure
    }

    /// The regions that are calls of a wrapped library.
    pub fn call_regions(&self) -> impl Iterator<Item = u32> {
        self.code.calls.regions.keys().copied()
    }

    /// `None` unless the region is a wrapped call.
    pub fn callers_of(&self, region: u32) -> Option<Callers> {
        self.code.calls.callers_of(region)
    }

    /// Whether the program's own code runs inside a wrapped call, as in a parallel region.
    #[inline]
    pub fn is_construct(&self, region: u32) -> bool {
        self.code.calls.has_flag(region, region_flags::CONSTRUCT)
    }

    /// A wrapped call that is no construct.
    #[inline]
    pub fn is_call(&self, region: u32) -> bool {
        self.code
            .calls
            .regions
            .get(&region)
            .is_some_and(|&(_, flags)| flags & region_flags::CONSTRUCT == 0)
    }

    pub fn is_task(&self, region: u32) -> bool {
        self.code.calls.has_flag(region, region_flags::TASK)
    }

    pub(crate) fn only_launches(&self) -> bool {
        let became_another = self.fate == Fate::Replaced && self.unrecorded_cpu.unmeasured_ns > 0;
        self.rank.is_none()
            && programs::is_launcher(&self.program)
            && !(self.has_own_events() || self.fate.is_crash() || became_another)
    }

    /// Whether it has recorded more than the making and the waits of threads.
    fn has_own_events(&self) -> bool {
        (self.threads.iter().any(|thread| !thread.events.is_empty())
            || !self.bounds.counts.is_empty())
            && self.code.has_own_regions
    }

    /// The process must have that thread.
    pub fn thread_numbered(&self, number: u32) -> &Thread {
        &self.threads[self.threads.partition_point(|thread| thread.number < number)]
    }

    pub fn life_ns(&self) -> Range<u64> {
        self.clock.time_ns(self.start_ticks)..self.clock.time_ns(self.end_ticks)
    }

    /// All of it, also after the end of its timeline.
    pub fn cpu_ns(&self) -> u64 {
        self.bounds.cpu_ns.saturating_add(self.unrecorded_cpu.total_ns())
    }

    pub fn end_ns_of(&self, thread: &Thread) -> u64 {
        self.clock.time_ns(thread.end_ticks.unwrap_or(self.end_ticks))
    }

    pub fn life_ns_of(&self, thread: &Thread) -> Range<u64> {
        self.clock.time_ns(thread.start_ticks)..self.end_ns_of(thread)
    }

    /// Whether a JVM in it has been measured.
    pub fn runs_java(&self) -> bool {
        self.code.runs_java
    }

    /// Whether its stacks have Python frames.
    pub fn runs_python(&self) -> bool {
        self.code.runs_python
    }

    /// Its rank, unless it only helps that.
    pub fn own_rank(&self) -> Option<u32> {
        self.rank.filter(|_| !self.is_helper)
    }

    /// Such as `rank 3` or `solver (pid 4711)`.
    pub fn label(&self) -> String {
        match self.rank {
            Some(rank) if self.is_helper => {
                format!("{} (pid {}) of rank {rank}", self.program, self.pid)
            }
            Some(rank) => format!("rank {rank}"),
            None => format!("{} (pid {})", self.program, self.pid),
        }
    }
}

/// An image's CPU time beyond that of its threads' records.
#[derive(Clone, Copy, Default)]
pub struct UnrecordedCpu {
    /// While it was measured: in threads that had no clocks, or since their last samples.
    pub unsampled_ns: u64,
    /// Before the runtime started and after the exit handlers: `exec`, loading, and freeing memory.
    pub start_and_exit_ns: u64,
    /// Of programs that it ran, and that could not be measured.
    pub unmeasured_ns: u64,
}

impl UnrecordedCpu {
    pub fn total_ns(self) -> u64 {
        self.unsampled_ns.saturating_add(self.start_and_exit_ns).saturating_add(self.unmeasured_ns)
    }
}
