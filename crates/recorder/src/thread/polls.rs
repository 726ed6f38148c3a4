//! Folding a run of unsuccessful polls into one record for each call path.
//!
//! The records are counted up in place for as long as no other event follows them, so the count
//! is exact even after a kill.

use skewline_format::Wide;
use skewline_format::record::Record;
use skewline_format::stream::WORD_BYTES;

use super::Recording;

/// A loop that polls from more places than this gets new records on each round.
const PLACES: usize = 16;
/// One or two microseconds. A program that polls again this soon is only waiting.
const SPIN_TICKS: u64 = 4096;

/// The record's four wide fields.
type Tally = [[u8; 8]; 4];

#[derive(Clone, Copy, Default)]
struct Place {
    region: u32,
    tally_offset: u32,
    first_ticks: u64,
}

#[derive(Default)]
pub(super) struct Polls {
    places: [Place; PLACES],
    count: usize,
    /// The window's length and time after the last of these records.
    window_end: (u32, u64),
    last_ticks: u64,
}

impl Recording {
    fn window_end(&mut self) -> (u32, u64) {
        let window = &self.events().window;
        (window.used_bytes(), window.last_ticks)
    }

    /// Counts a call of `region` that found nothing to do.
    #[inline]
    pub fn fold_poll(&mut self, region: u32, start_ticks: u64, end_ticks: u64) {
        let window_end = self.window_end();
        let polls = &mut self.wrapped().polls;
        let gap_ticks =
            start_ticks.wrapping_sub(core::mem::replace(&mut polls.last_ticks, end_ticks));
        if polls.window_end != window_end {
            polls.count = 0;
        }
        let spin_ticks = if polls.count > 0 && gap_ticks < SPIN_TICKS { gap_ticks } else { 0 };
        let known =
            polls.places[..polls.count].iter().find(|place| place.region == region).copied();
        let Some(place) = known.or_else(|| self.add_place(region, start_ticks)) else { return };
        let tally = self.events().window.payload()[place.tally_offset as usize..].as_chunks_mut().0;
        if let Some([count, inside, spin, span]) = tally.first_chunk_mut() {
            let add = |field: &mut [u8; 8], more: u64| {
                *field = (u64::from_le_bytes(*field) + more).to_le_bytes()
            };
            *span = end_ticks.saturating_sub(place.first_ticks).to_le_bytes();
            add(inside, end_ticks.saturating_sub(start_ticks));
            add(spin, spin_ticks);
            add(count, 1);
        }
    }

    #[cold]
    fn add_place(&mut self, region: u32, ticks: u64) -> Option<Place> {
        let zero = Wide(0);
        let record = Record::Polls {
            region,
            count: zero,
            inside_ticks: zero,
            spin_ticks: zero,
            span_ticks: zero,
        };
        let mut start = self.window_end().0;
        if !self.events().window.push(&record, ticks) {
            self.wrapped().polls.count = 0;
            start = self.start_chunk().then(|| self.window_end().0)?;
            self.events().window.push(&record, ticks).then_some(())?;
        }
        // The low half of a record's first word is its length, and the tally comes last.
        let length =
            u16::from_le_bytes(*self.events().window.payload()[start as usize..].first_chunk()?);
        let window_end = self.window_end();
        let tally_offset =
            start + WORD_BYTES as u32 + u32::from(length) - size_of::<Tally>() as u32;
        let place = Place { region, tally_offset, first_ticks: window_end.1 };
        let polls = &mut self.wrapped().polls;
        polls.count %= PLACES;
        polls.places[polls.count] = place;
        polls.count += 1;
        polls.window_end = window_end;
        Some(place)
    }
}
