//! Reading the values of all counters, and merging those of the threads.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use skewline_format::annotation::scope;
use skewline_format::annotation::series_flags::{
    ACCUMULATED, FROM_START, SIGNED, SINCE_LAST, UNTIL_NEXT,
};
use skewline_model::values::{self, Quantity, Value};
use skewline_model::{Location, Number, Selection, ThreadTotals};
use skewline_store::{Process, Run, Series, Thread};

use super::track::{Axis, Course, Courses, Totals, Track};
use crate::aggregates::Heap;
use crate::counters::{CounterTotal, counter_totals};

pub struct SeriesRow {
    pub series: Series,
    pub samples: u64,
    pub min: Option<Number>,
    pub max: Option<Number>,
    pub last: Option<Number>,
    /// Only for a counter that is accumulated.
    pub total: Option<Number>,
    pub course: Course,
}

/// How the changes of a `-e counter` are to be read.
const CHANGES: u32 = ACCUMULATED | SINCE_LAST;

#[derive(Default)]
struct Merged {
    totals: Totals,
    total: Option<Number>,
    courses: Courses,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Id {
    /// By its index among the run's.
    Counter(usize),
    /// By the process's id for it.
    Series(u32),
}

/// By selected thread.
fn read(
    run: &Run,
    process: &Process,
    selection: &Selection,
    axis: &Axis,
) -> BTreeMap<u32, BTreeMap<Id, Track>> {
    let add = |tracks: &mut BTreeMap<Id, Track>, value: Value| {
        let id = match value.quantity {
            Quantity::Counter(index) => Id::Counter(index),
            Quantity::Series(_, id) => Id::Series(id),
        };
        tracks.entry(id).or_default().add(axis, value.time_ns, value.number)
    };
    let mut all = BTreeMap::from_iter(
        selection.threads_of(process).map(|it| (it.thread.number, BTreeMap::new())),
    );
    values::of_process(run, process, |value, thread| {
        _ = all.get_mut(&thread).map(|tracks| add(tracks, value))
    });
    all.par_iter_mut().for_each(|(&number, tracks)| {
        let location = Location { process, thread: process.thread_numbered(number) };
        values::of_thread(run, location, |value| add(tracks, value));
        // A total counts from the thread's start, so it says nothing about a later window.
        let totals = location
            .thread
            .counter_totals
            .iter()
            .filter(|_| axis.window_ns.start <= location.life_ns().start);
        for (&counter, &(ticks, total)) in totals {
            let track = tracks.entry(Id::Counter(counter)).or_default();
            let rest = Number::Whole(total.into()).minus(track.sum.unwrap_or(Number::Whole(0)));
            track.add(axis, process.clock.time_ns(ticks), rest);
        }
    });
    all
}

/// Collective. The run's counters in their order, the heap, then all others by group and name.
pub fn rows(
    run: &Run,
    selection: &Selection,
    threads: &[(&Process, &Thread, ThreadTotals)],
    heap: Option<&Heap>,
) -> Vec<SeriesRow> {
    let axis = Axis::new(run, selection);
    let processes: Vec<_> = run
        .processes
        .iter()
        .filter(|process| !process.annotations.series.is_empty() || !run.counters.is_empty())
        .collect();
    let mut counters: Vec<Courses> = run.counters.iter().map(|_| Courses::default()).collect();
    let mut all = BTreeMap::<&Series, Merged>::new();
    let part = |process| read(run, process, selection, &axis);
    let worker_of = |process: &Process| process.worker;
    run.workers.merge_in_order(&processes, worker_of, part, |process, threads| {
        for (number, tracks) in threads {
            let thread = process.thread_numbered(number);
            let end_ticks = thread.end_ticks.unwrap_or(process.end_ticks);
            let life = axis.steps(process, thread.start_ticks..end_ticks);
            for (index, courses) in counters.iter_mut().enumerate() {
                if let Some(track) = tracks.get(&Id::Counter(index)) {
                    courses.add(track.course(CHANGES, life.clone()));
                }
            }
            for (&id, series) in &process.annotations.series {
                let merged = all.entry(series).or_default();
                let Some(track) = tracks.get(&Id::Series(id)) else { continue };
                let totals = [merged.total, track.total(series.flags)];
                merged.total = totals.into_iter().flatten().reduce(Number::plus);
                merged.totals.merge(track.totals);
                merged.courses.add(track.course(series.flags, life.clone()));
            }
        }
    });
    let row = |(series, Merged { totals, total, courses }): (&Series, _)| SeriesRow {
        series: series.clone(),
        samples: totals.count,
        min: totals.bounds.map(|[min, _]| min),
        max: totals.bounds.map(|[_, max]| max),
        last: totals.last.map(|(_, last)| last),
        total,
        course: courses.merged(series.flags),
    };
    let counters =
        counter_totals(run, selection, threads).into_iter().zip(counters).map(counter_row);
    counters.chain(heap.map(heap_row)).chain(all.into_iter().map(row)).collect()
}

fn heap_row(heap: &Heap) -> SeriesRow {
    let [min, max, last] = heap.bytes.map(|bytes| Some(Number::Whole(bytes.into())));
    let series = Series {
        group: String::new(),
        name: "memory.heap".to_owned(),
        unit: "bytes".to_owned(),
        scope: scope::PROCESS,
        flags: SIGNED | UNTIL_NEXT,
        exponent: 0,
    };
    let course = heap.levels.summed();
    SeriesRow { series, samples: heap.readings, min, max, last, total: None, course }
}

fn counter_row(
    (CounterTotal { counter, readings, values }, courses): (CounterTotal, Courses),
) -> SeriesRow {
    let [min, max, last] = [0, 1, 2].map(|place| Some(Number::Whole(values?[place].into())));
    let series = Series {
        group: String::new(),
        name: counter.name.clone(),
        unit: counter.unit.clone().unwrap_or_default(),
        scope: scope::THREAD,
        flags: SIGNED | ACCUMULATED | FROM_START,
        exponent: 0,
    };
    let course = courses.summed();
    SeriesRow { series, samples: readings, min, max, last, total: last, course }
}
