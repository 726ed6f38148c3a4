//! Cutting a location's time at its steps.

use std::ops::Range;

use skewline_model::LocationId;

use super::steps::Step;
use crate::dependency::{Kind, Site};

/// The sites before and after a segment, and the order of its length; or its start, if it is long.
pub(super) type Class = (Site, Site, u64);

/// Time without a wait.
pub(super) struct Segment {
    pub span_ns: Range<u64>,
    /// That of the call that it is in.
    pub call: Option<Kind>,
    pub class: Class,
}

pub(super) struct Cutter {
    pub reached_ns: u64,
    /// From this length on, a segment is a class of its own.
    long_ns: u64,
    /// Of the last call.
    call: (u64, Kind),
    site: Site,
}

impl Cutter {
    pub fn new(long_ns: u64) -> Cutter {
        Cutter { reached_ns: 0, long_ns, call: (0, Kind::Overhead), site: Site::NONE }
    }

    /// The next on the way to a step at `site`.
    #[inline]
    pub fn cut(&mut self, until_ns: u64, site: Site) -> Option<Segment> {
        let start_ns = self.reached_ns;
        (start_ns < until_ns).then_some(())?;
        let call = (start_ns < self.call.0).then_some(self.call.1);
        self.reached_ns = if call.is_some() { until_ns.min(self.call.0) } else { until_ns };
        let length_ns = self.reached_ns - start_ns;
        let order = if length_ns < self.long_ns { length_ns.ilog2().into() } else { !start_ns };
        let class = if call.is_some() {
            (self.site, self.site, order ^ 1 << 6)
        } else {
            (self.site, site, order)
        };
        Some(Segment { span_ns: start_ns..self.reached_ns, call, class })
    }

    /// Its start must have been reached. Returns the time that it waits.
    #[inline]
    pub fn take(&mut self, step: &Step) -> Range<u64> {
        let start_ns = self.reached_ns;
        if !step.is_call() {
            self.reached_ns = start_ns.max(step.end_ns);
        } else if step.end_ns >= self.call.0 {
            self.call = (step.end_ns, step.kind);
            self.site = if step.site == Site::NONE { self.site } else { step.site };
        }
        start_ns..self.reached_ns
    }
}

/// Whether a location could do work of the program's in place of such a wait. A thread could have
/// been started earlier.
pub(super) fn has_room(location: LocationId, kind: Kind) -> bool {
    kind.is_between_ranks()
        || matches!(
            kind,
            Kind::Barrier | Kind::Fork | Kind::Join | Kind::Condition | Kind::Pipe | Kind::Tasks
        )
        || kind == Kind::Start && location.thread() != Some(0)
}
