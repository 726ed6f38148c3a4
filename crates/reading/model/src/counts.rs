//! Reading the counts streams, which have the totals of what has no events.

use skewline_format::Wide;
use skewline_format::record::Record;
use skewline_store::{Gaps, Process};

use crate::cursor::{Cursor, Step};
use crate::location::Location;
use crate::records::Records;
use crate::selection::{Selection, overlap, prorated};

/// Hands `each` the counts of the selected threads, with the thread's number and their first ticks.
/// They are cut to the selected time in proportion; returns whether any was.
pub fn each(
    process: &Process,
    selection: &Selection,
    gaps: &mut Gaps,
    mut each: impl FnMut(u32, u64, Record),
) -> bool {
    let (mut records, window, mut is_estimate) =
        (Records::new(process), selection.ticks(process), false);
    let mut take = |number: u32, now: u64, mut record: Record| {
        let place = process.threads.binary_search_by_key(&number, |thread| thread.number);
        let end_ticks = place.ok().and_then(|place| process.threads[place].end_ticks);
        let now = now.min(u64::MAX - 1);
        let span = now..end_ticks.unwrap_or(process.end_ticks).max(now + 1);
        let (part, whole) = (overlap(&window, span.clone()), span.end - span.start);
        if let Record::Counted { calls: count, ticks: amount, .. }
        | Record::CountedTransfers { count, bytes: amount, .. } = &mut record
            && part > 0
            && selection.admits_thread(Some(number))
        {
            // No real count comes near the limit, below which the sums of a damaged file are safe.
            [count, amount]
                .into_iter()
                .for_each(|it| it.0 = prorated(it.0.min(1 << 56), &span, &window));
            is_estimate |= part < whole;
            each(number, now, record);
        }
    };
    for chunk in process.unbundled(&process.bounds.counts) {
        records.read(&chunk, gaps, |now, record| {
            take(chunk.header.thread.saturating_sub(1), now, record)
        });
    }
    for location in Location::all_in(process).filter(|it| it.thread.end_ticks.is_none()) {
        if let Some((region, since_ticks)) = last_call(location) {
            let ticks = Wide(process.end_ticks.saturating_sub(since_ticks));
            take(
                location.thread.number,
                since_ticks,
                Record::Counted { region, is_hot: 0, padding: &[], calls: Wide(0), ticks },
            );
        }
    }
    is_estimate
}

/// The wrapped call that a thread was left in after the timeline, and since when it has not been timed.
fn last_call(location: Location) -> Option<(u32, u64)> {
    let mut since_ticks = location.process.bounds.tail_ticks()?;
    let last = location.thread.tail.first().or(location.thread.events.last())?;
    let mut cursor = Cursor::near(location, Vec::new(), last.header.last_ticks).with_tail();
    while let Some(step) = cursor.next(|_| false).filter(|step| *step != Step::End) {
        since_ticks = if matches!(step, Step::Enter(_) | Step::Exit(_)) {
            cursor.ticks.max(since_ticks)
        } else {
            since_ticks
        };
    }
    cursor
        .stack
        .last()
        .filter(|&&region| location.process.is_call(region))
        .map(|&region| (region, since_ticks))
}
