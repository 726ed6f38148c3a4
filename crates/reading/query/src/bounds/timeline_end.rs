//! A run in which the size limit has ended the timeline of some process.
//!
//! A wait needs the events of both sides, so waits are analysed only up to the first such end.
//! Totals are the events of the whole run plus what was counted.

use skewline_causality::mpi::{Communication, Usage};
use skewline_causality::{Causality, Detail};
use skewline_model::Selection;
use skewline_store::{Gaps, Process, Run};
use skewline_text::units::{counted, duration, size};

use super::counted::Counted;

fn end_ns(process: &Process) -> Option<u64> {
    process.bounds.timeline_end.map(|end| process.clock.time_ns(end.ticks))
}

/// When the first process stopped its timeline.
pub fn timeline_end_ns(run: &Run) -> Option<u64> {
    run.processes.iter().filter_map(end_ns).min()
}

pub(crate) fn report_timeline_end(run: &Run, gaps: &mut Gaps) {
    let stop = |process| Some((end_ns(process)?, process, process.bounds.timeline_end?));
    let mut stops: Vec<_> = run.processes.iter().filter_map(stop).collect();
    stops.sort_by_key(|&(end_ns, ..)| end_ns);
    let (Some(&(first_ns, first, end)), Some(&(last_ns, ..))) = (stops.first(), stops.last())
    else {
        return;
    };
    let others = match stops.len() as u64 - 1 {
        0 => String::new(),
        more => format!(", and {} by {}", counted(more, "more process"), duration(last_ns)),
    };
    let message = format!(
        "the size limit of {}{} was reached: {} stopped its timeline at {}{others}. From then on \
         there are exact call and message totals, but no times or samples. Raise --max-size, or \
         use --write-filter",
        size(end.limit_bytes),
        if end.is_own { " a process" } else { "" },
        first.label(),
        duration(first_ns),
    );
    gaps.add("size-limit", stops.len() as u64, message);
}

/// Collective.
pub(crate) fn causality(
    run: &Run,
    selection: &Selection,
    (detail, has_delays): (Detail, bool),
    counted: &Counted,
) -> Causality {
    let Some(end_ns) = timeline_end_ns(run).filter(|&end_ns| end_ns < selection.window_ns().end)
    else {
        return Causality::new(run, selection, detail, has_delays);
    };
    let before = Selection {
        until_ns: Some(end_ns.max(selection.since_ns.unwrap_or(0))),
        ..selection.clone()
    };
    // Where the run ended, and what led there, is not in the events.
    let detail = if detail == Detail::Full { Detail::ForWaits } else { detail };
    let mut all = Causality {
        blocked: Vec::new(),
        deadlock: Vec::new(),
        ..Causality::new(run, &before, detail, has_delays)
    };
    if let Some(timed) = all.communication.take()
        && let Some(whole) =
            Causality::new(run, selection, Detail::ForFindings, false).communication
    {
        // Times are those of the part before; calls and bytes are all there were.
        let (times, none) = (timed.functions, Usage::default());
        let mut sums = Communication {
            traffic: whole.traffic,
            functions: [].into(),
            interrupted: [].into(),
            ..timed
        };
        sums.add_traffic(counted.messages.clone());
        sums.add_usages(times.into_iter().map(|(id, it)| (id, Usage { calls: 0, bytes: 0, ..it })));
        sums.add_usages(
            whole
                .functions
                .into_iter()
                .map(|(id, it)| (id, Usage { total_ns: 0, wait_ns: 0, ..it })),
        );
        let calls = counted.calls.iter().filter(|&(&id, _)| run.functions[id].is_mpi());
        sums.add_usages(calls.map(|(&id, &calls)| (id, Usage { calls, ..none })));
        sums.add_usages(counted.bytes.iter().map(|(&id, &bytes)| (id, Usage { bytes, ..none })));
        all.communication = Some(sums);
    }
    let message = format!(
        "waits, efficiencies and parallel regions cover only the first {}, while every process had \
         a timeline. A call that was under way then may lack its wait, and there is no critical path",
        duration(end_ns)
    );
    all.gaps.add("size-limit", 1, message);
    all
}
