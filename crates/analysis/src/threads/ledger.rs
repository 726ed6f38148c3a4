//! Adding up what the replay of a process finds.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use skewline_store::{FunctionId, Functions, Process, Run};

use super::barriers::Round;
use super::{Detail, ParallelRegion, Serial, Synchronisation, Wait, WaitKind, accumulate};
use crate::Selection;
use crate::critical::{self, Chain};
use crate::events::Events;
use crate::selection::overlap;
use crate::stacks::{call_path, callers};
use crate::timeline::{Grid, Meanwhile, Timeline};
use crate::trace::{self, Party};

/// A moment of a thread that another may have waited for.
#[derive(Clone)]
pub(super) struct Cause {
    pub thread: usize,
    /// The call that it made then, or 0.
    pub region: u32,
    pub time_ns: u64,
    chain: Chain,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Waiter {
    pub thread: usize,
    pub region: u32,
    pub kind: WaitKind,
}

#[derive(Default)]
struct Waits {
    count: u64,
    wait_ns: u64,
    meanwhile: Meanwhile,
    /// The time that each of the cause's calls put an end to.
    endings: BTreeMap<u32, u64>,
}

pub(crate) type Watcher<'a> = &'a dyn Fn(trace::Wait);

pub(super) struct Ledger<'a> {
    /// It gets the waits, which are then not added up.
    pub watcher: Option<Watcher<'a>>,
    run: &'a Run,
    process: &'a Process,
    window_ns: Range<u64>,
    detail: Detail,
    grid: Grid,
    /// These three are by thread.
    is_selected: Vec<bool>,
    timelines: Vec<OnceCell<Box<Timeline>>>,
    chains: Vec<Chain>,
    waits: FxHashMap<(Waiter, Option<usize>), Waits>,
    regions: FxHashMap<u32, ParallelRegion>,
    serial: BTreeMap<usize, (u64, Meanwhile)>,
}

impl<'a> Ledger<'a> {
    pub fn new(
        run: &'a Run,
        process: &'a Process,
        selection: &Selection,
        detail: Detail,
    ) -> Ledger<'a> {
        let threads = &process.threads;
        Ledger {
            watcher: None,
            run,
            process,
            window_ns: selection.window_ns(),
            detail,
            grid: Grid::new(threads.iter().map(|thread| process.life_ns_of(thread))),
            is_selected: threads.iter().map(|thread| selection.admits(process, thread)).collect(),
            timelines: threads.iter().map(|_| OnceCell::new()).collect(),
            chains: (0..threads.len()).map(|thread| critical::start(thread, 0, None)).collect(),
            waits: FxHashMap::default(),
            regions: FxHashMap::default(),
            serial: BTreeMap::new(),
        }
    }

    pub fn functions(&self) -> &'a Functions {
        &self.run.functions
    }

    pub fn is_asked_about(&self, thread: usize, time_ns: u64) -> bool {
        self.is_selected[thread] && time_ns <= self.window_ns.end
    }

    fn timeline(&self, thread: usize) -> &Timeline {
        self.timelines[thread].get_or_init(|| {
            let own = &self.process.threads[thread];
            let events = Events::new(self.process, own, self.process.end_ns_of(own));
            Box::new(Timeline::new(self.run, (self.process, own), events, self.grid))
        })
    }

    /// What is asked about of a thread's span.
    fn selected(&self, thread: usize, span_ns: Range<u64>) -> Range<u64> {
        let start_ns = span_ns.start.max(self.window_ns.start);
        start_ns..start_ns + u64::from(self.is_selected[thread]) * overlap(&self.window_ns, span_ns)
    }

    pub fn cause(&self, thread: usize, region: u32, time_ns: u64) -> Cause {
        Cause { thread, region, time_ns, chain: self.chains[thread].clone() }
    }

    pub fn start(&mut self, thread: usize, time_ns: u64) {
        let threads = &self.process.threads;
        let parent = threads[thread]
            .parent
            .and_then(|number| threads.binary_search_by_key(&number, |thread| thread.number).ok());
        self.chains[thread] =
            critical::start(thread, time_ns, parent.map(|parent| self.chains[parent].clone()));
    }

    pub fn go_on_from(&mut self, thread: usize, cause: &Cause) {
        self.chains[thread] = critical::hand_over(&cause.chain, thread, cause.time_ns, self.grid);
    }

    /// `wait_ns` of the span were spent waiting. Returns what of that is asked about.
    pub fn add_wait(
        &mut self,
        waiter: Waiter,
        cause: Option<&Cause>,
        (span_ns, wait_ns): (Range<u64>, u64),
        is_new: bool,
    ) -> u64 {
        if let Some(cause) = cause.filter(|_| wait_ns > 0) {
            self.go_on_from(waiter.thread, cause);
        }
        let (whole_ns, span_ns) =
            (span_ns.end.saturating_sub(span_ns.start), self.selected(waiter.thread, span_ns));
        let wait_ns = (u128::from(wait_ns) * u128::from(span_ns.end - span_ns.start)
            / u128::from(whole_ns.max(1))) as u64;
        if let Some(watcher) = self.watcher.filter(|_| wait_ns > 0) {
            let party =
                |thread| Party { process: self.process, thread: &self.process.threads[thread] };
            let (kind, region, cause) =
                (waiter.kind.name(), waiter.region, cause.map(|cause| party(cause.thread)));
            watcher(trace::Wait {
                kind,
                party: party(waiter.thread),
                region,
                span_ns,
                wait_ns,
                cause,
            });
        } else if wait_ns > 0 {
            let key = (waiter, cause.map(|cause| cause.thread));
            let mut waits = self.waits.remove(&key).unwrap_or_default();
            waits.count = (waits.count + u64::from(is_new)).max(1);
            accumulate(&mut waits.wait_ns, wait_ns);
            if let Some(cause) = cause.filter(|_| self.follows(waiter.kind)) {
                self.timeline(cause.thread).observe(span_ns, &mut waits.meanwhile);
                accumulate(waits.endings.entry(cause.region).or_default(), wait_ns);
            }
            self.waits.insert(key, waits);
        }
        wait_ns
    }

    /// `call` is the barrier's region for members that have none, and `team` the parallel region.
    pub fn complete(&mut self, round: Round, call: u32, team: Option<u32>) {
        round.complete(|member, cause, span_ns, idle_ns| {
            if member.thread != cause.thread {
                let region = if member.region == 0 { call } else { member.region };
                let waiter = Waiter { thread: member.thread, region, kind: WaitKind::Barrier };
                let wait_ns = self.add_wait(waiter, Some(cause), (span_ns, idle_ns), true);
                team.inspect(|&team| {
                    accumulate(&mut self.regions.entry(team).or_default().imbalance_ns, wait_ns)
                });
            }
        });
    }

    fn length_ns(&self, thread: usize, span_ns: Range<u64>) -> u64 {
        let span_ns = self.selected(thread, span_ns);
        span_ns.end - span_ns.start
    }

    pub fn add_work(&mut self, thread: usize, (region, member): (u32, usize), span_ns: Range<u64>) {
        let work_ns = self.length_ns(thread, span_ns);
        accumulate(self.regions.entry(region).or_default().share_mut(member), work_ns);
    }

    /// The region opens where `serial_ns` ends.
    pub fn open_region(&mut self, thread: usize, region: u32, serial_ns: Range<u64>) {
        let counts = self.is_selected[thread] && self.window_ns.contains(&serial_ns.end);
        let length_ns = self.add_serial(thread, serial_ns);
        let region = self.regions.entry(region).or_default();
        region.calls += u64::from(counts);
        accumulate(&mut region.serial_ns, length_ns);
    }

    pub fn close_region(&mut self, thread: usize, region: u32, span_ns: Range<u64>) {
        let total_ns = self.length_ns(thread, span_ns);
        accumulate(&mut self.regions.entry(region).or_default().total_ns, total_ns);
    }

    pub fn add_serial(&mut self, thread: usize, span_ns: Range<u64>) -> u64 {
        let length_ns = self.length_ns(thread, span_ns.clone());
        if length_ns > 0 {
            let (sum_ns, mut meanwhile) = self.serial.remove(&thread).unwrap_or_default();
            self.timeline(thread).observe(self.selected(thread, span_ns), &mut meanwhile);
            self.serial.insert(thread, (sum_ns.saturating_add(length_ns), meanwhile));
        }
        length_ns
    }

    /// Whether what the cause was doing is asked for.
    fn follows(&self, kind: WaitKind) -> bool {
        self.detail == Detail::Full || kind != WaitKind::Join
    }

    fn cause_path(&self, kind: WaitKind, cause: usize, waits: &Waits) -> Vec<FunctionId> {
        let timeline = self.timeline(cause);
        let endings = waits.endings.iter().filter(|&(&region, _)| region != 0);
        let ending = endings
            .max_by_key(|&(_, ns)| ns)
            .map(|(&region, _)| callers(self.process, self.functions(), region));
        let guessed = timeline.dominant(&waits.meanwhile.moments);
        match (timeline.witnessed(&waits.meanwhile), ending) {
            (Some(path), _) => path,
            // Without samples of its own, a hold is known only by where it ended.
            (None, Some(mut path)) if kind == WaitKind::Lock => {
                path.extend(
                    guessed
                        .and_then(|mut path| path.pop())
                        .filter(|&last| last == FunctionId::ASLEEP),
                );
                path
            }
            (None, ending) => guessed.or(ending).unwrap_or_default(),
        }
    }

    /// Calls from different lines of a function have the same path, and make one row.
    fn wait_rows(&self) -> Vec<Wait<'a>> {
        let (process, mut sums) = (self.process, BTreeMap::<_, Waits>::new());
        for (&(Waiter { thread, region, kind }, cause), waits) in &self.waits {
            let sum = sums
                .entry((thread, call_path(process, self.functions(), region), kind, cause))
                .or_default();
            sum.count += waits.count;
            accumulate(&mut sum.wait_ns, waits.wait_ns);
            sum.meanwhile.merge(&waits.meanwhile);
            waits
                .endings
                .iter()
                .for_each(|(&region, &ns)| accumulate(sum.endings.entry(region).or_default(), ns));
        }
        let row =
            |((thread, path, kind, cause), waits): ((usize, _, _, Option<usize>), Waits)| Wait {
                kind,
                process,
                thread: &process.threads[thread],
                path,
                count: waits.count,
                wait_ns: waits.wait_ns,
                cause: cause.map(|cause| &process.threads[cause]),
                cause_path: cause
                    .filter(|_| self.follows(kind))
                    .map(|cause| self.cause_path(kind, cause, &waits))
                    .unwrap_or_default(),
            };
        sums.into_iter().map(row).collect()
    }

    pub fn critical_spans(&self) -> Vec<(usize, Range<u64>)> {
        let first = self.chains.first().zip(self.process.threads.first());
        first.map_or(Vec::new(), |(chain, own)| critical::spans(chain, self.process.end_ns_of(own)))
    }

    pub fn into_rows(mut self) -> Synchronisation<'a> {
        let (process, functions) = (self.process, self.functions());
        let regions = std::mem::take(&mut self.regions).into_iter();
        let regions: Vec<_> = regions
            .map(|(id, region)| ParallelRegion {
                path: call_path(process, functions, id),
                ..region
            })
            .collect();
        let members = regions.iter().map(|region| region.shares_ns.len()).max().unwrap_or(0);
        let serial = |(&thread, (all_ns, meanwhile)): (&usize, &(u64, Meanwhile))| {
            let (timeline, mut meanwhile) = (self.timeline(thread), meanwhile.clone());
            let serial_ns = all_ns.saturating_sub(timeline.drop_calls(&mut meanwhile));
            let path =
                timeline.witnessed(&meanwhile).or_else(|| timeline.dominant(&meanwhile.moments));
            Serial {
                process,
                thread: &process.threads[thread],
                serial_ns,
                members,
                path: path.unwrap_or_default(),
            }
        };
        // A process ends with its first thread, as a rule.
        let critical_path =
            self.chains.first().filter(|_| self.detail == Detail::Full).map(|chain| {
                let track = |thread: usize| {
                    (process.rank, process.threads[thread].number, self.timeline(thread))
                };
                critical::stretches(
                    (chain, process.end_ns_of(&process.threads[0])),
                    track,
                    &self.window_ns,
                    &self.is_selected,
                )
            });
        Synchronisation {
            waits: self.wait_rows(),
            serial: self.serial.iter().map(serial).collect(),
            regions,
            critical_path: critical_path.unwrap_or_default(),
            blocked: Vec::new(),
        }
    }
}
