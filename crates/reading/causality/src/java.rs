//! The matcher for a JVM: its pauses for garbage collection, and its main thread.
//!
//! The JVM stops threads without a word. But one that was at work has a sample shortly before the
//! pause and one shortly after, and one that slept has not.

use std::ops::Range;

use rustc_hash::FxHashMap;
use skewline_model::samples::{self, Regions};
use skewline_model::{ALL_TIME, Cursor, Location, Step};
use skewline_store::{FunctionId, Paradigm, Process, Role, Run};
use skewline_text::units::share;

use crate::dependency::{Dependency, Kind, Point};
use crate::matcher::{Remainder, Scope};

/// A thread is at work if, pauses apart, it has had a core for at least one part in this many. One
/// that has had less counts for that much less, and not at all below a hundredth.
const MOST_DILUTION: u64 = 10;

pub(crate) fn dependencies(
    scope: &Scope,
    process: &Process,
    _: &mut Remainder,
    emit: &mut dyn FnMut(Dependency),
) {
    let (run, threads) = (scope.run, Location::all_in(process).filter(|_| process.runs_java()));
    // The launcher's thread starts the one for `main`, and then only waits for it.
    if let Some(first) =
        threads.clone().next().filter(|it| !it.thread.is_java && it.thread.events.len() < 2)
        && let Some(main) = threads
            .clone()
            .find(|it| it.thread.is_java && it.thread.parent == Some(first.thread.number))
    {
        emit(Dependency::idle(Kind::Exit, first.id(), main.id(), main.life_ns()));
    }
    let mut collectors = threads.clone().filter(|it| !it.thread.is_java);
    let Some((collector, (pause, pauses_ns))) =
        collectors.find_map(|it| Some((it.id(), pauses_of(run, it)?)))
    else {
        return;
    };
    let cause = Some(Point { location: collector, site: scope.sites.add(collector, vec![pause]) });
    for location in threads.filter(|it| it.thread.is_java) {
        let (mut moments, mut sites) = (Vec::new(), FxHashMap::default());
        let note = |ticks, node, _| moments.push((process.clock.time_ns(ticks), node));
        let part = samples::add_up(location, &run.functions, ALL_TIME, Regions::Hidden, note);
        let Some(period_ns) = part.totals.cpu_ns.checked_div(part.totals.samples) else { continue };
        let ends_ns = moments.iter().skip(1).map(|&(ns, _)| ns).chain([location.life_ns().end]);
        for (&(start_ns, node), end_ns) in moments.iter().zip(ends_ns) {
            let later = &pauses_ns[pauses_ns.partition_point(|pause| pause.start < start_ns)..];
            let between = &later[..later.partition_point(|pause| pause.start < end_ns)];
            let free_ns = between.iter().fold(end_ns.saturating_sub(start_ns), |left_ns, pause| {
                left_ns.saturating_sub(pause.end.saturating_sub(pause.start))
            });
            let part_at_work = share(period_ns.saturating_mul(MOST_DILUTION), free_ns.max(1));
            for pause_ns in between.iter().filter(|_| part_at_work >= 0.01) {
                let site = *sites.entry(node).or_insert_with(|| {
                    let mut path = part.tree.path(node);
                    while path
                        .pop_if(|last| run.functions[*last].paradigm != Paradigm::Java)
                        .is_some()
                    {}
                    scope.sites.add(location.id(), path.into_iter().chain([pause]).collect())
                });
                let whole = Dependency::new(
                    Kind::Pause,
                    Point { location: location.id(), site },
                    cause,
                    pause_ns.clone(),
                );
                emit(Dependency {
                    wait_ns: (whole.wait_ns as f64 * part_at_work.min(1.0)) as u64,
                    ..whole
                });
            }
        }
    }
}

/// The pauses' function and spans, if this is the thread that makes them.
fn pauses_of(run: &Run, location: Location) -> Option<(FunctionId, Vec<Range<u64>>)> {
    let (mut cursor, mut function, mut spans_ns) =
        (Cursor::new(location, Vec::new()), None, Vec::new());
    while let Some(step) = cursor.next(|_| false) {
        let (Step::Enter(region) | Step::Exit(region)) = step else { continue };
        let own = location.process.function_of(region);
        match step {
            _ if run.functions[own].role != Role::Pause => continue,
            Step::Enter(_) => spans_ns.push(cursor.time_ns()..location.life_ns().end),
            _ => spans_ns.last_mut().into_iter().for_each(|last| last.end = cursor.time_ns()),
        }
        function = Some(own);
    }
    Some((function?, spans_ns))
}
