//! A thread's calls within a window of time, for those that write them out.

use std::ops::Range;

use skewline_format::record::{Record, RecordKind};
use skewline_store::Gaps;

use crate::cursor::{Cursor, Step};
use crate::location::Location;

/// Folded calls that found nothing to do. Later steps may lie within their span.
#[derive(Clone, Copy)]
pub struct Polls {
    pub region: u32,
    pub count: u64,
    pub inside_ns: u64,
    pub spin_ns: u64,
    pub span_ns: u64,
}

impl Polls {
    pub fn of(location: Location, record: Record) -> Option<Polls> {
        let Record::Polls { region, count, inside_ticks, spin_ticks, span_ticks } = record else {
            return None;
        };
        let [inside_ns, spin_ns, span_ns] =
            [inside_ticks.0.min(span_ticks.0), spin_ticks.0, span_ticks.0]
                .map(|ticks| location.process.clock.duration_ns(ticks));
        Some(Polls { region, count: count.0, inside_ns, spin_ns, span_ns })
    }
}

/// Hands each step to `each` with its time. Enters and exits balance: open calls are resumed at
/// the window's start, and left at its end or the thread's.
pub fn calls(
    location: Location,
    (window_ns, has_tail): (&Range<u64>, bool),
    wanted: impl Fn(RecordKind) -> bool + Copy,
    gaps: &mut Gaps,
    mut each: impl FnMut(u64, Step),
) {
    let window = location.process.clock.window(window_ns);
    let cursor = Cursor::near(location, Vec::new(), window.start);
    let mut cursor = if has_tail { cursor.with_tail() } else { cursor };
    cursor.until = window.start;
    while cursor.next_but_calls(|_| false).is_some() {}
    if !cursor.has_ended() && !window.is_empty() {
        cursor.stack.iter().for_each(|&region| each(window_ns.start, Step::Resume(region)));
        cursor.until = window.end;
        while let Some(step) = cursor.next(wanted) {
            each(cursor.time_ns().max(window_ns.start), step);
        }
        let end_ns = if cursor.has_ended() { cursor.time_ns() } else { window_ns.end };
        cursor.stack.iter().rev().for_each(|&region| each(end_ns, Step::Exit(region)));
    }
    gaps.merge(&cursor.gaps);
}
