//! One location in a replay.

use skewline_model::{LocationId, Window};

use super::history::History;
use super::scenario::{Effects, LANES, Lanes};
use super::segments::{Cutter, has_room};
use super::steps::{Reader, Step};
use crate::dependency::{Kind, Site};

pub(super) struct Actor<'a> {
    pub location: LocationId,
    pub reader: Reader,
    pub cutter: Cutter,
    pub history: History,
    /// How much later than in the run it has got here.
    pub shifts_ns: Lanes,
    pub effects: Effects,
    /// `None` if the changes leave it alone.
    pub window: Option<Window<'a>>,
    pub end_ns: u64,
    /// It is being replayed, and is held up by a cause.
    pub is_active: bool,
}

/// The lanes in which transfers, and the runtime of threads, take no time.
pub(super) type Ideals = [[bool; LANES]; 2];

impl Actor<'_> {
    /// Whether its history is whole up to then.
    #[inline]
    pub fn has_passed(&self, time_ns: u64, is_after: bool) -> bool {
        match self.reader.peek() {
            None => self.cutter.reached_ns >= time_ns.min(self.end_ns),
            Some(step) if is_after && self.cutter.reached_ns == time_ns => {
                step.start_ns > time_ns || !step.is_call() && step.end_ns > time_ns
            }
            // Damage may put any step at the end of time.
            Some(_) => self.cutter.reached_ns >= time_ns && time_ns < u64::MAX,
        }
    }

    #[inline]
    fn selected_ns(&self, span_ns: std::ops::Range<u64>) -> f64 {
        self.window.as_ref().map_or(0, |it| it.overlap(span_ns)) as i64 as f64
    }

    /// Up to the start of its next step, or to its end.
    #[inline]
    pub fn work(&mut self, until_ns: u64, site: Site, ideals: &Ideals) {
        while let Some(segment) = self.cutter.cut(until_ns, site) {
            let saved = self.effects.saved.get(&segment.class);
            let is_ideal = segment
                .call
                .map_or(&[false; LANES], |kind| &ideals[usize::from(kind == Kind::Overhead)]);
            if saved.is_none() && *is_ideal == [false; LANES] {
                self.history.hold(self.cutter.reached_ns, self.shifts_ns);
                continue;
            }
            let (length_ns, saved) =
                (self.selected_ns(segment.span_ns), saved.unwrap_or(&[0.0; LANES]));
            (0..LANES).for_each(|lane| {
                self.shifts_ns[lane] -= length_ns * if is_ideal[lane] { 1.0 } else { saved[lane] }
            });
            self.history.push(self.cutter.reached_ns, self.shifts_ns);
        }
    }

    /// `cause_ns` has the shifts of the step's cause. A wait without one lasts as long as it did.
    #[inline]
    pub fn take(&mut self, step: &Step, cause_ns: Option<Lanes>) {
        let (wait_ns, before_ns) = (self.cutter.take(step), self.shifts_ns);
        if let Some(cause_ns) = cause_ns {
            let (length_ns, early_ns) = (
                (wait_ns.end - wait_ns.start) as i64 as f64,
                (wait_ns.end - step.end_ns) as i64 as f64,
            );
            let room_ns =
                if has_room(self.location, step.kind) { self.selected_ns(wait_ns) } else { 0.0 };
            for (lane, shift_ns) in self.shifts_ns.iter_mut().enumerate() {
                let (own_ns, needed_ns) = (
                    *shift_ns - length_ns + room_ns * self.effects.added[lane],
                    cause_ns[lane] - early_ns,
                );
                *shift_ns = if own_ns > needed_ns { own_ns } else { needed_ns };
            }
        }
        match step.is_call() {
            true => {}
            false if self.shifts_ns == before_ns => {
                self.history.hold(self.cutter.reached_ns, before_ns)
            }
            false => self.history.push(self.cutter.reached_ns, self.shifts_ns),
        }
    }
}
