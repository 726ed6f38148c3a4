//! The rows that follow from dependencies and messages.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use skewline_causality::Kind;
use skewline_causality::delays::{Cost, Nature};
use skewline_causality::mpi::{MESSAGE_KINDS, Usage};
use skewline_model::{Line, Location, LocationId};
use skewline_store::{FunctionId, Process};

use crate::lines::WorkLines;
use crate::profile::Profile;
use crate::row;
use crate::table::Names;

/// One of the lines that a row's calls come from. All is `None` for the rest, if only some are known.
#[derive(Serialize)]
pub struct Site<'a, T> {
    pub name: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    #[serde(flatten)]
    pub figures: T,
}

#[derive(Serialize)]
pub struct Waited {
    pub wait_ns: u64,
    pub count: u64,
}

#[derive(Serialize)]
pub struct Sent {
    pub bytes: u64,
    pub count: u64,
}

#[derive(Serialize)]
pub struct Called {
    pub total_ns: u64,
    pub wait_ns: u64,
    pub calls: u64,
    pub bytes: u64,
}

/// They add up to `whole`, unless none is known. The one with the most of the first figure comes first.
fn sites<'a, const N: usize, T>(
    profile: &'a Profile,
    (known, mut whole): (impl IntoIterator<Item = (&'a Line, [u64; N])>, [u64; N]),
    figures: fn([u64; N]) -> T,
) -> Vec<Site<'a, T>> {
    let mut all = Vec::from_iter(known.into_iter().map(|(line, own)| (Some(line), own)));
    for (_, own) in &all {
        whole.iter_mut().zip(own).for_each(|(rest, &own)| *rest = rest.saturating_sub(own));
    }
    all.extend((!all.is_empty() && whole != [0; N]).then_some((None, whole)));
    all.sort_by_key(|it| Reverse(it.1));
    let site = |(line, own): (Option<&'a Line>, _)| Site {
        name: line.map(|it| &*profile.run.functions[it.function].name),
        file: line.map(|it| &*it.position.0),
        line: line.map(|it| it.position.1),
        figures: figures(own),
    };
    all.into_iter().map(site).collect()
}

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
        sites: Vec<Site<'a, Waited>>,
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
            sites: sites(
                profile,
                (
                    wait.lines.iter().map(|(line, &[count, ns])| (line, [ns, count])),
                    [wait.wait_ns, wait.count],
                ),
                |[wait_ns, count]| Waited { wait_ns, count },
            ),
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
        /// Where it does that work, if its samples tell.
        file: Option<&'a str>,
        line: Option<u32>,
        ;
        location: LocationId,
    }
}

/// The costliest first.
pub fn causes<'a>(profile: &'a Profile) -> Vec<CauseRow<'a>> {
    let mut sums = BTreeMap::<_, [u64; 3]>::new();
    for Cost { delay, direct_ns, indirect_ns, .. } in profile.causality.delays.costs(|_| true) {
        let [direct, indirect, longest] =
            sums.entry((delay.location, &delay.path, delay.nature)).or_default();
        (*direct, *indirect) =
            (direct.saturating_add(direct_ns), indirect.saturating_add(indirect_ns));
        *longest = (delay.ns as u64).max(*longest);
    }
    let lines = WorkLines::new(profile);
    let mut rows = Vec::from_iter(sums.into_iter().map(
        |((location, path, nature), [direct_ns, indirect_ns, delay_ns])| {
            let (&Process { rank, pid, .. }, thread) =
                (location.process(profile.run), location.thread());
            let found = lines.of_delay(location, path, delay_ns).filter(|_| nature == Nature::Work);
            let (file, line) = found.map(|it| (&*it.position.0, it.position.1)).unzip();
            let (path, kind, cost_ns) =
                (profile.names(path), nature.name(), direct_ns.saturating_add(indirect_ns));
            CauseRow {
                rank,
                pid,
                thread,
                path,
                kind,
                direct_ns,
                indirect_ns,
                cost_ns,
                file,
                line,
                location,
            }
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
    pub struct MessageRow<'a> {
        kind: &'static str,
        from: u32,
        to: Option<u32>,
        count: u64,
        bytes: u64,
        sites: Vec<Site<'a, Sent>>,
    }
}

/// By rank.
pub fn messages<'a>(profile: &'a Profile) -> impl Iterator<Item = MessageRow<'a>> {
    let all = profile.communication().into_iter().flat_map(|all| &all.traffic);
    all.filter_map(|(&(from, to, kind), &[count, bytes])| {
        let known =
            profile.communication()?.traffic_lines.get(&(from, to, kind)).into_iter().flatten();
        let known = known.map(|(line, &[count, bytes])| (line, [bytes, count]));
        let sites = sites(profile, (known, [bytes, count]), |[bytes, count]| Sent { bytes, count });
        Some(MessageRow { kind: MESSAGE_KINDS.get(kind as usize)?, from, to, count, bytes, sites })
    })
}

row! {
    pub struct MpiRow<'a> {
        name: &'a str,
        calls: u64,
        total_ns: u64,
        wait_ns: u64,
        bytes: u64,
        /// Some of its polls came too fast to time each.
        is_estimate: bool,
        sites: Vec<Site<'a, Called>>,
        ;
        function: FunctionId,
    }
}

/// The costliest first.
pub fn mpi<'a>(profile: &'a Profile) -> Vec<MpiRow<'a>> {
    let all = profile.communication().into_iter().flat_map(|all| &all.functions);
    let mut rows = Vec::from_iter(all.map(|(&function, it)| {
        let name = &profile.run.functions[function].name;
        let figures = |it: &Usage| [it.total_ns, it.wait_ns, it.calls, it.bytes];
        let known = profile.communication().and_then(|all| all.function_lines.get(&function));
        let known = known.into_iter().flatten().map(|(line, it)| (line, figures(it)));
        MpiRow {
            name,
            calls: it.calls,
            total_ns: it.total_ns,
            wait_ns: it.wait_ns,
            bytes: it.bytes,
            is_estimate: it.is_estimate,
            sites: sites(profile, (known, figures(it)), |[total_ns, wait_ns, calls, bytes]| {
                Called { total_ns, wait_ns, calls, bytes }
            }),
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
