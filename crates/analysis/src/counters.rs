//! The course of each counter over the selected time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skewline_store::Counter;

use crate::Profile;

/// Readings, as counts since the start of the selected time.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Track {
    readings: u64,
    min: i64,
    max: i64,
    last: i64,
}

impl Track {
    fn append(&mut self, later: Track) {
        let after = |value: i64| self.last.saturating_add(value);
        *self = Track {
            readings: self.readings + later.readings,
            min: self.min.min(after(later.min)),
            max: self.max.max(after(later.max)),
            last: after(later.last),
        };
    }

    fn add(&mut self, change: i64) {
        self.append(Track { readings: 1, min: change, max: change, last: change });
    }
}

/// One thread's, by counter.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tracks(BTreeMap<usize, Track>);

impl Tracks {
    pub(crate) fn add(&mut self, counter: usize, change: i64) {
        self.0.entry(counter).or_default().add(change);
    }

    pub(crate) fn append(&mut self, later: &Tracks) {
        later
            .0
            .iter()
            .for_each(|(&counter, &track)| self.0.entry(counter).or_default().append(track));
    }
}

pub struct CounterRow<'a> {
    pub counter: &'a Counter,
    pub readings: u64,
    /// The least, the most and the last, each summed over threads. `None` without any reading.
    pub values: Option<[i64; 3]>,
}

pub fn counter_rows<'a>(profile: &Profile<'a>) -> Vec<CounterRow<'a>> {
    let row = |(index, counter)| {
        let (mut readings, mut sums) = (0, [0i64; 3]);
        for (process, thread, totals) in &profile.threads {
            let (mut track, window) = (
                totals.tracks.0.get(&index).copied().unwrap_or_default(),
                profile.selection.ticks(process),
            );
            // A total counts from the thread's start, so it says nothing about a later window.
            if let Some(&(ticks, total)) = thread.counter_totals.get(&index)
                && window.start <= thread.start_ticks
                && ticks < window.end
            {
                track.add(total.saturating_sub(track.last));
            }
            readings += track.readings;
            sums = [0, 1, 2]
                .map(|place| sums[place].saturating_add([track.min, track.max, track.last][place]));
        }
        CounterRow { counter, readings, values: (readings > 0).then_some(sums) }
    };
    profile.run.counters.iter().enumerate().map(row).collect()
}
