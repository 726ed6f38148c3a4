//! The values of counters.

use skewline_format::record::{Record, RecordKind};
use skewline_store::{Gaps, Process, Run, Series};

use crate::cursor::{Cursor, Step};
use crate::location::Location;
use crate::number::Number;
use crate::records::Records;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quantity<'a> {
    /// By its index among the run's counters. A value is the change since the thread's last one.
    Counter(usize),
    /// With the process's id for it. Its flags say what a value means.
    Series(&'a Series, u32),
}

impl<'a> Quantity<'a> {
    pub fn name_and_unit(self, run: &'a Run) -> (&'a str, Option<&'a str>) {
        match self {
            Quantity::Counter(index) => {
                (&run.counters[index].name, run.counters[index].unit.as_deref())
            }
            Quantity::Series(own, _) => (&own.name, Some(&*own.unit).filter(|it| !it.is_empty())),
        }
    }
}

pub struct Value<'a> {
    pub quantity: Quantity<'a>,
    pub time_ns: u64,
    pub number: Number,
    /// The bits of a value that a plugin has given a time of its own.
    pub stamped: Option<u64>,
}

/// The value in a record that came at these ticks, and the thread that it names.
fn value_in<'a>(
    run: &Run,
    process: &'a Process,
    now: u64,
    record: Record,
) -> Option<(Value<'a>, u32)> {
    let counted = |counter: u32, change: i128| {
        let index = (counter as usize).checked_sub(1).filter(|&index| index < run.counters.len());
        Some((Quantity::Counter(index?), Number::Whole(change)))
    };
    let given = |id, bits| {
        let series = process.annotations.series.get(&id)?;
        Some((Quantity::Series(series, id), Number::of(series, bits)))
    };
    let ((quantity, number), ticks, stamped, thread) = match record {
        Record::Count { counter, change } => (counted(counter, change.into())?, now, None, 0),
        Record::CounterSample { counter, change, .. } => {
            (counted(counter, change.into())?, now, None, 0)
        }
        Record::Value { series, bits } => (given(series, bits)?, now, None, 0),
        Record::StampedValue { series, thread, ticks, bits } => {
            (given(series, bits)?, ticks, Some(bits), thread)
        }
        _ => return None,
    };
    let time_ns = process.clock.time_ns(ticks);
    Some((Value { quantity, time_ns, number, stamped }, thread.wrapping_sub(1)))
}

/// Those that the process has written for its threads, each with the thread's number.
pub fn of_process<'a>(run: &Run, process: &'a Process, mut each: impl FnMut(Value<'a>, u32)) {
    let mut records = Records::new(process);
    for chunk in process.unbundled(&process.annotations.chunks) {
        records.read(&chunk, &mut Gaps::default(), |now, record| {
            value_in(run, process, now, record).into_iter().for_each(|it| each(it.0, it.1))
        });
    }
}

/// Those that the thread has written itself. One may be written long after the time that it is
/// about, so this reads all of its events. A pass over the calls reports any damage.
pub fn of_thread<'a>(run: &Run, location: Location<'a>, mut each: impl FnMut(Value<'a>)) {
    let Location { process, thread } = location;
    if run.counters.is_empty() && process.annotations.series.is_empty() {
        return;
    }
    let mut take = |now, record: Record| {
        value_in(run, process, now, record).into_iter().for_each(|it| each(it.0))
    };
    let wanted =
        |kind| matches!(kind, RecordKind::Count | RecordKind::Value | RecordKind::StampedValue);
    let (mut cursor, mut records) = (Cursor::near(location, Vec::new(), 0), Records::new(process));
    while let Some(step) = cursor.next_but_calls(wanted) {
        if let Step::Record(record) = step {
            take(cursor.ticks, record);
        }
    }
    for chunk in process.unbundled(&thread.samples) {
        records.read(&chunk, &mut Gaps::default(), &mut take);
    }
}

/// Both kinds within a window. Those of one quantity come in the order of time, unless stamped.
pub fn values<'a>(
    run: &Run,
    location: Location<'a>,
    window_ns: &std::ops::Range<u64>,
    mut each: impl FnMut(Value<'a>),
) {
    let mut take = |value: Value<'a>, thread| {
        if thread == location.thread.number && window_ns.contains(&value.time_ns) {
            each(value)
        }
    };
    of_process(run, location.process, &mut take);
    of_thread(run, location, |value| take(value, location.thread.number));
}
