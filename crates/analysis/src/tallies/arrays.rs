//! The operations of Global Arrays by array.

use std::cmp::Reverse;

use skewline_format::tally::ga::{self, FAMILY, class};
use skewline_store::{Gaps, Run};

use super::{Position, Subject, Values, add};
use crate::units::count;
use crate::{NodeId, Profile};

/// What one-sided calls add up to.
#[derive(Clone, Copy)]
pub struct Traffic {
    /// Those that move data.
    pub operations: u64,
    /// Those that wait for a non-blocking one, or test it.
    pub waits: u64,
    pub bytes: u64,
    /// Held by the calling rank. `None` for an array that is dealt out in blocks.
    pub local_bytes: Option<u64>,
    pub latency_ns: u64,
}

/// The calls from one line on one path.
pub struct ArraySite<'a> {
    pub node: NodeId,
    pub position: Option<&'a Position>,
    pub traffic: Traffic,
}

pub struct ArrayRow<'a> {
    pub name: &'a str,
    pub traffic: Traffic,
    /// The costliest first.
    pub sites: Vec<ArraySite<'a>>,
}

impl Traffic {
    fn new(values: &Values, class: u32) -> Traffic {
        let value = |place: usize| values[place].max(0) as u64;
        Traffic {
            operations: value(ga::ONE_SIDED_OPS).saturating_sub(value(ga::WAITS)),
            waits: value(ga::WAITS),
            bytes: value(ga::BYTES),
            local_bytes: (class == class::IN_PATCHES).then_some(value(ga::LOCAL_BYTES)),
            latency_ns: value(ga::LATENCY),
        }
    }

    pub fn remote_bytes(self) -> Option<u64> {
        self.local_bytes.map(|local| self.bytes.saturating_sub(local))
    }

    fn cost(self) -> Reverse<(u64, u64)> {
        Reverse((self.latency_ns, self.bytes))
    }
}

fn row<'a>((name, subject): (&'a str, &'a Subject)) -> ArrayRow<'a> {
    let (mut sums, mut sites) = (Values::default(), Vec::new());
    for ((node, position), values) in
        subject.sites.iter().filter(|(_, values)| values[ga::ONE_SIDED_OPS] > 0)
    {
        add(&mut sums, *values);
        sites.push(ArraySite {
            node: *node,
            position: position.as_ref(),
            traffic: Traffic::new(values, subject.class),
        });
    }
    sites.sort_by_key(|site| site.traffic.cost());
    ArrayRow { name, traffic: Traffic::new(&sums, subject.class), sites }
}

/// The array with the most latency first.
pub fn array_rows<'a>(profile: &'a Profile) -> Vec<ArrayRow<'a>> {
    let mut rows: Vec<_> = profile.tallies.subjects(&FAMILY).map(row).collect();
    rows.sort_by_key(|row| row.traffic.cost());
    rows
}

/// One in how many operations was timed, unless all were.
pub fn latency_period(run: &Run) -> Option<u32> {
    run.sources
        .iter()
        .find_map(|request| ga::period(request.strip_prefix("ga")?))
        .filter(|&period| period > 1)
}

pub(super) fn report_estimate(run: &Run, gaps: &mut Gaps) {
    if let Some(period) = latency_period(run) {
        let period = count(period.into());
        gaps.add("estimated", 1, format!("the latency of Global Arrays is an estimate from one small operation in {period}; `-e ga@1` times all"));
    }
}
