//! Gathering a process's values from all of its lanes.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_format::record::Record;
use skewline_store::{Process, Thread};

use super::Number;
use super::track::{Axis, Track};
use crate::Selection;
use crate::trace::records;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Id {
    /// By its index among the run's.
    Counter(usize),
    /// By the process's id for it.
    Series(u32),
}

/// One thread's.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tracks(pub FxHashMap<Id, Track>);

/// The selected threads.
pub(super) fn read_process<'a>(
    process: &'a Process,
    selection: &Selection,
    axis: &Axis,
) -> Vec<(&'a Thread, Tracks)> {
    let selected = process.threads.iter().filter(|thread| selection.admits(process, thread));
    let mut threads: Vec<_> = selected.map(|thread| (thread, Tracks::default())).collect();
    records(process, &process.annotations.chunks, |ticks, record| {
        if let Record::StampedValue { thread: id, .. } = record
            && let Ok(index) =
                threads.binary_search_by_key(&id.wrapping_sub(1), |(thread, _)| thread.number)
        {
            threads[index].1.add(process, axis, ticks, record);
        }
    });
    threads.par_iter_mut().for_each(|(thread, tracks)| {
        for lane in [&thread.events, &thread.samples] {
            records(process, lane, |ticks, record| tracks.add(process, axis, ticks, record));
        }
        tracks.add_totals(process, thread, axis);
    });
    threads
}

impl Tracks {
    fn add(&mut self, process: &Process, axis: &Axis, now: u64, record: Record) {
        let counted = |counter: u32, change| {
            Some((Id::Counter((counter as usize).checked_sub(1)?), Number::Whole(change)))
        };
        let given = |id, bits| {
            Some((Id::Series(id), Number::of(process.annotations.series.get(&id)?, bits)))
        };
        let (ticks, found) = match record {
            Record::Count { counter, change } => (now, counted(counter, change.into())),
            Record::CounterSample { counter, change, .. } => (now, counted(counter, change.into())),
            Record::Value { series, bits } => (now, given(series, bits)),
            Record::StampedValue { series, ticks, bits, .. } => (ticks, given(series, bits)),
            _ => return,
        };
        if let Some((id, value)) = found {
            self.0.entry(id).or_default().add(axis, process.clock.time_ns(ticks), value);
        }
    }

    /// A total counts from the thread's start, so it says nothing about a later window.
    fn add_totals(&mut self, process: &Process, thread: &Thread, axis: &Axis) {
        if axis.window_ns.start > process.clock.time_ns(thread.start_ticks) {
            return;
        }
        for (&counter, &(ticks, total)) in &thread.counter_totals {
            let track = self.0.entry(Id::Counter(counter)).or_default();
            let rest = Number::Whole(total.into()).minus(track.sum.unwrap_or(Number::Whole(0)));
            track.add(axis, process.clock.time_ns(ticks), rest);
        }
    }
}
