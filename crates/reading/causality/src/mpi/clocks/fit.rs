//! Fitting a straight line to each host's clock.
//!
//! Messages into a host bound its correction from below, and those out of it from above. The line
//! goes through the middle of the room between, which is right if both ways are equally quick.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use skewline_store::Correction;

/// Real clocks are off by some millionths.
const MAX_DRIFT: f64 = 0.2;
/// A host that is fitted moves the bounds of its neighbours.
const ROUNDS: usize = 16;
/// Round a long ring of hosts, what does not fit is passed on slowly.
const MOST_TRIES: usize = 64;

/// Departures and arrivals, by the sender's and the receiver's domain.
type Crossings = BTreeMap<(usize, usize), Vec<(f64, f64)>>;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Fit {
    corrections: BTreeMap<usize, Correction>,
    bounded: BTreeSet<usize>,
    /// The most that the messages leave a host's line free to move.
    pub error_ns: u64,
    /// By how much a message still arrives before it leaves.
    pub excess_ns: u64,
}

/// Pairs of a time and a bound on the correction then.
#[derive(Default)]
struct Bounds {
    lower: Vec<(f64, f64)>,
    upper: Vec<(f64, f64)>,
}

impl Bounds {
    /// The least and the most offset with this drift.
    fn offsets(&self, drift: f64) -> (f64, f64) {
        let offset = |&(time, bound): &(f64, f64)| bound - drift * time;
        (
            self.lower.iter().map(offset).fold(f64::NEG_INFINITY, f64::max),
            self.upper.iter().map(offset).fold(f64::INFINITY, f64::min),
        )
    }

    fn room(&self, drift: f64) -> f64 {
        let (least, most) = self.offsets(drift);
        most - least
    }

    /// No drift is assumed that the messages do not call for.
    fn drift(&self) -> f64 {
        if self.room(0.0) >= 0.0 {
            return 0.0;
        }
        let (mut low, mut high) = (-MAX_DRIFT, MAX_DRIFT);
        for _ in 0..100 {
            let (left, right) = (low + (high - low) / 3.0, high - (high - low) / 3.0);
            if self.room(left) < self.room(right) { low = left } else { high = right }
        }
        if low.abs() < 0.999 * MAX_DRIFT {
            return low;
        }
        // All messages one way came before all the other way, so more drift always makes more room.
        let (mut short, mut enough) = (0.0, low);
        for _ in 0..60 {
            let middle = f64::midpoint(short, enough);
            if self.room(middle) < 0.0 { short = middle } else { enough = middle }
        }
        enough
    }

    fn line(&self, before: Correction) -> Correction {
        if self.lower.is_empty() || self.upper.is_empty() {
            let (least, most) = self.offsets(before.drift);
            return Correction { offset_ns: before.offset_ns.max(least).min(most), ..before };
        }
        let drift = self.drift();
        let (least, most) = self.offsets(drift);
        Correction { offset_ns: least.midpoint(most), drift }
    }
}

impl Fit {
    pub fn correction(&self, domain: usize) -> Correction {
        self.corrections.get(&domain).copied().unwrap_or_default()
    }

    pub fn is_bounded(&self, domain: usize) -> bool {
        self.bounded.contains(&domain)
    }

    /// From the neighbours that have a line so far.
    fn bounds(&self, domain: usize, neighbours: &BTreeSet<usize>, crossings: &Crossings) -> Bounds {
        let mut bounds = Bounds::default();
        for (&other, theirs) in
            neighbours.iter().filter_map(|other| self.corrections.get_key_value(other))
        {
            let bound = |ours: f64, time: f64| (ours, time + theirs.at(time) - ours);
            let points = |pair| crossings.get(&pair).into_iter().flatten();
            bounds.lower.extend(
                points((other, domain)).map(|&(departure, arrival)| bound(arrival, departure)),
            );
            bounds.upper.extend(
                points((domain, other)).map(|&(departure, arrival)| bound(departure, arrival)),
            );
        }
        bounds
    }
}

pub(crate) fn fit(crossings: Crossings, reference: usize) -> Fit {
    let mut neighbours = BTreeMap::<usize, BTreeSet<usize>>::new();
    for (one, other) in crossings.keys().flat_map(|&(from, to)| [(from, to), (to, from)]) {
        neighbours.entry(one).or_default().insert(other);
    }
    // Outwards from the reference; each further group of hosts has a reference of its own.
    let (mut fit, mut order, mut seen) = (Fit::default(), Vec::new(), BTreeSet::new());
    fit.bounded.insert(reference);
    for &root in std::iter::once(&reference).chain(neighbours.keys()) {
        let mut reached = Vec::from_iter(seen.insert(root).then_some(root));
        fit.corrections.extend(reached.first().map(|&root| (root, Correction::default())));
        for index in 0.. {
            let Some(others) = reached.get(index).and_then(|domain| neighbours.get(domain)) else {
                break;
            };
            reached.extend(others.iter().filter(|&&other| seen.insert(other)));
        }
        order.extend(reached.into_iter().skip(1));
    }
    for _ in 0..MOST_TRIES {
        for &domain in order.iter().cycle().take(ROUNDS * order.len()) {
            let line =
                fit.bounds(domain, &neighbours[&domain], &crossings).line(fit.correction(domain));
            fit.corrections.insert(domain, line);
        }
        let before_ns = std::mem::take(&mut fit.excess_ns);
        fit.error_ns = 0;
        for &domain in &order {
            let room = fit
                .bounds(domain, &neighbours[&domain], &crossings)
                .room(fit.correction(domain).drift);
            if room.is_finite() {
                fit.bounded.insert(domain);
                fit.error_ns = fit.error_ns.max((room / 2.0).ceil() as u64);
                fit.excess_ns = fit.excess_ns.max((-room / 2.0) as u64);
            }
        }
        if fit.excess_ns == 0 || before_ns > 0 && fit.excess_ns >= before_ns {
            break;
        }
    }
    fit
}
