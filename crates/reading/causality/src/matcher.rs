//! What a matcher is given, and what it leaves beside its dependencies.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use skewline_model::{LocationId, Path, Selection, Timelines, Window, accumulate};
use skewline_store::{FunctionId, Gaps, Process, Run};

use crate::deadlock::Blocked;
use crate::dependency::{Dependency, Sites};
use crate::writes::Writes;

/// Knowing what a thread was doing takes another pass over its events.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    /// Nothing is added up.
    Dependencies,
    /// Without the critical path, and without what the cause of a join was doing.
    ForFindings,
    /// Without the critical path.
    ForWaits,
    Full,
}

pub(crate) struct Scope<'a> {
    pub run: &'a Run,
    pub selection: &'a Selection,
    pub window_ns: Range<u64>,
    pub detail: Detail,
    /// Whether a replay needs the dependencies that cost no wait.
    pub has_replay: bool,
    /// Only the last moments of a run with a size limit are read, for where its threads stand.
    pub is_ending: bool,
    pub sites: &'a Sites<'a>,
    pub timelines: Timelines<'a>,
    pub writes: Writes<'a>,
}

impl<'a> Scope<'a> {
    /// Collective.
    pub fn new(
        run: &'a Run,
        selection: &'a Selection,
        detail: Detail,
        sites: &'a Sites,
    ) -> Scope<'a> {
        let (window_ns, timelines) = (selection.window_ns(), Timelines::new(run));
        Scope {
            run,
            selection,
            window_ns,
            detail,
            has_replay: false,
            is_ending: false,
            sites,
            timelines,
            writes: Writes::new(run),
        }
    }

    #[inline]
    pub fn admits(&self, location: LocationId) -> bool {
        self.selection.admits_id(self.run, location)
    }

    #[inline]
    pub fn window(&self, location: LocationId) -> Window<'a> {
        self.selection.window(location.process_index())
    }

    /// What is asked about of a location's span.
    pub fn selected(
        &self,
        location: LocationId,
        span_ns: &Range<u64>,
    ) -> impl Iterator<Item = Range<u64>> + use<'a> {
        self.window(location).parts(if self.admits(location) { span_ns } else { &(0..0) })
    }
}

/// Emits the dependencies of one process's locations, each location's in the order of time.
pub(crate) type Matcher = fn(&Scope, &Process, &mut Remainder, &mut dyn FnMut(Dependency));

/// What matchers find that is no dependency.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Remainder {
    pub blocked: Vec<Blocked>,
    /// The threads that can still act for their processes, unless they are blocked.
    pub actors: Vec<LocationId>,
    pub regions: Vec<ParallelRegion>,
    pub serial: Vec<Serial>,
    pub numbers: Vec<(LocationId, u32)>,
    pub gaps: Gaps,
}

impl Remainder {
    pub fn merge(&mut self, other: Remainder) {
        self.blocked.extend(other.blocked);
        self.actors.extend(other.actors);
        self.regions.extend(other.regions);
        self.serial.extend(other.serial);
        self.numbers.extend(other.numbers);
        self.gaps.merge(&other.gaps);
    }
}

/// A thread's time outside the parallel regions that it opens, apart from MPI calls and waits.
#[derive(Serialize, Deserialize)]
pub struct Serial {
    pub location: LocationId,
    pub serial_ns: u64,
    /// Of its largest team.
    pub members: usize,
    /// Where it spent most of that time.
    pub path: Path,
}

/// All executions of a parallel region on one call path.
#[derive(Default, Serialize, Deserialize)]
pub struct ParallelRegion {
    pub path: Vec<FunctionId>,
    pub calls: u64,
    /// From its opening to its end.
    pub total_ns: u64,
    /// The time that each member of the team worked, by its OpenMP number.
    pub shares_ns: Vec<u64>,
    /// The members' waits at barriers.
    pub imbalance_ns: u64,
    /// The time outside any region that led up to it, apart from MPI calls and waits.
    pub serial_ns: u64,
}

impl ParallelRegion {
    pub fn work_ns(&self) -> u64 {
        self.shares_ns.iter().copied().fold(0, u64::saturating_add)
    }

    pub(crate) fn share_mut(&mut self, member: usize) -> &mut u64 {
        if self.shares_ns.len() <= member {
            self.shares_ns.resize(member + 1, 0);
        }
        &mut self.shares_ns[member]
    }

    pub(crate) fn add(&mut self, other: ParallelRegion) {
        self.path = other.path;
        self.calls += other.calls;
        accumulate(&mut self.total_ns, other.total_ns);
        accumulate(&mut self.imbalance_ns, other.imbalance_ns);
        accumulate(&mut self.serial_ns, other.serial_ns);
        for (member, ns) in other.shares_ns.into_iter().enumerate() {
            accumulate(self.share_mut(member), ns);
        }
    }
}
