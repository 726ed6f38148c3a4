//! The matcher for GPUs: a stream waits for launches, and a thread for the end of work.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use skewline_model::gpu::{self, Activity, Call, Operation};
use skewline_model::{LocationId, NodeId, Tree, accumulate, overlap};
use skewline_store::{FunctionId, Process};

use crate::dependency::{Dependency, Kind, Point, Site};
use crate::matcher::{Remainder, Scope};

/// How far the GPU's clock may be from ours.
const SLACK_NS: u64 = 50_000;

/// A call that may be waiting for the work that is being read.
struct Waiting {
    waiter: Point,
    span_ns: Range<u64>,
    only_waits: bool,
    /// The time in which a GPU was busy.
    busy_ns: u64,
    /// The last end of work within the call, and its stream.
    last: Option<(u64, LocationId)>,
    shares_ns: Vec<(Site, u64)>,
}

struct Sweep<'a> {
    scope: &'a Scope<'a>,
    process: &'a Process,
    emit: &'a mut dyn FnMut(Dependency),
    sites: FxHashMap<(u32, NodeId, Option<FunctionId>), Site>,
    waiting: Vec<Waiting>,
    /// Each stream's last work: its span and site.
    streams: BTreeMap<LocationId, (Range<u64>, Site)>,
    busy_until_ns: u64,
}

pub(crate) fn dependencies(
    scope: &Scope,
    process: &Process,
    _: &mut Remainder,
    emit: &mut dyn FnMut(Dependency),
) {
    let (sites, waiting, streams) = Default::default();
    let mut sweep = Sweep { scope, process, emit, sites, waiting, streams, busy_until_ns: 0 };
    gpu::read(scope.run, process, scope.selection, |tree, activity| match activity {
        Activity::Operation(operation) => sweep.work(tree, &operation),
        Activity::Blocking { call, only_waits } => sweep.block(tree, call, only_waits),
        Activity::Count { .. } => {}
    });
    sweep.retire(u64::MAX);
}

impl Waiting {
    fn see(&mut self, stream: LocationId, work_ns: &Range<u64>, site: Site) {
        let shared_ns = overlap(&self.span_ns, work_ns.clone());
        // Work that goes on afterwards was not waited for.
        if shared_ns > 0 && work_ns.end <= self.span_ns.end.saturating_add(SLACK_NS) {
            self.last = self.last.max(Some((work_ns.end, stream)));
            match self.shares_ns.iter_mut().find(|(known, _)| *known == site) {
                Some((_, sum_ns)) => accumulate(sum_ns, shared_ns),
                None => self.shares_ns.push((site, shared_ns)),
            }
        }
    }
}

impl Sweep<'_> {
    fn point(&mut self, tree: &Tree, call: &Call, kernel: Option<FunctionId>) -> Point {
        let location = LocationId::of_thread(self.process, call.thread);
        let add = || {
            self.scope.sites.add(location, tree.path(call.path).into_iter().chain(kernel).collect())
        };
        Point {
            location,
            site: *self.sites.entry((call.thread, call.path, kernel)).or_insert_with(add),
        }
    }

    fn block(&mut self, tree: &Tree, call: Call, only_waits: bool) {
        self.retire(call.span_ns.start);
        let (waiter, span_ns) = (self.point(tree, &call, None), call.span_ns);
        // One call may ask for several copies.
        if self.waiting.iter().all(|other| other.waiter.location != waiter.location) {
            let busy_ns = overlap(&span_ns, 0..self.busy_until_ns);
            let mut wait =
                Waiting { waiter, span_ns, only_waits, busy_ns, last: None, shares_ns: Vec::new() };
            self.streams
                .iter()
                .for_each(|(&stream, (work_ns, site))| wait.see(stream, work_ns, *site));
            self.waiting.push(wait);
        }
    }

    fn work(&mut self, tree: &Tree, operation: &Operation) {
        let (work_ns, stream) =
            (&operation.span_ns, LocationId::of_stream(self.process, operation.stream));
        self.retire(work_ns.start);
        let first = LocationId::of_thread(self.process, self.process.threads[0].number);
        let launch = match &operation.call {
            Some(call) => {
                (call.span_ns.start.min(work_ns.start), self.point(tree, call, operation.kernel()))
            }
            None => (
                work_ns.start,
                Point { location: first, site: self.unknown(first, operation.kernel()) },
            ),
        };
        if self.scope.has_replay {
            (self.emit)(Dependency::milestone(launch.1, launch.0));
        }
        // It could start once it was launched, and once the work that ended just before it had.
        let others = self.streams.iter().filter(|&(&other, _)| other != stream);
        let ends = others
            .map(|(&location, (other_ns, site))| (other_ns.end, Point { location, site: *site }));
        let just_before = work_ns.start.saturating_sub(SLACK_NS)..=work_ns.start;
        let ends = ends.filter(|(end_ns, _)| just_before.contains(end_ns));
        let (until_ns, cause) =
            ends.chain([launch]).max_by_key(|&(time_ns, _)| time_ns).unwrap_or(launch);
        let before = self.streams.insert(stream, (work_ns.clone(), launch.1.site));
        let since_ns = before.map_or(0, |(before_ns, _)| before_ns.end);
        (self.emit)(Dependency::new(
            Kind::Launch,
            Point::anywhere_in(stream),
            Some(cause),
            since_ns..until_ns,
        ));
        for wait in &mut self.waiting {
            accumulate(
                &mut wait.busy_ns,
                overlap(&wait.span_ns, work_ns.start.max(self.busy_until_ns)..work_ns.end),
            );
            wait.see(stream, work_ns, launch.1.site);
        }
        self.busy_until_ns = self.busy_until_ns.max(work_ns.end);
    }

    fn unknown(&mut self, thread: LocationId, kernel: Option<FunctionId>) -> Site {
        let add = || {
            self.scope.sites.add(thread, [FunctionId::UNKNOWN].into_iter().chain(kernel).collect())
        };
        *self.sites.entry((u32::MAX, NodeId::ROOT, kernel)).or_insert_with(add)
    }

    /// Ends the waits that are over by `now_ns`.
    fn retire(&mut self, now_ns: u64) {
        for wait in self.waiting.extract_if(.., |wait| wait.span_ns.end <= now_ns) {
            let Range { start: since_ns, end: exit_ns } = wait.span_ns;
            let site =
                wait.shares_ns.iter().max_by_key(|&&(_, ns)| ns).map_or(Site::NONE, |it| it.0);
            let (until_ns, cause) = match wait.last {
                Some((end_ns, location)) => (end_ns.min(exit_ns), Some(Point { location, site })),
                // The records of its work are lost, or the work never ended.
                None if wait.only_waits && exit_ns > since_ns.saturating_add(SLACK_NS) => {
                    (exit_ns, None)
                }
                None => continue,
            };
            let whole = Dependency::new(Kind::Device, wait.waiter, cause, since_ns..until_ns);
            let wait_ns =
                if wait.only_waits { whole.wait_ns } else { whole.wait_ns.min(wait.busy_ns) };
            (self.emit)(Dependency { wait_ns, ..whole });
        }
    }
}
