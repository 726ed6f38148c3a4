//! The columns that `flat` and `tree` share.

use std::io;

use serde_json::{Value, json};
use skewline_analysis::units::{amount, count, duration, percent};
use skewline_analysis::{Measures, Metric, Profile, counter_rows};
use skewline_store::FunctionId;

use crate::report::text::Page;

pub(super) const COLUMNS: [&str; 14] = [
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
    "counted_only",
    "untimed_calls",
];

const HEADINGS: [&str; 7] =
    [">CPU self", ">%", ">CPU total", ">%", ">calls", ">timed self", ">timed total"];

pub(super) struct Cells<'a> {
    profile: &'a Profile<'a>,
    is_sampled: bool,
    cpu_ns: u64,
    /// The counters, and then the metrics of the tallies.
    counters: Vec<Column<'a>>,
    tallied: &'a [Metric],
}

struct Column<'a> {
    name: &'a str,
    unit: Option<&'a str>,
    is_known: bool,
    /// If not, it is read at calls.
    has_stacks: bool,
    /// Most rows have none of such a metric, so text leaves its zeros out.
    is_tallied: bool,
    has_regions: bool,
}

impl<'a> Cells<'a> {
    pub(super) fn new(profile: &'a Profile) -> Cells<'a> {
        let tallied = &profile.tallies.metrics;
        let counters = counter_rows(profile).into_iter().map(|row| Column {
            name: &row.counter.name,
            unit: row.counter.unit.as_deref(),
            is_known: row.readings > 0,
            has_stacks: row.counter.is_sampled,
            is_tallied: false,
            has_regions: true,
        });
        let metrics = tallied.iter().map(|&Metric { name, unit, total, has_regions, .. }| Column {
            name,
            unit,
            is_known: total.is_some(),
            has_stacks: true,
            is_tallied: true,
            has_regions,
        });
        Cells {
            profile,
            is_sampled: profile.is_sampled(),
            cpu_ns: profile.sum(|totals| totals.cpu_ns),
            counters: counters.chain(metrics).collect(),
            tallied,
        }
    }

    /// Whether some of the function's calls, on any path, have no events.
    pub(super) fn is_counted_only(&self, function: FunctionId) -> bool {
        self.profile.counted.calls.contains_key(&function)
    }

    /// What follows a function's name.
    pub(super) fn mark(&self, function: FunctionId) -> &'static str {
        if self.is_counted_only(function) { " †" } else { "" }
    }

    pub(super) fn explain_mark(&self, page: &mut Page) -> io::Result<()> {
        if self.profile.counted.calls.is_empty() {
            return Ok(());
        }
        page.paragraph(
            "† ",
            "Counted only, from some call on: the times cover the calls before that, and only those \
             have their paths. A function's total of calls is exact.",
        )
    }

    /// Whether a row has enough of some metric to be printed, however little time it takes.
    pub(super) fn is_notable(&self, count_in: impl Fn(usize) -> i64) -> bool {
        let is_much = |metric: &Metric| {
            metric.total.is_some_and(|total| count_in(metric.column) > total / 20)
        };
        self.tallied.iter().any(is_much)
    }

    /// A counter that is read at calls says nothing about a function that was only sampled.
    fn metrics(
        &self,
        own: Measures,
        counts: impl Iterator<Item = i64>,
    ) -> impl Iterator<Item = (&Column<'a>, Option<i64>)> {
        self.counters.iter().zip(counts).map(move |(column, count)| {
            (column, (column.is_known && (column.has_stacks || own.has_times())).then_some(count))
        })
    }

    /// Those of [`Cells::texts`], then `more`.
    pub(super) fn grid(
        &self,
        more: &[&str],
        rows: &[Vec<String>],
        page: &mut Page,
    ) -> io::Result<()> {
        let counters: Vec<String> =
            self.counters.iter().map(|counter| format!(">{}", counter.name)).collect();
        let headings = HEADINGS
            .into_iter()
            .chain(counters.iter().map(String::as_str))
            .chain(more.iter().copied());
        page.grid(&headings.collect::<Vec<_>>(), rows)
    }

    /// `counts` are by counter, with callees. The flag says that a region is among the callers.
    pub(super) fn values(
        &self,
        (function, is_in_region): (FunctionId, bool),
        own: Measures,
        total: Measures,
        counts: impl Iterator<Item = i64>,
    ) -> Vec<Value> {
        let (is_counted_only, function) =
            (self.is_counted_only(function), &self.profile.run.functions[function]);
        let counted = |value: u64| json!(own.is_timed.then_some(value));
        let timed = |value: u64| json!(own.has_times().then_some(value));
        let sampled = |value: u64| json!(self.is_sampled.then_some(value));
        // The paths of tallies have no regions in them.
        let is_measured =
            |column: &Column| column.has_regions || !(is_in_region || function.is_annotation());
        vec![
            json!(function.name),
            json!(function.module),
            counted(own.calls),
            timed(own.timed_ns),
            timed(total.timed_ns),
            sampled(own.samples),
            sampled(total.samples),
            sampled(own.cpu_ns),
            sampled(total.cpu_ns),
            self.metrics(own, counts)
                .map(|(counter, count)| (counter.name, count.filter(|_| is_measured(counter))))
                .collect(),
            json!(function.file),
            json!(function.line),
            json!(is_counted_only),
            counted(own.untimed_calls),
        ]
    }

    pub(super) fn texts(
        &self,
        own: Measures,
        total: Measures,
        counts: impl Iterator<Item = i64>,
    ) -> Vec<String> {
        let mut texts = Vec::new();
        for ns in [own.cpu_ns, total.cpu_ns] {
            texts.extend(if ns > 0 {
                [duration(ns), percent(ns, self.cpu_ns)]
            } else {
                Default::default()
            });
        }
        texts.push(if own.is_timed { count(own.calls) } else { String::new() });
        let timed = || [duration(own.timed_ns), duration(total.timed_ns)];
        texts.extend(own.has_times().then(timed).unwrap_or_default());
        let text = |(counter, count): (&Column, Option<i64>)| {
            count
                .filter(|&count| count != 0 || !counter.is_tallied)
                .map(|count| amount(count, counter.unit))
        };
        texts.extend(self.metrics(own, counts).map(|metric| text(metric).unwrap_or_default()));
        texts
    }
}
