//! Counting up [aggregates](skewline_format::aggregate), in a stream of their own.
//!
//! They leave the events stream alone, so a call inside an MPI call or between two polls changes
//! nothing there.

use core::ffi::CStr;
use core::ptr::NonNull;

use skewline_format::aggregate::{self, Family};
use skewline_format::chunk::Stream;
use skewline_format::payload::WORD_BYTES;
use skewline_format::record::{Record, sample_flags};
use skewline_sys::memory;
use skewline_sys::signal::Blocked;

use super::Recording;
use crate::Process;
use crate::output::{GROWTH, Sizes, Window};

const FIRST_BYTES: usize = 2 << 10;
const MAX_VALUES: usize = 8;
/// No record is as short as this, so the index always has vacant entries.
const BYTES_PER_ENTRY: usize = 16;

/// Which aggregate is meant.
#[derive(Clone, Copy)]
pub struct Aggregate {
    pub family: &'static Family,
    /// From [`Recording::call_region`]. It belongs to one family only.
    pub region: u32,
    /// The id of a `Subject` record, or 0.
    pub subject: u32,
    /// The present time, or 0 to stay in the period of the thread's last aggregate.
    pub ticks: u64,
}

#[derive(Clone, Copy)]
struct Entry {
    region: u32,
    subject: u32,
    values_offset: u32,
    generation: u32,
}

#[derive(Default)]
pub(crate) struct Aggregates {
    /// It is added at first use, since most runs have no aggregates.
    window: Option<Window>,
    /// Entries of an earlier generation are vacant.
    index: &'static mut [Entry],
    pub(super) generation: u32,
    /// Where the generation's records start in the window.
    start_bytes: u32,
    period_end_ticks: u64,
    thread: u32,
}

impl Aggregates {
    pub(super) fn assign(&mut self, thread: u32, ticks: u64) {
        (self.thread, self.period_end_ticks) = (thread, 0);
        if let Some(window) = &mut self.window {
            window.assign(thread, ticks);
        }
    }

    /// False if the window could not be emptied.
    pub(super) fn flush(&mut self, process: &Process, blocked: &Blocked) -> bool {
        let is_flushed =
            self.window.as_mut().is_none_or(|it| it.flush(&process.output, blocked).is_ok());
        self.generation = self.following_generation();
        is_flushed
    }

    /// See [`super::Thread::leave_parent`].
    pub(super) fn fill_hole(&self) {
        self.window.iter().for_each(Window::fill_hole);
    }

    /// The entry that has the aggregate, or else the vacant one that would.
    #[inline(always)]
    fn entry(&mut self, aggregate: Aggregate) -> Option<&mut Entry> {
        let mask = self.index.len().wrapping_sub(1);
        // Regions are numbered in a row, so few pages of the index are touched.
        let mut place =
            aggregate.region.wrapping_add(aggregate.subject.wrapping_mul(0x9e37_79b1)) as usize;
        loop {
            let entry = self.index.get(place & mask)?;
            if entry.generation != self.generation
                || (entry.region, entry.subject) == (aggregate.region, aggregate.subject)
            {
                return self.index.get_mut(place & mask);
            }
            place += 1;
        }
    }

    /// Where its values lie for as long as the generation lasts.
    pub(super) fn values(&mut self, aggregate: Aggregate) -> Option<NonNull<u8>> {
        let generation = self.generation;
        let offset = self.entry(aggregate).filter(|it| it.generation == generation)?.values_offset;
        Some(NonNull::from(self.window.as_mut()?.payload().get_mut(offset as usize)?))
    }

    #[inline(always)]
    fn update<const N: usize>(
        &mut self,
        process: &Process,
        aggregate: Aggregate,
        change: impl FnOnce(&mut [i64; N]),
    ) {
        const { assert!(0 < N && N <= MAX_VALUES) };
        let (generation, is_current) = (self.generation, aggregate.ticks < self.period_end_ticks);
        let known =
            self.entry(aggregate).filter(|entry| is_current && entry.generation == generation);
        let offset =
            known.map(|entry| entry.values_offset).or_else(|| self.add(process, aggregate, N));
        if let (Some(offset), Some(window)) = (offset, &mut self.window) {
            let place =
                window.payload()[offset as usize..][..8 * N].as_mut_ptr().cast::<[i64; N]>();
            // SAFETY: the range has the size of the array.
            unsafe {
                let mut values = place.read_unaligned();
                change(&mut values);
                place.write_unaligned(values);
            }
        }
    }

    /// Writes an aggregate of zeros, and returns where its values are. `None` once recording has failed.
    #[inline(never)]
    fn add(&mut self, process: &Process, aggregate: Aggregate, count: usize) -> Option<u32> {
        let Aggregate { family, region, subject, .. } = aggregate;
        let last_ticks = self.window.as_ref().map(|window| window.last_ticks);
        let ticks = match aggregate.ticks {
            0 => last_ticks.unwrap_or_else(skewline_sys::clock::ticks),
            ticks => ticks,
        };
        if ticks >= self.period_end_ticks {
            self.period_end_ticks = aggregate::period_end(process.start_ticks, ticks);
            self.next_generation();
        }
        let values = &[0; 8 * MAX_VALUES][..8 * count];
        let record = Record::Aggregate { family: family.id, region, subject, values };
        let push = |aggregates: &mut Aggregates| {
            let window = aggregates.window.as_mut()?;
            let start = window.used_bytes();
            window.push(&record, ticks).then_some(())?;
            // The low half of a record's first word is its length, and the values come last.
            let length = u16::from_le_bytes(*window.payload()[start as usize..].first_chunk()?);
            Some(start + (WORD_BYTES + usize::from(length) - values.len()) as u32)
        };
        let values_offset = push(self).or_else(|| {
            self.make_room(process, ticks)?;
            push(self)
        })?;
        let generation = self.generation;
        *self.entry(aggregate)? = Entry { region, subject, values_offset, generation };
        Some(values_offset)
    }

    fn following_generation(&mut self) -> u32 {
        self.generation.checked_add(1).unwrap_or_else(|| {
            self.index.iter_mut().for_each(|entry| entry.generation = 0);
            1
        })
    }

    fn next_generation(&mut self) {
        self.generation = self.following_generation();
        self.start_bytes = self.window.as_ref().map_or(0, Window::used_bytes);
    }

    /// A window that one period fills gives way to a larger one. Otherwise a loop over that many
    /// paths would write a record for every call.
    #[cold]
    fn make_room(&mut self, process: &Process, ticks: u64) -> Option<()> {
        if process.output.has_failed() {
            return None;
        }
        let blocked = Blocked::all();
        self.flush(process, &blocked).then_some(())?;
        let bytes = self.window.as_ref().map_or(0, Window::mapped_bytes);
        if self.start_bytes == 0 && bytes < Sizes::MAX_BYTES {
            self.replace_window(process, (GROWTH * bytes).max(FIRST_BYTES), ticks, &blocked)
                .inspect_err(|&errno| process.output.fail(errno))
                .ok()?;
        }
        self.next_generation();
        Some(())
    }

    fn replace_window(
        &mut self,
        process: &Process,
        bytes: usize,
        ticks: u64,
        blocked: &Blocked,
    ) -> skewline_sys::Result<()> {
        let mut window =
            process.output.add_window(Stream::AGGREGATES, Sizes::fixed(bytes), blocked)?;
        let entries = (window.mapped_bytes() / BYTES_PER_ENTRY).next_power_of_two();
        let index = memory::allocate(entries * size_of::<Entry>())?.cast();
        match &self.window {
            Some(earlier) => window.follow(earlier),
            None => window.assign(self.thread, ticks),
        }
        self.window = Some(window);
        // SAFETY: the pages are new, large enough, and never unmapped; zeros are vacant entries.
        self.index = unsafe { NonNull::slice_from_raw_parts(index, entries).as_mut() };
        Ok(())
    }
}

impl Recording {
    /// Lets `change` count up the values of an aggregate. `N` is the same for all of a family.
    #[inline(always)]
    pub fn update_aggregate<const N: usize>(
        &mut self,
        aggregate: Aggregate,
        change: impl FnOnce(&mut [i64; N]),
    ) {
        // SAFETY: the gate admits one `Recording` at a time.
        unsafe { &mut *self.thread.aggregates.get() }.update(
            self.thread.process,
            aggregate,
            change,
        );
    }
}

/// For a call that gets no [`Recording`], as in a signal handler that has interrupted an event or
/// in a thread that is ending. Totals thus stay exact; only the path is lost.
impl Process {
    #[cold]
    pub fn pathless_region(&self, name: &'static CStr) -> Option<u32> {
        if self.output.has_failed() {
            return None;
        }
        self.code.call_region(self, name, (&[], sample_flags::PARTIAL), &Blocked::all())
    }

    #[cold]
    pub fn update_aggregate<const N: usize>(
        &self,
        aggregate: Aggregate,
        change: impl FnOnce(&mut [i64; N]),
    ) {
        if !self.output.has_failed() {
            self.aggregates.lock(&Blocked::all()).update(self, aggregate, change);
        }
    }
}
