//! Where a thread's time went, stretch by stretch: exactly within recorded calls, and between those
//! as its samples say.

use std::ops::Range;

use rustc_hash::FxHashSet;
use skewline_format::record::{Record, RecordKind};
use skewline_model::{Contexts, Cursor, NodeId, Spent, Step, prorated};
use skewline_store::{Clock, FunctionId};

use crate::fill::{Fill, fills};
use crate::index::{Sum, Sums};
use crate::view::View;

/// Deeper calls count for their caller at this depth.
const MAX_DEPTH: u32 = 4096;
/// A sample costs about as much to replay as this many events.
pub const EVENTS_PER_SAMPLE: u64 = 50;
/// With more rows, their contexts would take too much memory to keep.
const MOST_KNOWN_ROWS: usize = 1024;

/// Polls whose time and count are still to be taken from their caller's.
struct Polls {
    context: u32,
    until: u64,
    spent: Spent,
}

pub struct Cuts<'a> {
    pub window_ns: Range<u64>,
    /// The next time after the given one at which a stretch must end.
    pub next_ns: &'a dyn Fn(u64) -> u64,
    /// A stretch also ends after about this many.
    pub most_events: u64,
}

struct Replay<'a> {
    view: &'a View<'a>,
    clock: Clock,
    cursor: Cursor<'a, Contexts>,
    recorded: FxHashSet<FunctionId>,
    /// The ticks up to which the contexts have been moved into the sums.
    settled: u64,
    /// Nothing is known of the present time.
    is_lost: bool,
    sums: Sums,
    polls: Vec<Polls>,
    fill: Fill,
    fills: &'a mut dyn Iterator<Item = Fill>,
}

/// `each` gets every stretch that has anything in it, with its sums by path and its events.
pub fn stretches(
    view: &View,
    row: usize,
    cuts: Cuts,
    each: &mut dyn FnMut(Range<u64>, &Sums, u64),
) {
    let (location, known) = (view.threads[row], &view.known_contexts[row]);
    let mut contexts = known.lock().map(|mut it| std::mem::take(&mut *it)).unwrap_or_default();
    let (clock, start_ticks) = (location.process.clock, location.thread.start_ticks);
    (contexts.current, contexts.now) = (0, start_ticks);
    let mut start_ns = cuts.window_ns.start;
    let mut replay = Replay {
        view,
        clock,
        cursor: Cursor::near(location, contexts, clock.ticks(start_ns)),
        recorded: location.process.recorded_functions().collect(),
        settled: start_ticks,
        is_lost: false,
        sums: Sums::default(),
        polls: Vec::new(),
        fill: Fill { until_ns: 0, ..Fill::LAST },
        fills: &mut fills(view, row, start_ns),
    };
    replay.advance(start_ns, u64::MAX);
    while start_ns < cuts.window_ns.end && !replay.cursor.has_ended() {
        replay.sums.clear();
        replay.cursor.stack.events = 0;
        let cut_ns = (cuts.next_ns)(start_ns).clamp(start_ns + 1, cuts.window_ns.end);
        let end_ns = replay.advance(cut_ns, cuts.most_events).clamp(start_ns + 1, cut_ns);
        if !replay.sums.is_empty() {
            each(start_ns..end_ns, &replay.sums, replay.cursor.stack.events);
        }
        start_ns = end_ns;
    }
    if let Some(mut known) = known.lock().ok().filter(|_| view.threads.len() <= MOST_KNOWN_ROWS) {
        *known = replay.cursor.stack;
    }
}

impl Replay<'_> {
    /// Adds up to `cut_ns`, or to the end of the nanosecond in which there have been enough events.
    /// Returns how far that is.
    fn advance(&mut self, mut cut_ns: u64, most_events: u64) -> u64 {
        let (clock, mut cut) = (self.clock, self.clock.ticks(cut_ns));
        self.cursor.stack.most_events = most_events;
        while self.cursor.stack.now < cut {
            let end_of = |fill: &Fill| clock.window(&(0..fill.until_ns)).end;
            while end_of(&self.fill) <= self.cursor.stack.now && self.fill.until_ns != u64::MAX {
                let next = self.fills.next().unwrap_or(Fill::LAST);
                let awake_ns = next.awake_ns.saturating_add(self.fill.awake_ns.min(next.slack_ns));
                self.fill = Fill { awake_ns, ..next };
                self.cursor.stack.events += EVENTS_PER_SAMPLE;
            }
            self.cursor.until = cut.min(end_of(&self.fill));
            let step = self
                .cursor
                .next_but_calls(|kind| matches!(kind, RecordKind::Polls | RecordKind::Continued));
            self.take(step);
            let now_ns = || clock.time_ns(self.cursor.stack.now).saturating_add(1);
            if self.cursor.has_ended() {
                return now_ns();
            }
            // A stretch with many paths must be longer, or the index would outgrow the run.
            let contexts = &self.cursor.stack;
            if contexts.events >= contexts.most_events {
                let enough = 32 * contexts.touched().max(self.sums.len()) as u64;
                let is_full = contexts.events >= enough;
                cut_ns = if is_full { cut_ns.min(now_ns()) } else { cut_ns };
                (cut, self.cursor.stack.most_events) =
                    (clock.ticks(cut_ns), if is_full { u64::MAX } else { enough });
            }
        }
        self.settle();
        cut_ns
    }

    fn take(&mut self, step: Option<Step>) {
        let contexts = &mut self.cursor.stack;
        match step {
            Some(Step::Record(Record::Polls {
                region, count, inside_ticks, span_ticks, ..
            })) => {
                let (context, until) = (
                    contexts.child(contexts.current, region.max(1)),
                    contexts.now.saturating_add(span_ticks.0),
                );
                contexts.events += EVENTS_PER_SAMPLE;
                self.settle();
                self.polls.push(Polls {
                    context,
                    until,
                    spent: Spent { ticks: inside_ticks.0, calls: count.0 },
                });
            }
            Some(Step::Record(_)) => {
                let spent = contexts.spent(contexts.current);
                spent.calls = spent.calls.saturating_sub(1);
            }
            Some(Step::Lost | Step::Found) => {
                self.settle();
                self.is_lost = step == Some(Step::Lost);
            }
            Some(Step::End) | None => self.settle(),
            Some(_) => {}
        }
    }

    /// Moves what the contexts have gathered into the sums.
    fn settle(&mut self) {
        self.settle_polls();
        let (view, process) = (self.view, self.cursor.location.process);
        while let Some((context, Spent { ticks, calls })) = self.cursor.stack.take() {
            let (contexts, names) = (&mut self.cursor.stack, (process, &view.run.functions));
            let path = match contexts.known_path(context) {
                _ if self.is_lost => continue,
                Some(path) => path,
                None => view.add_path(|tree| contexts.path(context, (tree, MAX_DEPTH), names)),
            };
            // Samples say more about its own time than its name does.
            let region = self.cursor.stack.region(context);
            let is_vague = context == 0
                || process.is_construct(region)
                || view.run.functions[process.function_of(region)].is_region();
            let ns = self.clock.duration_ns(ticks);
            self.add(path, if is_vague { 0 } else { ns }, calls);
            if is_vague && ns > 0 {
                self.explain(path, ns);
            }
        }
    }

    fn settle_polls(&mut self) {
        let contexts = &mut self.cursor.stack;
        let (since, now) = (std::mem::replace(&mut self.settled, contexts.now), contexts.now);
        self.polls.retain_mut(|Polls { context, until, spent }| {
            let share = |value| {
                if *until <= now { value } else { prorated(value, &(since..*until), &(0..now)) }
            };
            let caller = contexts.spent(contexts.parent(*context));
            let (ticks, calls) = (share(spent.ticks).min(caller.ticks), share(spent.calls));
            caller.ticks -= ticks;
            let own = contexts.spent(*context);
            (own.ticks, own.calls) = (own.ticks + ticks, own.calls.saturating_add(calls));
            (spent.ticks, spent.calls) = (spent.ticks - ticks, spent.calls - calls);
            *until > now
        });
    }

    fn add(&mut self, path: NodeId, ns: u64, count: u64) {
        if ns > 0 || count > 0 {
            self.sums.entry(path.0).or_default().add(Sum { ns, count, amount: 0.0 });
        }
    }

    /// Gives time that was spent directly in `outer` to what the next sample found there.
    fn explain(&mut self, outer: NodeId, ns: u64) {
        let (view, awake_ns) = (self.view, ns.min(self.fill.awake_ns));
        self.fill.awake_ns -= awake_ns;
        if awake_ns > 0 {
            let sampled = self.fill.path.map(NodeId).filter(|&path| self.can_explain(path, outer));
            let unknown = || {
                if outer == NodeId::ROOT {
                    view.path(outer, &[FunctionId::NOT_SAMPLED])
                } else {
                    outer
                }
            };
            self.add(sampled.unwrap_or_else(unknown), awake_ns, 0);
        }
        if ns > awake_ns {
            self.add(view.path(outer, &[FunctionId::ASLEEP]), ns - awake_ns, 0);
        }
    }

    /// Whether a sample was taken directly in `outer`. One from a recorded call below it would add
    /// to that call's exact time.
    fn can_explain(&self, sampled: NodeId, outer: NodeId) -> bool {
        let (tree, mut at) = (&self.view.paths().tree, sampled);
        while at > outer && !self.recorded.contains(&tree[at].function) {
            at = tree[at].parent;
        }
        sampled != NodeId::ROOT && at == outer
    }
}
