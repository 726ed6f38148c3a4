//! What the GPUs did for whom, and what their hosts did while they were idle.

mod counts;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use skewline_format::aggregate::Unit;
use skewline_model::gpu::{self, Activity, Operation, Shape, Work};
use skewline_model::{
    LocationId, Meanwhile, NodeId, Path, Selection, Timelines, Tree, accumulate, common, overlap,
    prorated,
};
use skewline_store::{FunctionId, Gaps, Paradigm, Process, Run};

use crate::aggregates::Aggregates;
pub use counts::Counts;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Amount {
    pub calls: u64,
    pub total_ns: u64,
    pub bytes: u64,
}

impl Amount {
    fn add(&mut self, other: Amount) {
        self.calls += other.calls;
        accumulate(&mut self.total_ns, other.total_ns);
        accumulate(&mut self.bytes, other.bytes);
    }
}

/// All launches of one kernel.
#[derive(Default, Serialize, Deserialize)]
pub struct Kernel {
    pub launches: BTreeMap<Path, Amount>,
    /// `None` if the kernel has only counts.
    pub longest: Option<(u64, Shape)>,
    pub counts: Counts,
}

impl Kernel {
    pub fn amount(&self) -> Amount {
        let mut sum = Amount::default();
        self.launches.values().for_each(|&amount| sum.add(amount));
        sum
    }

    fn add_launch(&mut self, launch: Option<(u64, Shape)>) {
        self.longest =
            launch.into_iter().chain(self.longest).max_by_key(|&(length_ns, _)| length_ns);
    }
}

/// One process's use of one GPU, from its first work there to its last.
#[derive(Serialize, Deserialize)]
pub struct Device {
    pub process: usize,
    pub number: u32,
    pub streams: usize,
    pub busy_ns: u64,
    pub idle_ns: u64,
    /// The thread whose work ended most of the idle time, and where it was meanwhile.
    pub meanwhile: Option<(u32, Path)>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Gpu {
    /// The names of the counters that were asked for.
    pub counters: Vec<String>,
    pub kernels: BTreeMap<FunctionId, Kernel>,
    /// By kind, whether the memory is pageable, and path.
    pub copies: BTreeMap<(String, bool, Path), Amount>,
    /// In the run's order.
    pub devices: Vec<Device>,
}

#[derive(Default)]
struct Use {
    streams: BTreeSet<(u32, u32)>,
    busy_until_ns: Option<u64>,
    busy_ns: u64,
    idle_ns: u64,
    /// By the thread whose work ended it.
    idleness: BTreeMap<u32, (u64, Meanwhile)>,
}

impl Use {
    fn add(
        &mut self,
        operation: &Operation,
        process: &Process,
        selection: &Selection,
        timelines: &Timelines,
    ) {
        let (work_ns, window_ns) = (&operation.span_ns, selection.window_ns());
        let free_ns = self.busy_until_ns.unwrap_or(work_ns.start);
        self.streams.insert((operation.context, operation.stream.number));
        self.busy_until_ns = Some(free_ns.max(work_ns.end));
        accumulate(&mut self.busy_ns, overlap(&window_ns, free_ns.max(work_ns.start)..work_ns.end));
        let idle_ns = common(&window_ns, &(free_ns..work_ns.start));
        accumulate(&mut self.idle_ns, idle_ns.end - idle_ns.start);
        if let Some(call) = operation.call.as_ref().filter(|_| !idle_ns.is_empty()) {
            let (total_ns, meanwhile) = self.idleness.entry(call.thread).or_default();
            accumulate(total_ns, idle_ns.end - idle_ns.start);
            timelines.of(LocationId::of_thread(process, call.thread)).observe(idle_ns, meanwhile);
        }
    }
}

fn of_process(
    run: &Run,
    process: &Process,
    selection: &Selection,
    timelines: &Timelines,
) -> (Gpu, Gaps) {
    let (mut own, mut uses, window_ns) =
        (Gpu::default(), BTreeMap::<u32, Use>::new(), selection.window_ns());
    // By the call's path, and the kernel or else the kind of copy.
    let mut amounts = BTreeMap::<(Option<NodeId>, Result<FunctionId, (&str, bool)>), Amount>::new();
    let (tree, gaps) = gpu::read(run, process, selection, |_, activity| match activity {
        Activity::Count { kernel, counter, value }
            if let Some(name) = process.gpu_counters().get(&counter) =>
        {
            own.kernels.entry(kernel).or_default().counts.add(name, value)
        }
        Activity::Operation(operation) => {
            uses.entry(operation.stream.device)
                .or_default()
                .add(&operation, process, selection, timelines);
            let (span_ns, call) = (&operation.span_ns, operation.call.as_ref());
            let (calls, total_ns) =
                (window_ns.contains(&span_ns.start).into(), overlap(&window_ns, span_ns.clone()));
            if calls | total_ns != 0 && selection.admits_thread(call.map(|call| call.thread)) {
                let (what, bytes) = match operation.work {
                    Work::Kernel(function, shape) => {
                        own.kernels
                            .entry(function)
                            .or_default()
                            .add_launch(Some((span_ns.end - span_ns.start, shape)));
                        (Ok(function), 0)
                    }
                    Work::Copy { kind, is_pageable, bytes } => {
                        (Err((kind, is_pageable)), prorated(bytes, span_ns, &window_ns))
                    }
                };
                amounts.entry((call.map(|call| call.path), what)).or_default().add(Amount {
                    calls,
                    total_ns,
                    bytes,
                });
            }
        }
        _ => {}
    });
    for ((node, what), amount) in amounts {
        let path = node.map_or(vec![FunctionId::UNKNOWN], |node| tree.path(node));
        match what {
            Ok(kernel) => own.kernels.entry(kernel).or_default().launches.insert(path, amount),
            Err((kind, is_pageable)) => {
                own.copies.insert((kind.to_owned(), is_pageable, path), amount)
            }
        };
    }
    for (number, Use { streams, busy_ns, idle_ns, idleness, .. }) in uses {
        let most = idleness.into_iter().max_by_key(|(_, (total_ns, _))| *total_ns);
        let meanwhile = most.and_then(|(thread, (_, meanwhile))| {
            Some((
                thread,
                timelines.of(LocationId::of_thread(process, thread)).main_path(&meanwhile)?,
            ))
        });
        let device = Device {
            process: process.index,
            number,
            streams: streams.len(),
            busy_ns,
            idle_ns,
            meanwhile,
        };
        own.devices.extend((busy_ns > 0 || idle_ns > 0).then_some(device));
    }
    let counters = process.gpu_counters().values().filter(|_| gpu::is_used_by(run, process));
    (Gpu { counters: counters.cloned().collect(), ..own }, gaps)
}

impl Gpu {
    /// Collective. It also gives the tree's launching calls their metrics.
    pub(crate) fn new(
        run: &Run,
        selection: &Selection,
        (tree, aggregates): (&mut Tree, &mut Aggregates),
        gaps: &mut Gaps,
    ) -> Gpu {
        let mut all = Gpu::default();
        if !run.functions.iter().any(|(_, function)| function.paradigm == Paradigm::Cuda) {
            return all;
        }
        let (processes, timelines) =
            (Vec::from_iter(selection.processes(run)), Timelines::new(run));
        let part = |process| of_process(run, process, selection, &timelines);
        run.workers.merge_in_order(
            &processes,
            |it| it.worker,
            part,
            |_, (own, lacks)| {
                all.merge(own);
                gaps.merge(&lacks);
            },
        );
        let mut add = |path: &Path, metric, value| {
            let node = tree.descend(NodeId::ROOT, path);
            aggregates.add(run, tree, node, metric, value)
        };
        for kernel in all.kernels.values() {
            for (path, amount) in &kernel.launches {
                add(path, ("gpu.kernels", Unit::Count), amount.calls);
                add(path, ("gpu.kernel_ns", Unit::Ticks), amount.total_ns);
            }
            let uncounted = kernel.amount().calls.saturating_sub(kernel.counts.launches());
            if uncounted > 0 && !all.counters.is_empty() {
                let message = "launches lack the GPU's counters: those failed, or the kernels were part of a graph";
                gaps.add("counter-failed", uncounted, message);
            }
        }
        all.copies
            .iter()
            .for_each(|((.., path), it)| add(path, ("gpu.copy_ns", Unit::Ticks), it.total_ns));
        all
    }

    fn merge(&mut self, other: Gpu) {
        for (function, more) in other.kernels {
            let kernel = self.kernels.entry(function).or_default();
            more.launches
                .into_iter()
                .for_each(|(path, it)| kernel.launches.entry(path).or_default().add(it));
            kernel.add_launch(more.longest);
            kernel.counts.merge(&more.counts);
        }
        other
            .copies
            .into_iter()
            .for_each(|(key, amount)| self.copies.entry(key).or_default().add(amount));
        self.devices.extend(other.devices);
        if self.counters.is_empty() {
            self.counters = other.counters;
        }
    }

    pub fn busy_ns(&self) -> u64 {
        self.devices.iter().map(|device| device.busy_ns).fold(0, u64::saturating_add)
    }

    pub fn idle_ns(&self) -> u64 {
        self.devices.iter().map(|device| device.idle_ns).fold(0, u64::saturating_add)
    }
}
