//! The GPU's work in the order of time: when it was idle, and what the host's waits were for.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Range;

use skewline_store::{FunctionId, Process, Run};

use super::replay::Part;
use super::{Device, Wait, accumulate};
use crate::events::Events;
use crate::selection::overlap;
use crate::timeline::{Grid, Meanwhile, Timeline};
use crate::{NodeId, Tree};

/// Records come out of order, so this many are held back, and as many waits of each thread.
const HELD: usize = 1 << 19;
/// How far the GPU's clock may be from ours.
const SLACK_NS: u64 = 50_000;

/// A call: the index of its thread, and its path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Origin {
    pub thread: u32,
    pub node: NodeId,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Work {
    pub start_ns: u64,
    pub end_ns: u64,
    /// Device, context and stream.
    pub queue: [u32; 3],
    pub kernel: Option<FunctionId>,
    pub origin: Option<Origin>,
}

struct Waiting {
    node: NodeId,
    end_ns: u64,
    /// If not, only the time in which a GPU was busy is a wait.
    is_whole: bool,
    busy_ns: u64,
}

#[derive(Default)]
struct Waited {
    count: u64,
    wait_ns: u64,
    causes_ns: BTreeMap<(Origin, Option<FunctionId>), u64>,
}

#[derive(Default)]
struct Use {
    streams: BTreeSet<[u32; 3]>,
    busy_until_ns: Option<u64>,
    busy_ns: u64,
    idle_ns: u64,
    /// By the thread whose work ended it.
    idleness: BTreeMap<u32, (u64, Meanwhile)>,
}

pub(super) struct Sweep<'a> {
    run: &'a Run,
    process: &'a Process,
    window: Range<u64>,
    grid: Grid,
    held: BinaryHeap<Reverse<Work>>,
    /// The start of the last work that was passed, and the end of all.
    now_ns: u64,
    busy_until_ns: u64,
    late: u64,
    /// By thread and start.
    waiting: BTreeMap<u32, BTreeMap<u64, Waiting>>,
    waited: BTreeMap<Origin, Waited>,
    devices: BTreeMap<u32, Use>,
    timelines: BTreeMap<u32, Timeline>,
}

impl<'a> Sweep<'a> {
    pub fn new(run: &'a Run, process: &'a Process, window: Range<u64>, grid: Grid) -> Sweep<'a> {
        Sweep {
            run,
            process,
            window,
            grid,
            held: BinaryHeap::new(),
            now_ns: 0,
            busy_until_ns: 0,
            late: 0,
            waiting: BTreeMap::new(),
            waited: BTreeMap::new(),
            devices: BTreeMap::new(),
            timelines: BTreeMap::new(),
        }
    }

    /// The span of an open call ends at `u64::MAX`.
    pub fn add_wait(&mut self, origin: Origin, span_ns: Range<u64>, is_whole: bool) {
        let waits = self.waiting.entry(origin.thread).or_default();
        let wait = Waiting { node: origin.node, end_ns: span_ns.end, is_whole, busy_ns: 0 };
        waits.entry(span_ns.start).or_insert(wait);
        if waits.len() > HELD
            && let Some(oldest) = waits.pop_first()
        {
            retire(&mut self.waited, &self.window, origin.thread, oldest);
        }
    }

    pub fn end_wait(&mut self, thread: u32, now_ns: u64) {
        if let Some(wait) =
            self.waiting.get_mut(&thread).and_then(|all| all.values_mut().next_back())
        {
            wait.end_ns = wait.end_ns.min(now_ns);
        }
    }

    pub fn add_work(&mut self, work: Work) {
        self.held.push(Reverse(work));
        if self.held.len() > HELD
            && let Some(Reverse(work)) = self.held.pop()
        {
            self.pass(work);
        }
    }

    fn pass(&mut self, work: Work) {
        if work.start_ns < self.now_ns {
            self.late += 1;
            return;
        }
        self.now_ns = work.start_ns;
        self.occupy(&work);
        let newly_busy_ns = work.start_ns.max(self.busy_until_ns)..work.end_ns;
        self.busy_until_ns = self.busy_until_ns.max(work.end_ns);
        for (&thread, waits) in &mut self.waiting {
            while let Some(over) =
                waits.first_entry().filter(|wait| wait.get().end_ns <= work.start_ns)
            {
                retire(&mut self.waited, &self.window, thread, over.remove_entry());
            }
            for (&start_ns, wait) in waits.range_mut(..work.end_ns) {
                let span_ns = start_ns.max(self.window.start)..wait.end_ns.min(self.window.end);
                accumulate(&mut wait.busy_ns, overlap(&span_ns, newly_busy_ns.clone()));
                // Work that goes on afterwards was not waited for.
                if let Some(cause) = work.origin
                    && work.end_ns <= wait.end_ns.saturating_add(SLACK_NS)
                    && let shared_ns @ 1.. = overlap(&span_ns, work.start_ns..work.end_ns)
                {
                    let waited = self.waited.entry(Origin { thread, node: wait.node }).or_default();
                    accumulate(
                        waited.causes_ns.entry((cause, work.kernel)).or_default(),
                        shared_ns,
                    );
                }
            }
        }
    }

    fn occupy(&mut self, work: &Work) {
        let device = self.devices.entry(work.queue[0]).or_default();
        let free_ns = device.busy_until_ns.unwrap_or(work.start_ns);
        device.streams.insert(work.queue);
        device.busy_until_ns = Some(free_ns.max(work.end_ns));
        accumulate(
            &mut device.busy_ns,
            overlap(&self.window, free_ns.max(work.start_ns)..work.end_ns),
        );
        let idle_ns = free_ns.max(self.window.start)..work.start_ns.min(self.window.end);
        if idle_ns.is_empty() {
            return;
        }
        accumulate(&mut device.idle_ns, idle_ns.end - idle_ns.start);
        let Some(Origin { thread: index, .. }) = work.origin else { return };
        let timeline = self.timelines.entry(index).or_insert_with(|| {
            let (process, thread) = (self.process, &self.process.threads[index as usize]);
            let events = Events::new(process, thread, process.end_ns_of(thread));
            Timeline::new(self.run, (process, thread), events, self.grid)
        });
        let (total_ns, meanwhile) = device.idleness.entry(index).or_default();
        accumulate(total_ns, idle_ns.end - idle_ns.start);
        timeline.observe(idle_ns, meanwhile);
    }

    /// Returns how much work came too late.
    pub fn finish(&mut self, tree: &Tree, part: &mut Part<'a>) -> u64 {
        while let Some(Reverse(work)) = self.held.pop() {
            self.pass(work);
        }
        for (thread, waits) in std::mem::take(&mut self.waiting) {
            waits.into_iter().for_each(|wait| retire(&mut self.waited, &self.window, thread, wait));
        }
        let process = self.process;
        let thread_at = |index: u32| &process.threads[index as usize];
        for (origin, waited) in self.waited.iter().filter(|(_, waited)| waited.count > 0) {
            let cause =
                waited.causes_ns.iter().max_by_key(|&(_, ns)| ns).map(|((cause, kernel), _)| {
                    (
                        thread_at(cause.thread),
                        tree.path(cause.node).into_iter().chain(*kernel).collect(),
                    )
                });
            let (thread, path) = (thread_at(origin.thread), tree.path(origin.node));
            let Waited { count, wait_ns, .. } = *waited;
            part.waits.push(Wait { process, thread, path, count, wait_ns, cause });
        }
        for (&number, Use { streams, busy_ns, idle_ns, idleness, .. }) in &self.devices {
            let most = idleness.iter().max_by_key(|(_, (total_ns, _))| total_ns);
            let meanwhile = most.and_then(|(index, (_, meanwhile))| {
                let timeline = &self.timelines[index];
                let path = timeline.witnessed(meanwhile).or(timeline.dominant(&meanwhile.moments));
                Some((thread_at(*index), path?))
            });
            let (streams, busy_ns, idle_ns) = (streams.len(), *busy_ns, *idle_ns);
            if busy_ns > 0 || idle_ns > 0 {
                part.devices.push(Device { process, number, streams, busy_ns, idle_ns, meanwhile });
            }
        }
        self.late
    }
}

fn retire(
    all: &mut BTreeMap<Origin, Waited>,
    window: &Range<u64>,
    thread: u32,
    (start_ns, wait): (u64, Waiting),
) {
    let wait_ns = if wait.is_whole { overlap(window, start_ns..wait.end_ns) } else { wait.busy_ns };
    if wait_ns > 0 {
        let waited = all.entry(Origin { thread, node: wait.node }).or_default();
        waited.count += 1;
        accumulate(&mut waited.wait_ns, wait_ns);
    }
}
