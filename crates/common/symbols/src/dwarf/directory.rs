//! Which unit covers an address.

use std::ops::Range;

use gimli::SectionId;
use rustc_hash::FxHashSet;

use super::units::{MAIN, Units};
use crate::spans::Spans;

/// `.debug_aranges` answers without touching the units, but clang does not write it. The units
/// that it omits are asked themselves, and only once it has failed.
#[derive(Default)]
pub(super) struct Directory {
    listed: Option<Spans<usize>>,
    listed_units: FxHashSet<usize>,
    unlisted: Option<Spans<usize>>,
}

impl Directory {
    /// The unit's offset in the main debug file.
    pub(super) fn unit_at(&mut self, address: u64, units: &mut Units) -> Option<usize> {
        let listed = self.listed.get_or_insert_with(|| {
            let ranges = read_aranges(units);
            self.listed_units.extend(ranges.iter().map(|&(_, unit)| unit));
            live_spans(ranges, units)
        });
        if let Some(span) = listed.find(address) {
            return Some(span.value);
        }
        let unlisted = self.unlisted.get_or_insert_with(|| {
            let mut offsets = units.files[MAIN].unit_offsets();
            offsets.retain(|offset| !self.listed_units.contains(offset));
            let mut ranges = Vec::new();
            for offset in offsets {
                ranges.extend(units.ranges_of(offset).into_iter().flatten().map(|r| (r, offset)));
            }
            live_spans(ranges, units)
        });
        unlisted.find(address).map(|span| span.value)
    }
}

fn read_aranges(units: &mut Units) -> Vec<(Range<u64>, usize)> {
    units.files[MAIN].load_whole(SectionId::DebugAranges);
    let mut ranges = Vec::new();
    let mut headers = units.files[MAIN].dwarf().debug_aranges.headers();
    while let Ok(Some(header)) = headers.next() {
        let unit = header.debug_info_offset().0;
        // An empty range records that the unit is listed even if it has no code.
        ranges.push((0..0, unit));
        let mut entries = header.entries();
        while let Ok(Some(entry)) = entries.next() {
            ranges.push((entry.range().begin..entry.range().end, unit));
        }
    }
    ranges
}

/// Linkers point the debug information of dropped functions at address 0 or just above it.
fn live_spans(mut ranges: Vec<(Range<u64>, usize)>, units: &Units) -> Spans<usize> {
    ranges.retain(|(range, _)| range.start >= units.code_start);
    Spans::new(ranges)
}
