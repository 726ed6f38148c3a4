//! The GPU's counters over all launches of a kernel.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Values {
    launches: u64,
    sum: f64,
    least: f64,
    most: f64,
}

/// By the counter's name.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Counts(BTreeMap<String, Values>);

impl Counts {
    /// A ratio of nothing to nothing is no number, and no value.
    pub(super) fn add(&mut self, counter: &str, value: f64) {
        if value.is_finite() {
            self.join(counter, Values { launches: 1, sum: value, least: value, most: value });
        }
    }

    pub(super) fn merge(&mut self, other: &Counts) {
        other.0.iter().for_each(|(counter, &values)| self.join(counter, values));
    }

    fn join(&mut self, counter: &str, more: Values) {
        let Some(values) = self.0.get_mut(counter) else {
            self.0.insert(counter.to_owned(), more);
            return;
        };
        values.launches += more.launches;
        values.sum += more.sum;
        (values.least, values.most) = (values.least.min(more.least), values.most.max(more.most));
    }

    /// How many were counted.
    pub fn launches(&self) -> u64 {
        self.0.values().map(|values| values.launches).max().unwrap_or(0)
    }

    /// The name's last suffix says how launches combine. Rates and ratios are averaged.
    pub fn value(&self, counter: &str) -> Option<f64> {
        let values = self.0.get(counter)?;
        Some(match counter.rsplit('.').next() {
            Some("sum") => values.sum,
            Some("min") => values.least,
            Some("max") => values.most,
            _ => values.sum / values.launches as f64,
        })
    }
}
