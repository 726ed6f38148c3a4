//! What each counter has counted in the selected time.

use skewline_model::{Selection, ThreadTotals};
use skewline_store::{Counter, Process, Run, Thread};

pub struct CounterTotal<'a> {
    pub counter: &'a Counter,
    pub readings: u64,
    /// The least, the most and the last, each summed over threads. `None` without any reading.
    pub values: Option<[i64; 3]>,
}

pub fn counter_totals<'a>(
    run: &'a Run,
    selection: &Selection,
    threads: &[(&Process, &Thread, ThreadTotals)],
) -> Vec<CounterTotal<'a>> {
    let row = |(index, counter)| {
        let (mut readings, mut sums) = (0, [0i64; 3]);
        for (process, thread, totals) in threads {
            let (mut track, window) = (
                totals.readings.0.get(&index).copied().unwrap_or_default(),
                selection.ticks(process),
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
        CounterTotal { counter, readings, values: (readings > 0).then_some(sums) }
    };
    run.counters.iter().enumerate().map(row).collect()
}
