//! Which Java threads a pause for garbage collection has held up.
//!
//! The JVM stops them without a word. But a thread that was at work has a sample shortly before the
//! pause and one shortly after, and one that slept has not.

use std::collections::BTreeMap;
use std::ops::Range;

use skewline_format::stream::Event;
use skewline_store::{FunctionId, Process, Run, Thread};

use super::{Wait, WaitKind, accumulate};
use crate::events::Events;
use crate::selection::overlap;
use crate::units::share;
use crate::{Selection, samples};

/// A thread is at work if, pauses apart, it has had a core for at least one part in this many. One
/// that has had less counts for that much less, and not at all below a hundredth.
const MOST_DILUTION: u64 = 10;

pub(super) fn waits<'a>(
    run: &'a Run,
    process: &'a Process,
    selection: &Selection,
) -> Vec<Wait<'a>> {
    let collectors = process.threads.iter().filter(|thread| process.runs_java() && !thread.is_java);
    let mut found =
        collectors.filter_map(|thread| Some((thread, pauses_of(run, process, thread)?)));
    let Some((collector, (pause, pauses_ns))) = found.next() else { return Vec::new() };
    let window_ns = selection.window_ns();
    let mut all = Vec::new();
    for thread in
        process.threads.iter().filter(|thread| thread.is_java && selection.admits(process, thread))
    {
        let mut moments = Vec::new();
        let part = samples::add_up(
            process,
            thread,
            &run.functions,
            0..u64::MAX,
            samples::Regions::Hidden,
            |ticks, node, _| {
                moments.push((process.clock.time_ns(ticks), node));
            },
        );
        let Some(period_ns) = part.totals.cpu_ns.checked_div(part.totals.samples) else { continue };
        let ends_ns = moments.iter().skip(1).map(|&(ns, _)| ns).chain([process.end_ns_of(thread)]);
        let mut by_path = BTreeMap::<_, (u64, u64)>::new();
        for (&(start_ns, node), end_ns) in moments.iter().zip(ends_ns) {
            let later = &pauses_ns[pauses_ns.partition_point(|pause| pause.start < start_ns)..];
            let between = &later[..later.partition_point(|pause| pause.start < end_ns)];
            let within = |window_ns: &Range<u64>| {
                let parts = between.iter().map(|pause| overlap(window_ns, pause.clone()));
                parts
                    .filter(|&ns| ns > 0)
                    .fold((0, 0u64), |(count, sum), ns| (count + 1, sum.saturating_add(ns)))
            };
            let free_ns = end_ns.saturating_sub(start_ns).saturating_sub(within(&(0..u64::MAX)).1);
            let (count, wait_ns) = within(&window_ns);
            let part_at_work = share(period_ns.saturating_mul(MOST_DILUTION), free_ns.max(1));
            if count > 0 && part_at_work >= 0.01 {
                let wait_ns = (wait_ns as f64 * part_at_work.min(1.0)) as u64;
                let mut path = part.tree.path(node);
                while path.pop_if(|last| !run.functions[*last].is_java()).is_some() {}
                path.push(pause);
                let sums = by_path.entry(path).or_default();
                sums.0 += count;
                accumulate(&mut sums.1, wait_ns);
            }
        }
        all.extend(by_path.into_iter().map(|(path, (count, wait_ns))| Wait {
            kind: WaitKind::Lock,
            process,
            thread,
            path,
            count,
            wait_ns,
            cause: Some(collector),
            cause_path: vec![pause],
        }));
    }
    all
}

/// The pauses' function and spans, if this is the thread that makes them.
fn pauses_of(
    run: &Run,
    process: &Process,
    thread: &Thread,
) -> Option<(FunctionId, Vec<Range<u64>>)> {
    let (end_ns, mut function) = (process.end_ns_of(thread), None);
    let (mut events, mut spans_ns) = (Events::new(process, thread, end_ns), Vec::new());
    let (mut depth, mut open_depth) = (0u64, None);
    while let Some(event) = events.next() {
        let now_ns = process.clock.time_ns(events.ticks);
        match event {
            Event::Enter(region) => {
                depth += 1;
                if run.functions[process.function_of(region)].is_pause() && open_depth.is_none() {
                    (function, open_depth) = (Some(process.function_of(region)), Some(depth));
                    spans_ns.push(now_ns..end_ns);
                }
            }
            Event::Exit => {
                if open_depth.take_if(|open| *open == depth).is_some() {
                    spans_ns.last_mut()?.end = now_ns;
                }
                depth = depth.saturating_sub(1);
            }
            Event::Record(_) => {}
        }
    }
    Some((function?, spans_ns))
}
