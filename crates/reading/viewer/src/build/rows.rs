//! The rows that are no threads: the GPUs' streams and the counters.

use std::collections::BTreeMap;

use rayon::prelude::*;
use skewline_format::annotation::series_flags::{
    ACCUMULATED, INTERVAL, MODE, POINT, SINCE_LAST, UNTIL_NEXT,
};
use skewline_model::gpu::{self, Activity, Work};
use skewline_model::values::{Quantity, values};
use skewline_model::{ALL_TIME, Location, LocationId, Selection, Stream};
use skewline_store::Process;

use crate::index::{Collector, Item, Row, RowKind};
use crate::view::{View, label};

/// A counter that is read at every event is thinned out to this many values for all threads.
const MOST_VALUES: u64 = 1 << 23;

/// With the locations of the first ones, which are the streams.
pub fn collect(view: &View) -> (Vec<Row>, Vec<LocationId>) {
    let run = view.run;
    let mut values: Vec<Row> =
        view.threads.par_iter().flat_map_iter(|&location| counters(view, location)).collect();
    values.par_extend(run.processes.par_iter().filter_map(|process| heap(view, process)));
    values.sort_by(|first, second| first.group.cmp(&second.group));
    let (mut rows, ids): (Vec<Row>, _) =
        run.processes.par_iter().flat_map_iter(|process| streams(view, process)).collect();
    rows.append(&mut values);
    (rows, ids)
}

fn streams(view: &View, process: &Process) -> Vec<(Row, LocationId)> {
    let (run, store) = (view.run, &view.index.store);
    let mut all = BTreeMap::<Stream, (Collector, BTreeMap<(&str, bool), u32>)>::new();
    gpu::read(run, process, &Selection::default(), |_, activity| {
        let Activity::Operation(operation) = activity else { return };
        let (collector, keys) = all.entry(operation.stream).or_default();
        let name = match operation.work {
            Work::Kernel(function, _) => (run.functions[function].name.as_str(), false),
            Work::Copy { kind, .. } => (kind, true),
        };
        let next_key = keys.len() as u32;
        let key = *keys.entry(name).or_insert(next_key);
        collector.push(store, Item::over(operation.span_ns, key, 0.0));
    });
    let owner = if run.processes.len() > 1 { process.label() + ", " } else { String::new() };
    let mut rows = Vec::new();
    for (id @ Stream { device, number: stream }, (collector, keys)) in all {
        let mut names = Vec::from_iter(keys);
        names.sort_by_key(|&(_, key)| key);
        let row = Row {
            kind: RowKind::Stream,
            group: "GPU streams".to_owned(),
            label: format!("{owner}GPU {device}, stream {stream}"),
            unit: String::new(),
            names: names
                .into_iter()
                .map(|((name, is_copy), _)| (name.to_owned(), is_copy))
                .collect(),
            layer: collector.finish(store),
        };
        rows.push((row, LocationId::of_stream(process, id)));
    }
    rows
}

fn heap(view: &View, process: &Process) -> Option<Row> {
    let (store, levels) = (&view.index.store, skewline_query::heap_levels(process));
    let ends_ns = levels.iter().skip(1).map(|level| level.0);
    let mut collector = Collector::default();
    for (&(start_ns, bytes), end_ns) in
        levels.iter().zip(ends_ns.chain([process.clock.time_ns(process.end_ticks)]))
    {
        let amount = bytes.max(0) as f64 * end_ns.saturating_sub(start_ns) as f64;
        collector.push(store, Item::over(start_ns..end_ns, 0, amount));
    }
    (!levels.is_empty()).then(|| Row {
        kind: RowKind::Level,
        group: "memory.heap".to_owned(),
        label: process.label(),
        unit: "bytes".to_owned(),
        names: Vec::new(),
        layer: collector.finish(store),
    })
}

/// Turns one thread's values of a counter into amounts over time.
#[derive(Default)]
struct Course {
    collector: Collector,
    last: Option<(u64, f64)>,
    /// What is not yet long enough for an item.
    pending: Option<Item>,
}

impl Course {
    fn add(&mut self, view: &View, (flags, start_ns): (u32, u64), (now_ns, value): (u64, f64)) {
        let before = self.last.replace((now_ns, value));
        let since_ns = before.map_or(start_ns, |before| before.0);
        let earlier = before.map(|before| before.1);
        let length_ns = now_ns.saturating_sub(since_ns) as f64;
        let amount = match (flags & MODE == ACCUMULATED, flags & INTERVAL) {
            (true, SINCE_LAST) => Some(value),
            (true, UNTIL_NEXT) => earlier,
            // A meter's first reading holds all that it counted before the run.
            (true, _) => earlier.map(|earlier| value - earlier),
            (false, POINT | UNTIL_NEXT) => earlier.map(|earlier| earlier * length_ns),
            (false, _) => Some(value * length_ns),
        };
        let Some(amount) = amount else { return };
        let mut item = Item::over(since_ns..now_ns, 0, amount);
        let shortest_ns =
            view.run.duration_ns / (MOST_VALUES / view.threads.len().max(8) as u64).max(1);
        match self.pending.take() {
            Some(pending) if item.length_ns < shortest_ns.max(1) || pending.length_ns == 0 => {
                item = Item::over(pending.start_ns..now_ns, 0, pending.amount + amount)
            }
            Some(pending) => self.collector.push(&view.index.store, pending),
            None => {}
        }
        match item.length_ns < shortest_ns.max(1) {
            true => self.pending = Some(item),
            false => self.collector.push(&view.index.store, item),
        }
    }
}

fn counters(view: &View, location: Location) -> Vec<Row> {
    let (run, life_ns) = (view.run, location.process.life_ns_of(location.thread));
    let flags_of = |quantity: Quantity| match quantity {
        Quantity::Counter(_) => ACCUMULATED | SINCE_LAST,
        Quantity::Series(series, _) => series.flags,
    };
    let mut all = BTreeMap::<Quantity, Course>::new();
    values(run, location, &ALL_TIME, |value| {
        if value.number.real().is_finite() {
            let (course, flags) =
                (all.entry(value.quantity).or_default(), flags_of(value.quantity));
            course.add(view, (flags, life_ns.start), (value.time_ns, value.number.real()));
        }
    });
    let mut rows = Vec::new();
    for (quantity, mut course) in all {
        let flags = flags_of(quantity);
        let is_accumulated = flags & MODE == ACCUMULATED;
        let holds = flags & INTERVAL == UNTIL_NEXT || flags & INTERVAL == POINT && !is_accumulated;
        if let Some((last_ns, value)) = course.last.filter(|_| holds) {
            course.add(view, (flags, life_ns.start), (life_ns.end.max(last_ns), value));
        }
        if let Some(pending) = course.pending {
            course.collector.push(&view.index.store, pending);
        }
        let (name, unit) = quantity.name_and_unit(run);
        let (group, unit) = (name.to_owned(), unit.unwrap_or_default().to_owned());
        let kind = if is_accumulated { RowKind::Rate } else { RowKind::Level };
        let layer = course.collector.finish(&view.index.store);
        rows.push(Row { kind, group, label: label(run, location), unit, names: Vec::new(), layer });
    }
    rows
}
