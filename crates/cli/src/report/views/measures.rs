//! The columns that `flat` and `tree` share.

use serde_json::{Value, json};
use skewline_analysis::units::{count, duration, percent};
use skewline_analysis::{Measures, Profile};
use skewline_store::Function;

pub(super) const COLUMNS: [&str; 12] = [
    "name",
    "module",
    "calls",
    "self_ns",
    "total_ns",
    "self_samples",
    "total_samples",
    "self_cpu_ns",
    "total_cpu_ns",
    "metrics",
    "file",
    "line",
];

pub(super) const HEADINGS: [&str; 7] =
    [">CPU self", ">%", ">CPU total", ">%", ">calls", ">timed self", ">timed total"];

#[derive(Clone, Copy)]
pub(super) struct Cells {
    is_sampled: bool,
    cpu_ns: u64,
}

impl Cells {
    pub(super) fn new(profile: &Profile) -> Cells {
        Cells { is_sampled: profile.is_sampled(), cpu_ns: profile.sum(|totals| totals.cpu_ns) }
    }

    pub(super) fn values(self, function: &Function, own: Measures, total: Measures) -> Vec<Value> {
        let timed = |value: u64| json!(own.is_timed.then_some(value));
        let sampled = |value: u64| json!(self.is_sampled.then_some(value));
        vec![
            json!(function.name),
            json!(function.module),
            timed(own.calls),
            timed(own.timed_ns),
            timed(total.timed_ns),
            sampled(own.samples),
            sampled(total.samples),
            sampled(own.cpu_ns),
            sampled(total.cpu_ns),
            json!({}),
            json!(function.file),
            json!(function.line),
        ]
    }

    pub(super) fn texts(self, own: Measures, total: Measures) -> Vec<String> {
        let mut texts = Vec::new();
        for ns in [own.cpu_ns, total.cpu_ns] {
            texts.extend(if ns > 0 {
                [duration(ns), percent(ns, self.cpu_ns)]
            } else {
                Default::default()
            });
        }
        let timed = || [count(own.calls), duration(own.timed_ns), duration(total.timed_ns)];
        texts.extend(own.is_timed.then(timed).unwrap_or_default());
        texts
    }
}
