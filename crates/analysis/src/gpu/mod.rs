//! What the GPUs did, for whom, and who waited meanwhile.
//!
//! `steps` reads what matters here from each thread's events. `replay` runs the threads of a
//! process side by side and joins each piece of work to its call, and `sweep` passes over the work
//! in the order of time. Both remember a bounded stretch of the run.

mod counts;
mod replay;
mod steps;
mod sweep;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use skewline_format::tally::Unit;
use skewline_store::{FunctionId, Process, Run, Thread};

use crate::timeline::Grid;
use crate::{NodeId, Profile};
pub use counts::Counts;

type Path = Vec<FunctionId>;

pub(crate) const COPY_KINDS: [&str; 7] = [
    "unknown",
    "host-to-device",
    "device-to-host",
    "device-to-device",
    "host-to-host",
    "peer-to-peer",
    "memset",
];

/// How a kernel was launched.
#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub registers_per_thread: u32,
    pub static_shared_bytes: u32,
    pub dynamic_shared_bytes: u32,
    /// For each thread.
    pub local_bytes: u32,
}

#[derive(Clone, Copy, Default)]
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
pub struct Kernel {
    pub function: FunctionId,
    pub amount: Amount,
    /// These two are of the longest launch, and `None` if the kernel has only counts.
    pub longest_ns: Option<u64>,
    pub shape: Option<Shape>,
    /// The one that has launched most of its time; empty if none is known.
    pub path: Path,
    pub counts: Counts,
}

/// The copies of one kind on one call path.
pub struct Copies {
    pub kind: &'static str,
    pub is_pageable: bool,
    pub path: Path,
    pub amount: Amount,
}

/// One process's use of one GPU, from its first work there to its last.
pub struct Device<'a> {
    pub process: &'a Process,
    pub number: u32,
    pub streams: usize,
    pub busy_ns: u64,
    pub idle_ns: u64,
    /// The thread whose work ended most of the idle time, and where it was meanwhile.
    pub meanwhile: Option<(&'a Thread, Path)>,
}

pub struct Wait<'a> {
    pub process: &'a Process,
    pub thread: &'a Thread,
    pub path: Path,
    pub count: u64,
    pub wait_ns: u64,
    /// Who launched the work that ran for most of that time. A kernel ends the path.
    pub cause: Option<(&'a Thread, Path)>,
}

/// Devices are in the run's order; all else has the costliest first.
#[derive(Default)]
pub struct Gpu<'a> {
    /// The names of the counters that were asked for.
    pub counters: Vec<&'a str>,
    pub kernels: Vec<Kernel>,
    pub copies: Vec<Copies>,
    pub devices: Vec<Device<'a>>,
    pub waits: Vec<Wait<'a>>,
}

/// Also gives the tree's launching calls their metrics.
pub(crate) fn add_to(profile: &mut Profile) {
    let (run, selection) = (profile.run, profile.selection.clone());
    let is_wanted = |process: &&Process| {
        process.call_regions().any(|region| run.functions.is_cuda(process.function_of(region)))
            && process.threads.iter().any(|thread| selection.admits(process, thread))
    };
    let processes: Vec<&Process> = run.processes.iter().filter(is_wanted).collect();
    let counters = processes.first().map(|process| process.gpu_counters().values());
    profile.gpu.counters = counters.into_iter().flatten().map(String::as_str).collect();
    let lives = processes
        .iter()
        .flat_map(|process| process.threads.iter().map(|thread| process.life_ns_of(thread)));
    let (grid, mut merger) = (Grid::new(lives), Merger::default());
    for batch in processes.chunks(rayon::current_num_threads()) {
        let parts: Vec<_> = batch
            .par_iter()
            .map(|process| replay::replay(run, process, &selection, grid))
            .collect();
        parts.into_iter().for_each(|part| merger.merge(part, profile));
    }
    merger.finish(run, profile);
}

#[derive(Default)]
struct Merger {
    launches: BTreeMap<FunctionId, BTreeMap<NodeId, Amount>>,
    longest: BTreeMap<FunctionId, (u64, Shape)>,
    counts: BTreeMap<FunctionId, Counts>,
    copies: BTreeMap<(u32, bool, NodeId), Amount>,
}

impl Merger {
    fn merge<'a>(&mut self, part: replay::Part<'a>, profile: &mut Profile<'a>) {
        let mut node = |own| profile.tree.descend(NodeId::ROOT, &part.tree.path(own));
        for (&(function, own), &amount) in &part.launches {
            self.launches.entry(function).or_default().entry(node(own)).or_default().add(amount);
        }
        for (&(kind, is_pageable, own), &amount) in &part.copies {
            self.copies.entry((kind, is_pageable, node(own))).or_default().add(amount);
        }
        for (function, launch) in part.longest {
            let longest = self.longest.entry(function).or_insert(launch);
            *longest = std::cmp::max_by_key(launch, *longest, |launch| launch.0);
        }
        for (function, counts) in part.counts {
            self.counts.entry(function).or_default().merge(&counts);
            // The record of its launch may be lost.
            self.launches.entry(function).or_default();
        }
        profile.gpu.devices.extend(part.devices);
        profile.gpu.waits.extend(part.waits);
        profile.gaps.merge(&part.gaps);
    }

    fn finish(mut self, run: &Run, Profile { gpu, tree, tallies, gaps, .. }: &mut Profile) {
        for (function, paths) in self.launches {
            let mut amount = Amount::default();
            for (&node, &own) in &paths {
                amount.add(own);
                tallies.add(run, tree, node, ("gpu.kernels", Unit::Count), own.calls);
                tallies.add(run, tree, node, ("gpu.kernel_ns", Unit::Ticks), own.total_ns);
            }
            let heaviest = paths.iter().max_by_key(|(_, own)| own.total_ns);
            let path = heaviest.map(|(&node, _)| tree.path(node)).unwrap_or_default();
            let (longest_ns, shape) = self.longest.remove(&function).unzip();
            let counts = self.counts.remove(&function).unwrap_or_default();
            let uncounted = amount.calls.saturating_sub(counts.launches());
            if uncounted > 0 && !gpu.counters.is_empty() {
                let message = "launches lack the GPU's counters: those failed, or the kernels were part of a graph";
                gaps.add("counter-failed", uncounted, message);
            }
            gpu.kernels.push(Kernel { function, amount, longest_ns, shape, path, counts });
        }
        for ((kind, is_pageable, node), amount) in self.copies {
            tallies.add(run, tree, node, ("gpu.copy_ns", Unit::Ticks), amount.total_ns);
            let kind = COPY_KINDS.get(kind as usize).unwrap_or(&COPY_KINDS[0]);
            gpu.copies.push(Copies { kind, is_pageable, path: tree.path(node), amount });
        }
        gpu.kernels.sort_by_key(|all| (Reverse(all.amount.total_ns), &run.functions[all.function]));
        gpu.copies.sort_by_key(|copies| Reverse(copies.amount.total_ns));
        gpu.waits.sort_by_key(|wait| Reverse(wait.wait_ns));
    }
}

impl Gpu<'_> {
    pub fn busy_ns(&self) -> u64 {
        self.devices.iter().map(|device| device.busy_ns).fold(0, u64::saturating_add)
    }

    pub fn idle_ns(&self) -> u64 {
        self.devices.iter().map(|device| device.idle_ns).fold(0, u64::saturating_add)
    }

    pub fn wait_ns(&self) -> u64 {
        self.waits.iter().map(|wait| wait.wait_ns).fold(0, u64::saturating_add)
    }
}

impl Amount {
    pub fn bytes_per_second(&self) -> Option<u64> {
        (self.total_ns > 0).then(|| (self.bytes as f64 * 1e9 / self.total_ns as f64).round() as u64)
    }
}

fn accumulate(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}
