//! The GPU's kernels, copies and devices.

use std::cmp::Reverse;

use crate::gpu::Amount;
use crate::profile::Profile;
use crate::row;
use crate::table::{Metrics, Names};

row! {
    /// The resources are those of the longest launch.
    pub struct KernelRow<'a> {
        name: &'a str,
        calls: u64,
        total_ns: u64,
        registers_per_thread: Option<u32>,
        static_shared_bytes: Option<u32>,
        dynamic_shared_bytes: Option<u32>,
        local_bytes: Option<u32>,
        grid: Option<[u32; 3]>,
        block: Option<[u32; 3]>,
        longest_ns: Option<u64>,
        /// The one that has launched most of its time; empty if none is known.
        launch_path: Names<'a>,
        metrics: Metrics<'a, f64>,
        counted_calls: u64,
    }
}

/// The costliest first.
pub fn kernels<'a>(profile: &'a Profile) -> Vec<KernelRow<'a>> {
    let mut rows = Vec::from_iter(profile.gpu.kernels.iter().map(|(&function, kernel)| {
        let ((longest_ns, shape), amount) = (kernel.longest.unzip(), kernel.amount());
        // An imported trace does not say.
        let shape = shape.filter(|shape| shape.grid != [0; 3]);
        let heaviest = kernel.launches.iter().max_by_key(|(_, own)| own.total_ns);
        KernelRow {
            name: &profile.run.functions[function].name,
            calls: amount.calls,
            total_ns: amount.total_ns,
            registers_per_thread: shape.map(|shape| shape.registers_per_thread),
            static_shared_bytes: shape.map(|shape| shape.static_shared_bytes),
            dynamic_shared_bytes: shape.map(|shape| shape.dynamic_shared_bytes),
            local_bytes: shape.map(|shape| shape.local_bytes),
            grid: shape.map(|shape| shape.grid),
            block: shape.map(|shape| shape.block),
            longest_ns,
            launch_path: profile.names(heaviest.map_or(&[][..], |(path, _)| path)),
            metrics: Metrics(
                profile.gpu.counters.iter().map(|it| (&**it, kernel.counts.value(it))).collect(),
            ),
            counted_calls: kernel.counts.launches(),
        }
    }));
    rows.sort_by_key(|row| (Reverse(row.total_ns), row.name));
    rows
}

row! {
    pub struct CopyRow<'a> {
        kind: &'a str,
        pageable: bool,
        path: Names<'a>,
        calls: u64,
        bytes: u64,
        total_ns: u64,
        bytes_per_second: Option<u64>,
    }
}

/// The costliest first.
pub fn copies<'a>(profile: &'a Profile) -> Vec<CopyRow<'a>> {
    let all = profile.gpu.copies.iter();
    let mut rows =
        Vec::from_iter(all.map(|((kind, pageable, path), &Amount { calls, total_ns, bytes })| {
            let bytes_per_second =
                (total_ns > 0).then(|| (bytes as f64 * 1e9 / total_ns as f64).round() as u64);
            CopyRow {
                kind,
                pageable: *pageable,
                path: profile.names(path),
                calls,
                bytes,
                total_ns,
                bytes_per_second,
            }
        }));
    rows.sort_by_key(|row| Reverse(row.total_ns));
    rows
}

row! {
    pub struct DeviceRow<'a> {
        rank: Option<u32>,
        pid: u32,
        device: u32,
        streams: usize,
        busy_ns: u64,
        idle_ns: u64,
        cause_thread: Option<u32>,
        cause_path: Option<Names<'a>>,
    }
}

pub fn devices<'a>(profile: &'a Profile) -> impl Iterator<Item = DeviceRow<'a>> {
    profile.gpu.devices.iter().map(|it| {
        let (process, cause) = (&profile.run.processes[it.process], it.meanwhile.as_ref());
        let (cause_thread, cause_path) =
            cause.map(|(thread, path)| (*thread, profile.names(path))).unzip();
        let (rank, pid, busy_ns, idle_ns) = (process.rank, process.pid, it.busy_ns, it.idle_ns);
        DeviceRow {
            rank,
            pid,
            device: it.number,
            streams: it.streams,
            busy_ns,
            idle_ns,
            cause_thread,
            cause_path,
        }
    })
}
