//! Folding a run of unsuccessful polls into one record for each call path.
//!
//! The records are counted up in place for as long as no other event follows them, so the count
//! is exact even after a kill.

use core::ops::Range;

use skewline_format::Wide;
use skewline_format::payload::WORD_BYTES;
use skewline_format::record::Record;
use skewline_sys::clock;

use super::Recording;

/// A loop that polls from more places than this gets new records on each round.
const PLACES: usize = 16;
/// About 200 ns, which is enough for a loop and a look at the clock. A program that polls again this
/// soon is only waiting.
const SPIN_TICKS: u64 = 512;
/// After a sleep or a write, caches are cold for about this long.
const COLD_TICKS: u64 = 4096;
/// After a gap this long, or this many polls, reading the CPU clock costs next to nothing.
const PAUSE_TICKS: u64 = 1 << 16;
const POLLS_PER_READING: u32 = 512;
/// After this many short gaps in a row, one that is less than a pause is an interrupt.
const STREAK: u32 = 256;

/// The record's four wide fields.
type Aggregate = [[u8; 8]; 4];

#[derive(Clone, Copy, Default)]
struct Place {
    region: u32,
    aggregate_offset: u32,
    first_ticks: u64,
}

#[derive(Default)]
pub(super) struct Polls {
    places: [Place; PLACES],
    count: usize,
    /// The window's length and time after the last of these records.
    window_end: (u32, u64),
    /// The end of the last poll; 0 if it found something.
    last_ticks: u64,
    /// Spent since then on writing chunks, or in sleeps.
    excused_ticks: u64,
    reading: Reading,
    polls_since_reading: u32,
    short_gaps: u32,
}

/// The clocks at one moment.
#[derive(Clone, Copy, Default)]
struct Reading {
    ticks: u64,
    wall_ns: u64,
    cpu_ns: u64,
}

impl Polls {
    /// The gap before a poll, if the thread did no work in it: it is too short for any, or the
    /// thread was asleep or had lost its core.
    #[inline]
    fn idle_ticks(&mut self, start_ticks: u64) -> u64 {
        let gap_ticks = start_ticks.wrapping_sub(self.last_ticks);
        self.polls_since_reading += 1;
        let has_paused = gap_ticks >= PAUSE_TICKS && self.last_ticks != 0;
        let was_away = has_paused && self.was_away(gap_ticks);
        if self.polls_since_reading >= POLLS_PER_READING {
            self.read_clocks();
        }
        let excused_ticks = core::mem::take(&mut self.excused_ticks);
        // Caches are cold after those.
        let is_short = gap_ticks.saturating_sub(excused_ticks)
            < if excused_ticks == 0 {
                SPIN_TICKS
            } else {
                COLD_TICKS + excused_ticks.min(PAUSE_TICKS)
            };
        let is_interrupt = self.short_gaps >= STREAK && gap_ticks < PAUSE_TICKS;
        self.short_gaps = if is_short { self.short_gaps.saturating_add(1) } else { 0 };
        if was_away || is_short || is_interrupt { gap_ticks } else { 0 }
    }

    #[cold]
    fn read_clocks(&mut self) -> Reading {
        self.polls_since_reading = 0;
        self.reading = Reading {
            ticks: clock::ticks(),
            wall_ns: clock::read_ns(libc::CLOCK_MONOTONIC),
            cpu_ns: clock::read_ns(libc::CLOCK_THREAD_CPUTIME_ID),
        };
        self.reading
    }

    /// Whether the CPU time since the last reading would fill little of the gap, and is no more
    /// than the polls and a sleep take: on a crowded core, work also fills little of its time.
    #[cold]
    fn was_away(&mut self, gap_ticks: u64) -> bool {
        let most_ns = 1000.0 * f64::from(100 + self.polls_since_reading);
        let (then, now) = (self.reading, self.read_clocks());
        let since = |clock: fn(Reading) -> u64| clock(now).wrapping_sub(clock(then)) as f64;
        let gap_ns = gap_ticks as f64 * since(|at| at.wall_ns) / since(|at| at.ticks);
        then.ticks != 0 && since(|at| at.cpu_ns) < most_ns.min(gap_ns / 3.0)
    }
}

impl Recording {
    fn window_end(&mut self) -> (u32, u64) {
        let window = &self.events().window;
        (window.used_bytes(), window.last_ticks)
    }

    /// The time from `start_ticks` until now is not the program's work, should it lie between polls.
    pub fn excuse_since(&mut self, start_ticks: u64) {
        let polls = &mut self.wrapped().polls;
        polls.excused_ticks =
            polls.excused_ticks.saturating_add(clock::ticks().saturating_sub(start_ticks));
    }

    /// Whether the last event is a poll that found nothing.
    pub fn is_polling(&mut self) -> bool {
        let window_end = self.window_end();
        let polls = &self.wrapped().polls;
        polls.count > 0 && polls.window_end == window_end
    }

    /// Counts a call of `region` that found nothing to do.
    #[inline]
    pub fn fold_poll(&mut self, region: u32, start_ticks: u64, end_ticks: u64) {
        let polls = &mut self.wrapped().polls;
        let spin_ticks = polls.idle_ticks(start_ticks);
        polls.last_ticks = end_ticks;
        self.aggregate(region, 1, spin_ticks, start_ticks..end_ticks);
    }

    /// A poll that began at `start_ticks` has found something. A pause before it was waiting too.
    pub(super) fn end_polls(&mut self, region: u32, start_ticks: u64) {
        let polls = &mut self.wrapped().polls;
        let idle_ticks = if polls.last_ticks == 0 { 0 } else { polls.idle_ticks(start_ticks) };
        polls.last_ticks = 0;
        if idle_ticks >= PAUSE_TICKS {
            self.aggregate(region, 0, idle_ticks, start_ticks..start_ticks);
        }
    }

    #[inline]
    fn aggregate(&mut self, region: u32, calls: u64, spin_ticks: u64, ticks: Range<u64>) {
        let window_end = self.window_end();
        let polls = &mut self.wrapped().polls;
        if polls.window_end != window_end {
            polls.count = 0;
        }

        let known =
            polls.places[..polls.count].iter().find(|place| place.region == region).copied();
        let known = known.filter(|_| !self.has_ended_timeline());
        let Some(place) = known.or_else(|| self.add_place(region, ticks.start)) else {
            if self.has_ended_timeline() {
                self.count(region, calls as i64);
            }
            return;
        };
        let aggregate =
            self.events().window.payload()[place.aggregate_offset as usize..].as_chunks_mut().0;
        if let Some([count, inside, spin, span]) = aggregate.first_chunk_mut() {
            let add = |field: &mut [u8; 8], more: u64| {
                *field = (u64::from_le_bytes(*field) + more).to_le_bytes()
            };
            *span = ticks.end.saturating_sub(place.first_ticks).to_le_bytes();
            add(inside, ticks.end.saturating_sub(ticks.start));
            add(spin, spin_ticks);
            add(count, calls);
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
        // The low half of a record's first word is its length, and the aggregate comes last.
        let length =
            u16::from_le_bytes(*self.events().window.payload()[start as usize..].first_chunk()?);
        let window_end = self.window_end();
        let aggregate_offset =
            start + WORD_BYTES as u32 + u32::from(length) - size_of::<Aggregate>() as u32;
        let place = Place { region, aggregate_offset, first_ticks: window_end.1 };
        let polls = &mut self.wrapped().polls;
        polls.count %= PLACES;
        polls.places[polls.count] = place;
        polls.count += 1;
        polls.window_end = window_end;
        Some(place)
    }
}
