//! How much later than in the run a location has reached each point so far.

use super::scenario::{LANES, Lanes};

/// The recent past is exact. Ever fewer points are kept of the older, which few depend on.
pub(super) struct History {
    points: Vec<(u64, Lanes)>,
    most: usize,
    /// The last two points have the same shifts.
    is_flat: bool,
}

impl History {
    pub fn new(most: usize) -> History {
        History { points: vec![(0, [0.0; LANES])], most, is_flat: false }
    }

    #[inline]
    pub fn push(&mut self, time_ns: u64, shifts_ns: Lanes) {
        if self.points.len() == self.most {
            let mut indices = 0..;
            self.points.retain(|_| {
                indices.next().is_some_and(|index| index % 2 == 0 || index >= self.most / 4 * 3)
            });
        }
        self.points.push((time_ns, shifts_ns));
        self.is_flat = false;
    }

    /// The same where the shifts are as they were.
    #[inline]
    pub fn hold(&mut self, time_ns: u64, shifts_ns: Lanes) {
        match self.points.last_mut().filter(|_| self.is_flat) {
            Some(last) => last.0 = time_ns,
            None => self.push(time_ns, shifts_ns),
        }
        self.is_flat = true;
    }

    /// Before the location's own dependencies at that very time, or else after them.
    #[inline]
    pub fn at(&self, time_ns: u64, is_after: bool) -> Lanes {
        let is_earlier = |it: &(u64, Lanes)| it.0 < time_ns || is_after && it.0 == time_ns;
        let recent = self.points.len().saturating_sub(16);
        let from = if is_earlier(&self.points[recent]) { recent } else { 0 };
        let next = from + self.points[from..].partition_point(is_earlier);
        let (before, after) =
            (&self.points[next.saturating_sub(1)], &self.points[next.min(self.points.len() - 1)]);
        if after.0 == time_ns || after.0 == before.0 {
            return after.1;
        }
        let part = (time_ns - before.0) as f64 / (after.0 - before.0) as f64;
        std::array::from_fn(|lane| before.1[lane] + part * (after.1[lane] - before.1[lane]))
    }
}
