//! Each counter's readings, summed over threads.

use std::io;

use serde_json::json;
use skewline_analysis::units::{amount, count};
use skewline_analysis::{CounterRow, Heap, Profile, counter_rows};

use crate::report::table::Table;
use crate::report::text::Page;

const SCOPE: &str = "thread";
/// The name, unit and scope of the row that the `memory` source adds.
const HEAP: [&str; 3] = ["memory.heap", "bytes", "process"];

pub(super) fn table<'a>(profile: &'a Profile) -> Table<'a> {
    let row = |CounterRow { counter, readings, values }| {
        let [min, max, last] = [0, 1, 2].map(|place| values.map(|values| values[place]));
        json!([counter.name, counter.unit, SCOPE, readings, min, max, last])
    };
    let heap =
        profile.tallies.heap.iter().map(|Heap { readings, bytes: [min, max, last], .. }| {
            json!([HEAP[0], HEAP[1], HEAP[2], readings, min, max, last])
        });
    Table::new(
        &["name", "unit", "scope", "samples", "min", "max", "last"],
        counter_rows(profile).into_iter().map(row).chain(heap),
    )
}

pub(super) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    if profile.run.counters.is_empty() && profile.tallies.heap.is_none() {
        return page.line("The run has no counters; add one with `skewline run -e counter:NAME`.");
    }
    let texts = |CounterRow { counter, readings, values }| {
        let value = |place: usize| {
            values.map_or("-".to_owned(), |values| amount(values[place], counter.unit.as_deref()))
        };
        vec![counter.name.clone(), SCOPE.to_owned(), count(readings), value(0), value(1), value(2)]
    };
    let heap = profile.tallies.heap.iter().map(|heap| {
        let values = heap.bytes.map(|bytes| amount(bytes, Some(HEAP[1])));
        [[HEAP[0].to_owned(), HEAP[2].to_owned(), count(heap.readings)], values].concat()
    });
    let rows: Vec<_> = counter_rows(profile).into_iter().map(texts).chain(heap).collect();
    page.grid(&["counter", "scope", ">readings", ">min", ">max", ">last"], &rows)
}
