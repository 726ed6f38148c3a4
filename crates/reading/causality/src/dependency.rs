//! The one thing that all matchers emit.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use skewline_format::threads::REGION_SITE;
use skewline_model::stacks::{call_path, calling_line};
use skewline_model::{Line, LocationId, Path};
use skewline_store::Run;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Kind {
    LateSender,
    LateReceiver,
    Collective,
    OneSided,
    Lock,
    /// Python's global lock.
    Gil,
    Condition,
    /// A thread sleeps until another, mostly of another process, writes to a pipe.
    Pipe,
    Join,
    Barrier,
    Tasks,
    Device,
    /// A collector stops a thread, which afterwards goes on with its own work.
    Pause,
    /// A thread or a process comes into being.
    Start,
    /// An idle member of a team gets a share of a parallel region.
    Fork,
    /// An idle stream gets work, or the device becomes free for it.
    Launch,
    /// An idle parent's child ends, or another thread ends the process.
    Exit,
    /// These two depend on nobody, and only a replay gets them. The location is in a call of MPI.
    Transfer,
    /// It is in the runtime of its threads; or, with an empty span, where another may depend on it.
    Overhead,
}

impl Kind {
    /// As reports have it. Idleness is nobody's loss, and has none.
    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Kind::LateSender => "late-sender",
            Kind::LateReceiver => "late-receiver",
            Kind::Collective => "collective",
            Kind::OneSided => "one-sided",
            Kind::Lock | Kind::Pause => "lock",
            Kind::Gil => "gil",
            Kind::Condition => "condition",
            Kind::Pipe => "pipe",
            Kind::Join => "join",
            Kind::Barrier => "barrier",
            Kind::Tasks => "tasks",
            Kind::Device => "device",
            Kind::Start | Kind::Fork | Kind::Launch | Kind::Exit => return None,
            Kind::Transfer | Kind::Overhead => return None,
        })
    }

    /// The cause keeps the waiter out for as long as it holds something, and then goes on.
    pub fn is_lock(self) -> bool {
        matches!(self, Kind::Lock | Kind::Gil)
    }

    pub fn is_between_ranks(self) -> bool {
        self <= Kind::OneSided
    }
}

/// Where a location is in the program: a wrapped call by its region, or a path from [`Sites`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site(u32);

impl Site {
    pub const NONE: Site = Site(0);

    #[inline]
    pub fn of_region(region: u32) -> Site {
        Site(if region < REGION_SITE { region } else { 0 })
    }

    pub(crate) fn region(self) -> Option<u32> {
        Some(self.0).filter(|region| (1..REGION_SITE).contains(region))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Point {
    pub location: LocationId,
    pub site: Site,
}

impl Point {
    pub fn anywhere_in(location: LocationId) -> Point {
        Point { location, site: Site::NONE }
    }
}

/// The waiter could not go on from the start of the span until the cause had reached its end. If
/// the cause was there first, the span is empty or falls.
#[derive(Clone, Debug)]
pub struct Dependency {
    pub kind: Kind,
    pub waiter: Point,
    /// `None` if it is not known, as when a lock's holder is in another process.
    pub cause: Option<Point>,
    pub span_ns: Range<u64>,
    /// The span's length; or less, if the waiter did something else meanwhile or had a later cause.
    pub wait_ns: u64,
    /// False for a further part of a wait that has been counted.
    pub is_new: bool,
    /// When the two are known to have last met, as in a barrier, apart from the waiter's earlier waits.
    pub met_ns: u64,
    /// The cause was the last of several to come, and would itself have waited for any later one.
    pub is_meeting: bool,
}

impl Dependency {
    #[inline]
    pub fn new(kind: Kind, waiter: Point, cause: Option<Point>, span_ns: Range<u64>) -> Dependency {
        let wait_ns = span_ns.end.saturating_sub(span_ns.start);
        Dependency {
            kind,
            waiter,
            cause,
            span_ns,
            wait_ns,
            is_new: true,
            met_ns: 0,
            is_meeting: false,
        }
    }

    /// One that cost no wait, but may in a replay.
    #[inline]
    pub(crate) fn without_wait(
        kind: Kind,
        waiter: Point,
        cause: Option<Point>,
        span_ns: Range<u64>,
    ) -> Dependency {
        Dependency { wait_ns: 0, ..Dependency::new(kind, waiter, cause, span_ns) }
    }

    /// Another location may depend on this one's having got so far.
    pub(crate) fn milestone(point: Point, time_ns: u64) -> Dependency {
        Dependency::without_wait(Kind::Overhead, point, None, time_ns..time_ns)
    }

    /// One that says only where a location's time comes from.
    pub(crate) fn idle(
        kind: Kind,
        waiter: LocationId,
        cause: LocationId,
        span_ns: Range<u64>,
    ) -> Dependency {
        Dependency::new(kind, Point::anywhere_in(waiter), Some(Point::anywhere_in(cause)), span_ns)
    }
}

/// The paths that no region stands for, each with the thread whose code it is.
pub struct Sites<'a> {
    run: &'a Run,
    paths: Mutex<Vec<(LocationId, Path)>>,
}

impl<'a> Sites<'a> {
    pub fn new(run: &'a Run) -> Sites<'a> {
        Sites { run, paths: Mutex::default() }
    }

    fn paths(&self) -> MutexGuard<'_, Vec<(LocationId, Path)>> {
        self.paths.lock().expect("no thread panics while it adds a path")
    }

    /// The site means something only to this worker.
    pub(crate) fn add(&self, thread: LocationId, path: Path) -> Site {
        let mut paths = self.paths();
        paths.push((thread, path));
        Site(REGION_SITE + paths.len() as u32 - 1)
    }

    /// The line that made the call, if the point is one.
    pub fn line(&self, Point { location, site }: Point) -> Option<Line> {
        calling_line(location.process(self.run), &self.run.functions, site.region()?)
    }

    /// The point's path, and its thread: for a stream, the one that has asked for the work.
    pub fn resolve(&self, Point { location, site }: Point) -> (LocationId, Path) {
        match site.0.checked_sub(REGION_SITE) {
            Some(index) => self.paths()[index as usize].clone(),
            None => {
                let path =
                    |region| call_path(location.process(self.run), &self.run.functions, region);
                (location, site.region().map(path).unwrap_or_default())
            }
        }
    }
}
