//! Adding up a thread's calls.

use std::ops::Range;

use rustc_hash::FxHashMap;
use skewline_format::record::{Record, RecordKind};
use skewline_model::{
    Contexts, Cursor, Location, Measures, NodeId, Part, Step, Tree, accumulate, overlap, prorated,
};
use skewline_store::Functions;
use skewline_store::disk::BUNDLE_CHUNKS;

/// Divides a window of ticks into parts of a fixed number of chunks, so that rounding, and with it
/// the result, does not depend on the machine.
pub(crate) fn divide(location: Location, window: &Range<u64>) -> Vec<Range<u64>> {
    let (mut parts, mut count) = (Vec::new(), 0);
    parts.extend(
        location.thread.events.first().or(location.thread.tail.first()).map(|_| window.clone()),
    );
    for chunk in &location.thread.events {
        let cut = chunk.header.first_ticks.saturating_add(1);
        if let Some(last) =
            parts.last_mut().filter(|it| count >= BUNDLE_CHUNKS && it.start < cut && cut < it.end)
        {
            let end = std::mem::replace(&mut last.end, cut);
            parts.push(cut..end);
            count = 0;
        }
        count += if cut < window.start { 0 } else { chunk.count() };
    }
    parts
}

struct Replay<'a> {
    cursor: Cursor<'a, Contexts>,
    window: Range<u64>,
    /// By context and counter.
    counts: FxHashMap<(u32, usize), i64>,
    part: Part,
}

/// What happens in one of the `window`'s parts.
pub(crate) fn add_up(
    location: Location,
    functions: &Functions,
    own: Range<u64>,
    window: Range<u64>,
) -> Part {
    let (is_first, is_last) = (own.start == window.start, own.end == window.end);
    let cursor = Cursor::near(location, Contexts::default(), own.start);
    let mut replay = Replay { cursor, window, counts: FxHashMap::default(), part: Part::default() };
    let earlier_polls = replay.skip_to(own.start);
    earlier_polls
        .into_iter()
        .filter(|_| is_first)
        .for_each(|(context, polls)| replay.take(context, polls));
    // The next part's first chunk may have events of this part's last tick. Its gaps are that part's.
    for until in [own.end - u64::from(!is_last), own.end] {
        replay.part.gaps = replay.cursor.gaps.clone();
        replay.cursor.until = until;
        while let Some(step) = replay.cursor.next_but_calls(is_added_up) {
            if let Step::Record(record) = step {
                replay.take(replay.cursor.stack.current, record);
            }
        }
    }
    let Replay { mut cursor, counts, mut part, .. } = replay;
    let (names, contexts) = ((location.process, functions), &mut cursor.stack);
    while let Some((context, spent)) = contexts.take() {
        // Polls may have taken more from their caller than it has had in this part.
        let timed_ns = location.process.clock.duration_ns((spent.ticks as i64).max(0) as u64);
        if context != 0 && (spent.calls > 0 || spent.ticks > 0) {
            let node = contexts.path(context, (&mut part.tree, u32::MAX), names);
            part.tree.add(
                node,
                Measures { is_timed: true, calls: spent.calls, timed_ns, ..Measures::default() },
            );
            // Its callers were timed too, even if they have no time of their own here.
            let mut outer = contexts.parent(context);
            while let Some(node) =
                contexts.known_path(outer).filter(|&it| outer != 0 && !part.tree[it].own.is_timed)
            {
                part.tree.add(node, Measures { is_timed: true, ..Measures::default() });
                outer = contexts.parent(outer);
            }
        }
    }
    for ((context, counter), count) in counts {
        let node = contexts.path(context, (&mut part.tree, u32::MAX), names);
        part.tree.count(node, counter, count);
    }
    part.totals.events = contexts.events;
    if is_last {
        part.gaps = cursor.gaps.clone();
    }
    if is_last
        && location
            .thread
            .tail
            .last()
            .or(location.thread.events.last())
            .is_some_and(|chunk| chunk.header.first_ticks < own.end)
    {
        if !location.thread.tail.is_empty() {
            cursor = Cursor::last_moments(location, Contexts::default());
        }
        cursor.until = u64::MAX;
        while cursor.next_but_calls(|_| false).is_some() {}
        let mut tree = Tree::default();
        cursor.stack.forget_paths();
        let innermost = cursor.stack.path(cursor.stack.current, (&mut tree, u32::MAX), names);
        part.totals.open_calls = tree.path(innermost);
        let region = cursor.stack.region(cursor.stack.current);
        part.totals.open_line =
            skewline_model::stacks::calling_line(location.process, functions, region);
        let first =
            (innermost != NodeId::ROOT).then(|| Cursor::new(location, Vec::new()).next(|_| false));
        part.totals.starts_inside_calls = matches!(first, Some(Some(Step::Resume(_))));
        part.totals.is_only_in_regions =
            part.totals.open_calls.iter().all(|&it| functions[it].is_region());
    }
    part
}

#[inline(always)]
fn is_added_up(kind: RecordKind) -> bool {
    matches!(kind, RecordKind::Polls | RecordKind::Count | RecordKind::Continued | RecordKind::Span)
}

impl Replay<'_> {
    /// Returns the polls on the way that last beyond `ticks`, with their callers.
    fn skip_to(&mut self, ticks: u64) -> Vec<(u32, Record<'static>)> {
        let (cursor, mut lasting) = (&mut self.cursor, Vec::new());
        cursor.until = ticks;
        while let Some(step) = cursor.next_but_calls(|kind| kind == RecordKind::Polls) {
            if let Step::Record(mut record) = step
                && let Record::Polls { count, inside_ticks, span_ticks, .. } = &mut record
                && let left @ 1.. = cursor.ticks.saturating_add(span_ticks.0).saturating_sub(ticks)
            {
                let span = 0..span_ticks.0;
                [count, inside_ticks, span_ticks]
                    .into_iter()
                    .for_each(|it| it.0 = prorated(it.0, &span, &(0..left)));
                lasting.push((cursor.stack.current, record));
            }
        }
        while cursor.stack.take().is_some() {}
        cursor.stack.events = 0;
        lasting
    }

    fn take(&mut self, context: u32, record: Record) {
        let (now, contexts) = (self.cursor.ticks.max(self.window.start), &mut self.cursor.stack);
        let mut add = |caller, region: u32, calls: u64, ticks| {
            let child = contexts.child(caller, region.max(1));
            let spent = contexts.spent(child);
            (spent.calls, spent.ticks) =
                (spent.calls.saturating_add(calls), spent.ticks.wrapping_add(ticks));
            contexts.events = contexts.events.saturating_add(calls.saturating_mul(2));
        };
        match record {
            // The caller is given the whole span by the next event, so the polls' time is taken from it.
            Record::Polls { region, count, inside_ticks, span_ticks, .. } => {
                let span = now..now.saturating_add(span_ticks.0.max(1));
                let share =
                    |value: u64| prorated(value.min(span.end - span.start), &span, &self.window);
                let ticks = share(inside_ticks.0.min(span_ticks.0));
                add(context, region, share(count.0), ticks);
                if self.cursor.location.process.bounds.estimated.contains(&region) {
                    accumulate(
                        &mut self.part.totals.untimed_events,
                        share(count.0).saturating_mul(2),
                    );
                }
                let caller = contexts.spent(context);
                caller.ticks = caller.ticks.wrapping_sub(ticks);
            }
            Record::Span { region, span_ticks } => {
                add(0, region, 1, overlap(&self.window, now.saturating_sub(span_ticks)..now))
            }
            Record::Count { counter: counter @ 1.., change } => {
                let count = self.counts.entry((context, counter as usize - 1)).or_default();
                *count = count.saturating_add(change);
                self.part.totals.readings.add(counter as usize - 1, change);
            }
            Record::Continued {} => {
                let spent = contexts.spent(context);
                spent.calls = spent.calls.saturating_sub(1);
            }
            _ => {}
        }
    }
}
