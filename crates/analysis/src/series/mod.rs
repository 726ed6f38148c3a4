//! Every counter over time: those of `-e counter`, of the program, and of plugins. This is a pass of
//! its own, since a value may be written long after the time that it belongs to.

mod number;
mod track;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use skewline_format::annotation::scope;
use skewline_format::annotation::series_flags::{ACCUMULATED, FROM_START, SIGNED, SINCE_LAST};
use skewline_format::record::Record;
use skewline_format::stream::{Decoder, Event};
use skewline_store::disk::Chunk;
use skewline_store::{Process, Series, Thread};

use crate::{CounterRow, Profile, counter_rows};
pub use number::Number;
pub use track::Course;
use track::{Axis, Courses, Totals, Track};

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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Id {
    /// By its index among the run's.
    Counter(usize),
    /// By the process's id for it.
    Series(u32),
}

/// How the changes of a `-e counter` are to be read.
const CHANGES: u32 = ACCUMULATED | SINCE_LAST;

#[derive(Default)]
struct Merged {
    totals: Totals,
    total: Option<Number>,
    courses: Courses,
}

/// The run's counters in their order, then all others by group and name.
pub fn series_rows(profile: &Profile) -> Vec<SeriesRow> {
    let (run, window_ns) = (profile.run, profile.selection.window_ns());
    let axis = Axis { end_ns: window_ns.end.min(run.duration_ns), window_ns };
    let threads: Vec<_> = profile
        .threads
        .iter()
        .map(|&(process, thread, _)| (process, thread))
        .filter(|(process, _)| !process.annotations.series.is_empty() || !run.counters.is_empty())
        .collect();
    let mut counters: Vec<Courses> = run.counters.iter().map(|_| Courses::default()).collect();
    let mut all = BTreeMap::<&Series, Merged>::new();
    for batch in threads.chunks(8 * rayon::current_num_threads()) {
        let read = |&(process, thread): &(&Process, &Thread)| tracks(process, thread, &axis);
        let tracks: Vec<_> = batch.par_iter().map(read).collect();
        for (&(process, thread), tracks) in batch.iter().zip(tracks) {
            let defined = &process.annotations.series;
            let step = |ticks| axis.step(process.clock.time_ns(ticks));
            let life =
                step(thread.start_ticks)..step(thread.end_ticks.unwrap_or(process.end_ticks)) + 1;
            for (index, courses) in counters.iter_mut().enumerate() {
                if let Some(track) = tracks.get(&Id::Counter(index)) {
                    courses.add(track.course(CHANGES, life.clone()));
                }
            }
            for (&id, series) in defined {
                let merged = all.entry(series).or_default();
                let Some(track) = tracks.get(&Id::Series(id)) else { continue };
                let totals = [merged.total, track.total(series.flags)];
                merged.total = totals.into_iter().flatten().reduce(Number::plus);
                merged.totals.merge(track.totals);
                merged.courses.add(track.course(series.flags, life.clone()));
            }
        }
    }
    let row = |(series, Merged { totals, total, courses }): (&Series, _)| SeriesRow {
        series: series.clone(),
        samples: totals.count,
        min: totals.bounds.map(|[min, _]| min),
        max: totals.bounds.map(|[_, max]| max),
        last: totals.last.map(|(_, last)| last),
        total,
        course: courses.merged(series.flags),
    };
    let counters = counter_rows(profile).into_iter().zip(counters).map(counter_row);
    counters.chain(all.into_iter().map(row)).collect()
}

fn counter_row(
    (CounterRow { counter, readings, values }, courses): (CounterRow, Courses),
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
    let course = courses.merged(CHANGES);
    SeriesRow { series, samples: readings, min, max, last, total: last, course }
}

/// Hands each record to `each` with its ticks. The profile's own pass reports any damage.
fn records(process: &Process, chunks: &[Chunk], mut each: impl FnMut(u64, Record)) {
    let mut reader = process.reader();
    for chunk in process.unbundled(chunks) {
        let Ok(payload) = reader.read(&chunk) else { continue };
        let (mut decoder, mut now) = (Decoder::new(payload), chunk.header.first_ticks);
        loop {
            decoder.words(|_, ticks| now = now.wrapping_add(ticks));
            let Some((ticks, event)) = decoder.next() else { break };
            now = now.wrapping_add(ticks);
            if let Event::Record(record) = event {
                each(now, record);
            }
        }
    }
}

fn tracks(process: &Process, thread: &Thread, axis: &Axis) -> FxHashMap<Id, Track> {
    let mut tracks = FxHashMap::<Id, Track>::default();
    let mut add = |ticks, record: Record| {
        let (id, value) = match record {
            Record::Count { counter: counter @ 1.., change } => {
                (Id::Counter(counter as usize - 1), Number::Whole(change.into()))
            }
            Record::CounterSample { counter: counter @ 1.., change, .. } => {
                (Id::Counter(counter as usize - 1), Number::Whole(change.into()))
            }
            Record::Value { series: id, bits } => match process.annotations.series.get(&id) {
                Some(series) => (Id::Series(id), Number::of(series, bits)),
                None => return,
            },
            _ => return,
        };
        tracks.entry(id).or_default().add(axis, process.clock.time_ns(ticks), value);
    };
    records(process, &thread.events, &mut add);
    records(process, &thread.samples, &mut add);
    // A total counts from the thread's start, so it says nothing about a later window.
    if axis.window_ns.start <= process.clock.time_ns(thread.start_ticks) {
        for (&counter, &(ticks, total)) in &thread.counter_totals {
            let track = tracks.entry(Id::Counter(counter)).or_default();
            let rest = Number::Whole(total.into()).minus(track.sum.unwrap_or(Number::Whole(0)));
            track.add(axis, process.clock.time_ns(ticks), rest);
        }
    }
    tracks
}
