//! Counters whose values come from the program or from a plugin.

use core::sync::atomic::Ordering::{Acquire, Release};

use skewline_format::annotation::MAX_SERIES_TEXT_BYTES;
use skewline_format::payload::{self, Decoder};
use skewline_format::record::Record;
use skewline_sys::clock;
use skewline_sys::signal::Blocked;

use crate::{Name, Process, Recording};

/// Marks the kind of a [`Name`] whose text is an encoded definition. The rest are its flags.
const SERIES: u32 = 1 << 31;

/// Like a [`Name`], it holds in forked children. Each process defines it on first use.
#[derive(Clone, Copy)]
pub struct Series(&'static Name);

impl Series {
    /// `texts` are the name, the unit and the group. `None` if there is no room.
    pub fn new(texts: [&[u8]; 3], flags: u32, scope: u32, exponent: i64) -> Option<Series> {
        let [name, unit, group] = texts.map(|text| &text[..text.len().min(MAX_SERIES_TEXT_BYTES)]);
        let definition = Record::Series { id: 0, name, unit, group, flags, scope, exponent };
        let mut bytes = [0; 4 * MAX_SERIES_TEXT_BYTES];
        let length = payload::encode(&definition, 0, &mut bytes)?;
        Name::of_kind(SERIES | flags, &bytes[..length]).map(Series)
    }

    #[inline]
    pub fn with_id(id: u32) -> Option<Series> {
        Name::with_id(id).filter(|name| name.kind & SERIES != 0).map(Series)
    }

    pub fn id(self) -> u32 {
        self.0.id()
    }

    pub fn flags(self) -> u32 {
        self.0.kind & !SERIES
    }

    /// Gives the series a row in reports, even without values. False once recording has failed.
    #[inline]
    pub fn define(self, process: &Process) -> bool {
        self.0.defined_in.load(Acquire) == &raw const *process as usize || self.write(process)
    }

    #[cold]
    fn write(self, process: &Process) -> bool {
        let Some(Record::Series { name, unit, group, flags, scope, exponent, .. }) =
            Decoder::new(self.0.text()).records().next()
        else {
            return false;
        };
        let definition =
            Record::Series { id: self.id(), name, unit, group, flags, scope, exponent };
        let is_written = process.define(&definition, &Blocked::all());
        if is_written {
            self.0.defined_in.store(&raw const *process as usize, Release);
        }
        is_written
    }
}

impl Recording {
    /// The series has this value now.
    pub fn record_value(&mut self, series: Series, bits: u64) {
        if series.define(self.thread.process) && !self.thread.is_paused() {
            self.note_at(&Record::Value { series: series.id(), bits }, clock::ticks());
        }
    }
}
