//! The heap over time, and each path's share of it at its peak and at its end.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_format::aggregate::memory::{
    ALLOCATED_BYTES, FREED_BYTES, HIGH_BYTES, NET_AT_PEAK_BYTES, SEEN_PEAK_BYTES, VALUES,
};
use skewline_format::aggregate::period_end;
use skewline_format::annotation::series_flags::UNTIL_NEXT;
use skewline_store::Process;

use crate::series::{Axis, Courses, Track};
use skewline_model::{Number, Selection};

/// In the order of [`History::shares`].
pub(super) const METRICS: [&str; 2] = ["memory.peak_bytes", "memory.unfreed_bytes"];

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Holding {
    net_bytes: i64,
    /// The highest peak that any of its aggregates has seen, and the part of the net that came after.
    seen_peak_bytes: i64,
    later_bytes: i64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Period {
    first_ticks: u64,
    net_bytes: i64,
    high_bytes: i64,
}

/// One process's.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    /// By region.
    holdings: FxHashMap<u32, Holding>,
    /// By their ends.
    periods: BTreeMap<u64, Period>,
    peak_bytes: i64,
}

impl History {
    pub(super) fn add(
        &mut self,
        process: &Process,
        ticks: u64,
        region: u32,
        aggregate: [i64; VALUES],
    ) {
        let net_bytes = aggregate[ALLOCATED_BYTES].saturating_sub(aggregate[FREED_BYTES]);
        let (seen_peak_bytes, high_bytes) = (aggregate[SEEN_PEAK_BYTES], aggregate[HIGH_BYTES]);
        self.peak_bytes = self.peak_bytes.max(seen_peak_bytes).max(high_bytes);
        let holding = self.holdings.entry(region).or_default();
        holding.net_bytes = holding.net_bytes.saturating_add(net_bytes);
        if seen_peak_bytes > holding.seen_peak_bytes {
            (holding.seen_peak_bytes, holding.later_bytes) = (seen_peak_bytes, 0);
        }
        if seen_peak_bytes == holding.seen_peak_bytes {
            let later_bytes = net_bytes.saturating_sub(aggregate[NET_AT_PEAK_BYTES]);
            holding.later_bytes = holding.later_bytes.saturating_add(later_bytes);
        }
        let empty = Period { first_ticks: ticks, net_bytes: 0, high_bytes };
        let period = self.periods.entry(period_end(process.start_ticks, ticks)).or_insert(empty);
        *period = Period {
            first_ticks: period.first_ticks.min(ticks),
            net_bytes: period.net_bytes.saturating_add(net_bytes),
            high_bytes: period.high_bytes.max(high_bytes),
        };
    }

    pub(super) fn is_empty(&self) -> bool {
        self.holdings.is_empty()
    }

    /// The ticks at which each period starts, and what the heap held at its end.
    pub(super) fn levels(&self) -> impl Iterator<Item = (u64, i64)> {
        self.periods.values().scan(0i64, |level, period| {
            *level = level.saturating_add(period.net_bytes);
            Some((period.first_ticks, *level))
        })
    }

    /// What each region held at the peak, and at the end.
    pub(super) fn shares(&self) -> BTreeMap<u32, [i64; 2]> {
        let share = |(&region, holding): (&u32, &Holding)| {
            let later_bytes =
                if holding.seen_peak_bytes == self.peak_bytes { holding.later_bytes } else { 0 };
            (region, [holding.net_bytes.saturating_sub(later_bytes), holding.net_bytes])
        };
        self.holdings.iter().map(share).collect()
    }
}

#[derive(Default)]
pub struct Heap {
    /// One for each period in which a process's heap changed.
    pub readings: u64,
    /// The least, the most and the last, each summed over processes.
    pub bytes: [i64; 3],
    pub processes: usize,
    /// The highest peak of one process, and that process's label.
    pub largest: (i64, String),
    pub(crate) levels: Courses,
}

impl Heap {
    /// A process has one heap, whichever of its threads are selected.
    pub(super) fn add(
        &mut self,
        process: &Process,
        history: &History,
        selection: &Selection,
        axis: &Axis,
    ) {
        let window = selection.ticks(process);
        let (mut level, mut least, mut most) = (0i64, 0, 0);
        let mut track = Track::default();
        for period in history.periods.values().take_while(|period| period.first_ticks < window.end)
        {
            level = level.saturating_add(period.net_bytes);
            track.add(axis, process.clock.time_ns(period.first_ticks), Number::Whole(level.into()));
            if period.first_ticks < window.start {
                (least, most) = (level, level);
            } else {
                self.readings += 1;
                (least, most) = (least.min(level), most.max(level).max(period.high_bytes));
            }
        }
        // With several threads `high_bytes` is an estimate, while this is what the heap did hold.
        if selection.since_ns.or(selection.until_ns).is_none() {
            let at_peak =
                history.shares().values().fold(0i64, |sum, [bytes, _]| sum.saturating_add(*bytes));
            most = at_peak.max(level);
        }
        for (sum, bytes) in self.bytes.iter_mut().zip([least, most, level]) {
            *sum = sum.saturating_add(bytes.max(0));
        }
        let life = axis.steps(process, process.start_ticks..process.end_ticks);
        self.levels.add(track.course(UNTIL_NEXT, life));
        self.processes += 1;
        if most > self.largest.0 {
            self.largest = (most, process.label());
        }
    }
}
