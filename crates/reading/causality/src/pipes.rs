//! The matcher for pipes, through which the processes of a Python program hand over work and results.
//! A sleep that data has ended was a wait for the first write to that pipe during it. If the pipe
//! was closed instead, that is taken to be the doing of the process that wrote to it last.

use std::ops::RangeInclusive;

use skewline_format::record::{Record, RecordKind};
use skewline_model::{Cursor, Location, LocationId, Step};
use skewline_store::Process;

use crate::dependency::{Dependency, Kind, Point, Site};
use crate::matcher::{Remainder, Scope};
use crate::writes::{may_share_pipes, writes_of};

/// Who has ended a sleep, and when.
fn cause(
    scope: &Scope,
    host: &str,
    (pipe, is_closed): (u64, bool),
    span_ns: RangeInclusive<u64>,
) -> Option<(LocationId, u64)> {
    if !is_closed {
        return scope.writes.first(host, pipe, span_ns).map(|it| (it.writer, it.time_ns));
    }
    let closer = scope.writes.last(host, pipe, *span_ns.end())?.writer.process(scope.run);
    let until_ns =
        Some(closer.life_ns().end.min(*span_ns.end())).filter(|it| span_ns.contains(it))?;
    Some((Location::all_in(closer).next()?.id(), until_ns))
}

pub(crate) fn dependencies(
    scope: &Scope,
    process: &Process,
    _: &mut Remainder,
    emit: &mut dyn FnMut(Dependency),
) {
    if scope.is_ending || !may_share_pipes(process) {
        return;
    }
    for location in Location::all_in(process) {
        for write in scope.has_replay.then(|| writes_of(location)).into_iter().flatten() {
            emit(Dependency::milestone(Point::anywhere_in(write.writer), write.time_ns));
        }
        let (mut cursor, mut since_ns, mut read) = (Cursor::new(location, Vec::new()), 0, None);
        while let Some(step) = cursor.next(|kind| kind == RecordKind::PipeRead) {
            match step {
                Step::Enter(_) => since_ns = cursor.time_ns(),
                Step::Record(Record::PipeRead { pipe, is_closed }) => {
                    read = Some((pipe, is_closed != 0))
                }
                Step::Exit(region) if let Some(read) = read.take() => {
                    let found = cause(scope, &process.host, read, since_ns..=cursor.time_ns());
                    if let Some((cause, until_ns)) = found.filter(|it| it.0 != location.id()) {
                        let waiter =
                            Point { location: location.id(), site: Site::of_region(region) };
                        emit(Dependency::new(
                            Kind::Pipe,
                            waiter,
                            Some(Point::anywhere_in(cause)),
                            since_ns..until_ns,
                        ));
                    }
                }
                Step::Lost | Step::End => break,
                _ => {}
            }
        }
    }
}
