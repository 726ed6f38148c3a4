//! The rows that follow from dependencies and messages.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use skewline_causality::Kind;
use skewline_causality::delays::Cost;
use skewline_causality::mpi::MESSAGE_KINDS;
use skewline_model::{Location, LocationId};
use skewline_store::{FunctionId, Process};

use crate::profile::Profile;
use crate::row;
use crate::table::Names;

row! {
    pub struct WaitRow<'a> {
        kind: &'static str,
        rank: Option<u32>,
        thread: u32,
        path: Names<'a>,
        wait_ns: u64,
        cause_rank: Option<u32>,
        cause_thread: Option<u32>,
        cause_path: Option<Names<'a>>,
        count: u64,
        pid: u32,
        ;
        dependency: Kind,
        waiter: Location<'a>,
        cause: Option<Location<'a>>,
    }
}

/// The costliest first.
pub fn waits<'a>(profile: &'a Profile) -> impl Iterator<Item = WaitRow<'a>> {
    profile.causality.waits.iter().map(|wait| {
        let waiter = wait.waiter.resolve(profile.run);
        let cause = wait.cause.as_ref().map(|cause| cause.thread.resolve(profile.run));
        WaitRow {
            kind: wait.kind.name().unwrap_or_default(),
            rank: waiter.process.rank,
            thread: waiter.thread.number,
            path: profile.names(&wait.path),
            wait_ns: wait.wait_ns,
            cause_rank: cause.and_then(|cause| cause.process.rank),
            cause_thread: cause.map(|cause| cause.thread.number),
            cause_path: wait.cause.as_ref().map(|cause| profile.names(&cause.path)),
            count: wait.count,
            pid: waiter.process.pid,
            dependency: wait.kind,
            waiter,
            cause,
        }
    })
}

row! {
    pub struct CauseRow<'a> {
        rank: Option<u32>,
        pid: u32,
        /// `None` on a GPU.
        thread: Option<u32>,
        path: Names<'a>,
        kind: &'static str,
        direct_ns: u64,
        indirect_ns: u64,
        cost_ns: u64,
        ;
        location: LocationId,
    }
}

/// The costliest first.
pub fn causes<'a>(profile: &'a Profile) -> Vec<CauseRow<'a>> {
    let mut sums = BTreeMap::<_, [u64; 2]>::new();
    for Cost { delay, direct_ns, indirect_ns, .. } in profile.causality.delays.costs(|_| true) {
        let [direct, indirect] =
            sums.entry((delay.location, &delay.path, delay.nature)).or_default();
        (*direct, *indirect) =
            (direct.saturating_add(direct_ns), indirect.saturating_add(indirect_ns));
    }
    let mut rows = Vec::from_iter(sums.into_iter().map(
        |((location, path, nature), [direct_ns, indirect_ns])| {
            let (&Process { rank, pid, .. }, thread) =
                (location.process(profile.run), location.thread());
            let (path, kind, cost_ns) =
                (profile.names(path), nature.name(), direct_ns.saturating_add(indirect_ns));
            CauseRow { rank, pid, thread, path, kind, direct_ns, indirect_ns, cost_ns, location }
        },
    ));
    rows.sort_by_key(|row| Reverse(row.cost_ns));
    rows
}

row! {
    /// It has a thread, or else a device and a stream.
    pub struct CriticalRow<'a> {
        rank: Option<u32>,
        thread: Option<u32>,
        path: Names<'a>,
        total_ns: u64,
        pid: u32,
        program: &'a str,
        device: Option<u32>,
        stream: Option<u32>,
    }
}

/// The longest first.
pub fn critical_path<'a>(profile: &'a Profile) -> impl Iterator<Item = CriticalRow<'a>> {
    profile.causality.critical_path.iter().map(|it| {
        let (process, path, total_ns) =
            (it.location.process(profile.run), profile.names(&it.path), it.total_ns);
        let (device, stream) =
            it.location.stream().map(|stream| (stream.device, stream.number)).unzip();
        let (rank, thread, pid, program) =
            (process.rank, it.location.thread(), process.pid, &process.program);
        CriticalRow { rank, thread, path, total_ns, pid, program, device, stream }
    })
}

row! {
    pub struct MessageRow {
        kind: &'static str,
        from: u32,
        to: Option<u32>,
        count: u64,
        bytes: u64,
    }
}

/// By rank.
pub fn messages(profile: &Profile) -> impl Iterator<Item = MessageRow> {
    let all = profile.communication().into_iter().flat_map(|all| &all.traffic);
    all.filter_map(|(&(from, to, kind), &[count, bytes])| {
        Some(MessageRow { kind: MESSAGE_KINDS.get(kind as usize)?, from, to, count, bytes })
    })
}

row! {
    pub struct MpiRow<'a> {
        name: &'a str,
        calls: u64,
        total_ns: u64,
        wait_ns: u64,
        bytes: u64,
        ;
        function: FunctionId,
    }
}

/// The costliest first.
pub fn mpi<'a>(profile: &'a Profile) -> Vec<MpiRow<'a>> {
    let all = profile.communication().into_iter().flat_map(|all| &all.functions);
    let mut rows = Vec::from_iter(all.map(|(&function, it)| {
        let name = &profile.run.functions[function].name;
        MpiRow {
            name,
            calls: it.calls,
            total_ns: it.total_ns,
            wait_ns: it.wait_ns,
            bytes: it.bytes,
            function,
        }
    }));
    rows.sort_by_key(|row| (Reverse(row.total_ns), row.name));
    rows
}

row! {
    pub struct RegionRow<'a> {
        name: Option<&'a str>,
        path: Names<'a>,
        calls: u64,
        threads: usize,
        total_ns: u64,
        shares_ns: Vec<u64>,
        imbalance_ns: u64,
        serial_ns: u64,
    }
}

/// The costliest first.
pub fn openmp<'a>(profile: &'a Profile) -> impl Iterator<Item = RegionRow<'a>> {
    profile.causality.regions.iter().map(|region| RegionRow {
        name: region.path.last().map(|&last| profile.run.functions[last].name.as_str()),
        path: profile.names(&region.path),
        calls: region.calls,
        threads: region.shares_ns.len(),
        total_ns: region.total_ns,
        shares_ns: region.shares_ns.clone(),
        imbalance_ns: region.imbalance_ns,
        serial_ns: region.serial_ns,
    })
}
