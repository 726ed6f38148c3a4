//! Definitions that have met a limit of the runtime's, or claim more than a reader should hold.

use skewline_format::annotation::{MAX_NAME_BYTES, MAX_SERIES_TEXT_BYTES};
use skewline_format::record::Record;

use crate::{Gaps, Mpi};

const MAX_RANKS: u32 = 1 << 24;
/// A list may name this many processes outside the job, such as spawned ones.
const MAX_STRANGERS: u64 = 1 << 16;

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

/// A few bytes can claim any number of ranks.
pub(crate) fn bound_job(mpi: &mut Mpi, gaps: &mut Gaps) {
    if mpi.ranks > MAX_RANKS {
        let message =
            format!("a job has more than {MAX_RANKS} ranks, so its messages are left out");
        gaps.add("unmeasured-mpi", 1, message);
        *mpi = Mpi::default();
    }
    for list in mpi.communicators.values_mut().flat_map(|communicator| &mut communicator.lists) {
        let members: u64 = list.iter().map(|&[.., count]| u64::from(count)).sum();
        if members > u64::from(mpi.ranks) + MAX_STRANGERS {
            gaps.add(
                "unmeasured-mpi",
                1,
                "a communicator is far larger than its job, and is left empty",
            );
            list.clear();
        }
    }
}
