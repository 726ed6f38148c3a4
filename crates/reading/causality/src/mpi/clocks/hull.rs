//! The quickest messages between two hosts. Only those on the lower convex hull of all pairs of
//! departure and arrival can bound a straight line, and they are few.

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Hull {
    points: Vec<(u64, u64)>,
    /// The length after the last reduction.
    reduced: usize,
}

impl Hull {
    pub fn add(&mut self, departure_ns: u64, arrival_ns: u64) {
        self.points.push((departure_ns, arrival_ns));
        if self.points.len() > 2 * self.reduced + 64 {
            self.reduce();
        }
    }

    pub fn merge(&mut self, other: Hull) {
        self.points.extend(other.points);
        self.reduce();
    }

    fn reduce(&mut self) {
        let mut points = std::mem::take(&mut self.points);
        points.sort_unstable();
        points.dedup_by_key(|point| point.0);
        for point in points {
            while let [.., before, middle] = self.points[..] {
                let step = |to: (u64, u64)| {
                    (
                        i128::from(to.0) - i128::from(before.0),
                        i128::from(to.1) - i128::from(before.1),
                    )
                };
                if step(middle).1 * step(point).0 < step(point).1 * step(middle).0 {
                    break;
                }
                self.points.pop();
            }
            self.points.push(point);
        }
        self.reduced = self.points.len();
    }

    pub fn into_points(mut self) -> Vec<(f64, f64)> {
        self.reduce();
        self.points
            .into_iter()
            .map(|(departure, arrival)| (departure as f64, arrival as f64))
            .collect()
    }
}
