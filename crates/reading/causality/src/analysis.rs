//! Running all matchers, and handing their dependencies to those that use them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;
use skewline_model::{LocationId, Selection, common, prorated};
use skewline_store::{Gaps, Run};

use crate::critical::{self, Stretch};
use crate::deadlock::{self, Blocked};
use crate::delays::{Delays, Histories};
use crate::dependency::{Dependency, Sites};
use crate::links::Links;
use crate::matcher::{Detail, Matcher, ParallelRegion, Remainder, Scope, Serial};
use crate::mpi::{self, Communication, Message, Sink};
use crate::replay::{Script, Writer};
use crate::spill::Spill;
use crate::waits::{Inquiry, Wait, Waits};
use crate::{gpu, java, pipes, processes, threads};

/// Those that read one process at a time. That of MPI reads all ranks side by side.
const MATCHERS: &[Matcher] = &[
    threads::dependencies,
    gpu::dependencies,
    java::dependencies,
    pipes::dependencies,
    processes::dependencies,
];

/// What takes time to work out, and not every view needs.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub detail: Detail,
    pub delays: bool,
    pub script: bool,
}

/// What follows from a run's dependencies. Only the lead's is whole.
#[derive(Default)]
pub struct Causality {
    /// These three have the costliest first.
    pub waits: Vec<Wait>,
    pub critical_path: Vec<Stretch>,
    pub regions: Vec<ParallelRegion>,
    pub serial: Vec<Serial>,
    /// Empty unless they were asked for.
    pub delays: Delays,
    /// Each worker has a part.
    pub script: Option<Script>,
    /// The OpenMP numbers of threads that have been in a team.
    pub numbers: BTreeMap<LocationId, u32>,
    /// By location.
    pub blocked: Vec<Blocked>,
    /// Indices of `blocked`: each waits for the next and the last for the first. Empty if none do.
    pub deadlock: Vec<usize>,
    /// `None` if the run has no MPI calls.
    pub communication: Option<Communication>,
    pub gaps: Gaps,
}

/// Takes one matcher's dependencies of some processes.
struct Collector<'a> {
    scope: &'a Scope<'a>,
    spill: &'a Spill,
    waits: Waits,
    links: Links,
    histories: Option<Histories>,
    script: Option<Writer<'a>>,
}

impl Sink for Collector<'_> {
    type Inquiry = Inquiry;

    #[inline]
    fn add(&mut self, dependency: &Dependency) -> Option<Inquiry> {
        (!self.scope.is_ending).then_some(())?;
        if let Some(script) = &mut self.script {
            script.add(dependency);
        }
        (dependency.wait_ns > 0).then_some(())?;
        if self.scope.detail == Detail::Full {
            self.links.add(self.spill, dependency);
        }
        if let Some(histories) = &mut self.histories {
            histories.add(self.scope, dependency);
        }
        self.waits.add(self.scope, dependency)
    }

    fn answer(&mut self, inquiry: Inquiry) {
        self.waits.answer(self.scope, inquiry)
    }
}

impl<'a> Collector<'a> {
    fn merge(&mut self, other: Collector<'a>) {
        self.script.iter_mut().zip(other.script).for_each(|(all, more)| all.merge(more));
        self.waits.merge(other.waits);
        self.links.merge(other.links);
        self.histories.iter_mut().zip(other.histories).for_each(|(all, more)| all.merge(more));
    }
}

impl Causality {
    /// Collective.
    pub fn new(run: &Run, selection: &Selection, wanted: Wanted) -> Causality {
        Causality::of(run, selection, wanted, false)
    }

    fn of(run: &Run, selection: &Selection, wanted: Wanted, is_ending: bool) -> Causality {
        let (detail, pages) = (wanted.detail, Spill::new(run));
        let (sites, spill) = (Sites::new(run), &Spill::new(run));
        let scope = &Scope {
            has_replay: wanted.script,
            is_ending,
            ..Scope::new(run, selection, detail, &sites)
        };
        let new = || Collector {
            scope,
            spill,
            waits: Waits::default(),
            links: Links::default(),
            histories: wanted.delays.then(Histories::default),
            script: wanted.script.then(|| Writer::new(&pages)),
        };
        let held = Vec::from_iter(run.processes.iter().filter(|process| run.holds(process)));
        let tasks = held
            .par_iter()
            .flat_map_iter(|&process| MATCHERS.iter().map(move |matcher| (matcher, process)));
        let parts = tasks.map(|(matcher, process)| {
            let (mut collector, mut remainder) = (new(), Remainder::default());
            matcher(scope, process, &mut remainder, &mut |dependency| {
                collector.add(&dependency).into_iter().for_each(|inquiry| collector.answer(inquiry))
            });
            (collector, remainder)
        });
        let (mut collector, own) = parts.reduce(
            || (new(), Remainder::default()),
            |mut all, (collector, remainder)| {
                all.0.merge(collector);
                all.1.merge(remainder);
                all
            },
        );
        let mut remainder = run.workers.reduce(own, Remainder::merge).unwrap_or_default();
        let (communication, shards) = mpi::add_up(scope, &mut remainder, new).unzip();
        shards.into_iter().flatten().for_each(|shard| collector.merge(shard));

        let Remainder { mut blocked, actors, regions, mut serial, numbers, mut gaps } = remainder;
        blocked.sort_by_key(|call| call.location);
        blocked.dedup_by_key(|call| call.location);
        serial.sort_by_key(|serial| serial.location);
        let deadlock = deadlock::cycle(&blocked, &actors);
        let critical_path = match detail {
            Detail::Full => critical::stretches(scope, (collector.links, spill), &mut gaps),
            _ => Vec::new(),
        };
        mpi::stall_job_of(run, &deadlock, &mut blocked);
        let (waits, regions) = (collector.waits.into_rows(scope), by_path(regions));
        let delays =
            collector.histories.map(|all| Delays::new(scope, all, &waits)).unwrap_or_default();
        let script =
            collector.script.map(Writer::finish).map(|parts| Script::new(scope, pages, parts));
        let numbers = numbers.into_iter().collect();
        Causality {
            waits,
            critical_path,
            regions,
            serial,
            delays,
            script,
            numbers,
            blocked,
            deadlock,
            communication,
            gaps,
        }
    }
}

/// Collective. For a run whose timeline has ended, by its last moments: the blocked calls, the deadlock
/// among them, and the processes that exited early.
pub fn standstill(run: &Run, selection: &Selection) -> (Vec<Blocked>, Vec<usize>, BTreeSet<usize>) {
    let all = Causality::of(
        run,
        selection,
        Wanted { detail: Detail::Dependencies, delays: false, script: false },
        true,
    );
    (all.blocked, all.deadlock, all.communication.map(|it| it.interrupted).unwrap_or_default())
}

fn by_path(regions: Vec<ParallelRegion>) -> Vec<ParallelRegion> {
    let mut sums = BTreeMap::<_, ParallelRegion>::new();
    regions.into_iter().for_each(|region| sums.entry(region.path.clone()).or_default().add(region));
    let mut all =
        Vec::from_iter(sums.into_values().filter(|it| it.total_ns > 0 || it.work_ns() > 0));
    all.sort_by_key(|region| Reverse(region.total_ns));
    all
}

pub enum Event<'a> {
    Message(Message<'a>),
    /// One that costs a selected location a wait, cut to the selected time, with its kind's name.
    Wait(Dependency, &'static str),
    /// A stretch of the critical path. These come last, and the latest first.
    Critical(LocationId, Range<u64>),
}

/// The same one at a time, for those that draw or export them. Returns the gaps.
pub fn follow<'a>(
    run: &'a Run,
    (selection, has_critical_path): (&Selection, bool),
    sites: &Sites,
    mut each: impl FnMut(Event<'a>),
) -> Gaps {
    let (scope, spill) =
        (&Scope::new(run, selection, Detail::Dependencies, sites), &Spill::new(run));
    let (mut remainder, mut all) = (Remainder::default(), Links::default());
    let take = |links: &mut Links, dependency: Dependency| {
        if has_critical_path {
            links.add(spill, &dependency);
        }
        let wait_ns = prorated(dependency.wait_ns, &dependency.span_ns, &scope.window_ns);
        let span_ns = common(&dependency.span_ns, &scope.window_ns);
        let name = dependency
            .kind
            .name()
            .filter(|_| wait_ns > 0 && scope.admits(dependency.waiter.location));
        name.map(|name| Event::Wait(Dependency { span_ns, wait_ns, ..dependency }, name))
    };
    for matcher in MATCHERS {
        let mut links = Links::default();
        for process in &run.processes {
            matcher(scope, process, &mut remainder, &mut |it| {
                take(&mut links, it).into_iter().for_each(&mut each)
            });
        }
        all.merge(links);
    }
    let mut links = Links::default();
    mpi::follow(run, &scope.window_ns, &mut remainder.gaps, &mut |found| match found {
        Ok(dependency) => take(&mut links, dependency).into_iter().for_each(&mut each),
        Err(message) => each(Event::Message(message)),
    });
    all.merge(links);
    if has_critical_path {
        critical::walk(scope, (all, spill), |location, span_ns| {
            each(Event::Critical(location, span_ns))
        });
    }
    remainder.gaps
}
