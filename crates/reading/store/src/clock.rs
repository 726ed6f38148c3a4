//! From a process's ticks to nanoseconds since the start of the run.
//!
//! All processes of a host share one line through the host's first and last sync point, so their
//! times compare exactly. Hosts are placed by their wall clocks, until messages correct that.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_format::SyncPoint;
use skewline_sys::process::Machine;
use skewline_sys::{arch, clock};

use crate::image::Image;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// The same for processes that read the same clock.
    pub domain: usize,
    anchor: SyncPoint,
    /// The run's time at the anchor.
    anchor_ns: i64,
    ns_per_tick: f64,
}

/// Moves each time `t` to `t + offset_ns + drift * t`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Correction {
    pub offset_ns: f64,
    pub drift: f64,
}

impl Correction {
    pub fn at(self, time_ns: f64) -> f64 {
        self.offset_ns + self.drift * time_ns
    }
}

impl Clock {
    pub(crate) fn corrected(self, correction: Correction) -> Clock {
        let anchor_ns =
            self.anchor_ns.saturating_add(correction.at(self.anchor_ns as f64).round() as i64);
        Clock { anchor_ns, ns_per_tick: self.ns_per_tick * (1.0 + correction.drift), ..self }
    }

    pub(crate) fn anchor_ns(&self) -> i64 {
        self.anchor_ns
    }

    pub fn duration_ns(&self, ticks: u64) -> u64 {
        (ticks as f64 * self.ns_per_tick + 0.5) as u64
    }

    pub fn ticks_in(&self, duration_ns: u64) -> u64 {
        (duration_ns as f64 / self.ns_per_tick) as u64
    }

    #[inline]
    pub fn time_ns(&self, ticks: u64) -> u64 {
        let since_anchor = ticks.wrapping_sub(self.anchor.ticks) as i64 as f64 * self.ns_per_tick;
        self.anchor_ns.saturating_add((since_anchor + 0.5) as i64).max(0) as u64
    }

    /// The first tick whose [`Clock::time_ns`] is `time_ns` or later. So the same events are within
    /// a window of time, whether they are compared with it in ticks or in nanoseconds.
    pub fn ticks(&self, time_ns: u64) -> u64 {
        // Times are rounded, and before the anchor towards it.
        let since_anchor = time_ns as f64 - self.anchor_ns as f64;
        let edge = self.after_anchor(since_anchor - if since_anchor > 0.0 { 0.5 } else { 1.5 });
        let mut near = edge.saturating_sub(1)..edge.saturating_add(2);
        near.find(|&ticks| self.time_ns(ticks) >= time_ns).unwrap_or(edge)
    }

    /// Quicker than [`Clock::ticks`], and earlier by a few nanoseconds.
    pub fn ticks_shortly_before(&self, time_ns: u64) -> u64 {
        let since_anchor = (time_ns as i64).saturating_sub(self.anchor_ns) as f64 - 4.0;
        self.anchor
            .ticks
            .saturating_add_signed((since_anchor / self.ns_per_tick) as i64)
            .saturating_sub(2)
    }

    /// A window of time in ticks. Open ends stay open.
    pub fn window(&self, window_ns: &Range<u64>) -> Range<u64> {
        let edge = |ns| if matches!(ns, 0 | u64::MAX) { ns } else { self.ticks(ns) };
        edge(window_ns.start)..edge(window_ns.end)
    }

    pub(crate) fn ticks_at_monotonic(&self, monotonic_ns: u64) -> u64 {
        self.after_anchor(monotonic_ns.wrapping_sub(self.anchor.monotonic_ns) as i64 as f64)
    }

    fn after_anchor(&self, ns: f64) -> u64 {
        self.anchor.ticks.saturating_add_signed((ns / self.ns_per_tick).round() as i64)
    }
}

fn ns_per_tick(first: SyncPoint, last: SyncPoint) -> Option<f64> {
    let (ns, ticks) =
        (last.monotonic_ns.checked_sub(first.monotonic_ns)?, last.ticks.checked_sub(first.ticks)?);
    (ns > 0 && ticks > 0).then(|| ns as f64 / ticks as f64)
}

/// Both clocks of the image's machine, now. A process that was killed early has only sync points
/// that lie close together; this one makes its rate exact. `None` if it would not help, or if the
/// clocks have since parted, as they do when a machine is suspended.
pub(crate) fn reading_now(image: &Image, machine: &Machine) -> Option<SyncPoint> {
    const ENOUGH_NS: u64 = 100_000_000;
    let own: Vec<_> = image.sync_points().collect();
    let (first, last) = (*own.first()?, *own.last()?);
    if image.is_finished()
        || !image.shares_clock_with(machine)
        || !image.identity.counts_cycles
        || last.monotonic_ns - first.monotonic_ns > ENOUGH_NS
    {
        return None;
    }
    let (ticks, monotonic_ns) = clock::sync_point_of(arch::cycles);
    let now = SyncPoint { ticks, monotonic_ns };
    let ratio = ns_per_tick(first, now)? / ns_per_tick(first, last).or(ns_per_tick(first, now))?;
    (0.9..1.1).contains(&ratio).then_some(now)
}

/// A clock for each image.
pub(crate) fn align(images: &[Image]) -> Vec<Clock> {
    struct Host {
        domain: usize,
        first: SyncPoint,
        last: SyncPoint,
        /// The wall clock at `first`.
        realtime_ns: i64,
    }
    let key = |image: &Image| {
        (
            image.identity.host_key.clone(),
            image.identity.boot_id.clone(),
            image.identity.time_namespace,
            image.identity.counts_cycles,
        )
    };
    let mut hosts = FxHashMap::<_, Host>::default();
    for image in images {
        for &(ticks, monotonic_ns) in &image.readings {
            let sync = SyncPoint { ticks, monotonic_ns };
            let domain = hosts.len();
            let host = hosts.entry(key(image)).or_insert(Host {
                domain,
                first: sync,
                last: sync,
                realtime_ns: 0,
            });
            host.first = std::cmp::min_by_key(host.first, sync, |sync| sync.monotonic_ns);
            host.last = std::cmp::max_by_key(host.last, sync, |sync| sync.monotonic_ns);
        }
    }
    for image in images {
        if let (Some(host), Some(start)) = (hosts.get_mut(&key(image)), image.identity.start)
            && host.realtime_ns == 0
        {
            host.realtime_ns = image
                .identity
                .realtime_ns
                .wrapping_sub(start.monotonic_ns.wrapping_sub(host.first.monotonic_ns))
                as i64;
        }
    }
    let origin_ns = hosts
        .values()
        .map(|host| host.realtime_ns)
        .filter(|&realtime_ns| realtime_ns != 0)
        .min()
        .unwrap_or(0);
    let clock = |image: &Image| {
        let Some(host) = hosts.get(&key(image)) else {
            return Clock {
                domain: hosts.len(),
                anchor: SyncPoint::default(),
                anchor_ns: 0,
                ns_per_tick: 1.0,
            };
        };
        let is_nanoseconds = image.identity.start.is_some() && !image.identity.counts_cycles;
        Clock {
            domain: host.domain,
            anchor: host.first,
            anchor_ns: host.realtime_ns.saturating_sub(origin_ns).max(0),
            ns_per_tick: ns_per_tick(host.first, host.last)
                .filter(|_| !is_nanoseconds)
                .unwrap_or(1.0),
        }
    };
    images.iter().map(clock).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edge_is_the_first_tick_of_its_nanosecond() {
        let (anchor, anchor_ns) = (SyncPoint { ticks: 1 << 50, monotonic_ns: 0 }, 500);
        for ns_per_tick in [1.0, 0.25, 0.5, 1.0 / 2.8937, 0.001, 41.667] {
            let clock = Clock { domain: 0, anchor, anchor_ns, ns_per_tick };
            for ns in (1..2000).chain(100_000_000_000..100_000_002_000) {
                let edge = clock.ticks(ns);
                assert!(
                    clock.time_ns(edge - 1) < ns && ns <= clock.time_ns(edge),
                    "{ns} by {clock:?}"
                );
            }
        }
    }
}
