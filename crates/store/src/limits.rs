//! Noticing that a record has met a limit of the runtime's.

use skewline_format::annotation::{MAX_NAME_BYTES, MAX_SERIES_TEXT_BYTES};
use skewline_format::record::Record;

/// A gap's message, if the record defines a name that may have been longer.
pub(crate) fn cut_name(record: &Record) -> Option<String> {
    let (what, name, limit_bytes) = match *record {
        Record::NamedRegion { name, .. } | Record::Marker { name, .. } => {
            ("regions or markers", name, MAX_NAME_BYTES)
        }
        Record::Series { name, .. } => ("counters", name, MAX_SERIES_TEXT_BYTES),
        _ => return None,
    };
    (name.len() >= limit_bytes).then(|| {
        format!("names of {what} end after {limit_bytes} bytes, and those that start alike are one")
    })
}
