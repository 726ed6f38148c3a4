//! A thread's counts stream: totals that are counted up in place, and so are exact after a kill.
//!
//! A hook may hold the address of a count at any moment. So a full window stays where it is until
//! the thread ends, and another is added.

use core::ptr::NonNull;

use skewline_format::Wide;
use skewline_format::chunk::Stream;
use skewline_format::payload::{self, WORD_BYTES};
use skewline_format::record::Record;
use skewline_sys::memory::Vector;
use skewline_sys::signal::Blocked;
use skewline_sys::{Errno, Result, clock};

use super::{Recording, Thread};
use crate::Process;
use crate::output::{GROWTH, Sizes, Window};

/// The first window holds about 14 functions.
const FIRST_BYTES: usize = 512;
const MAX_WINDOWS: usize = 28;

/// What a thread knows about one region.
#[derive(Clone, Copy, Default)]
pub(super) struct Account {
    /// Of the recorded calls since it was last judged.
    pub calls: u64,
    pub own_ticks: u64,
    pub heat: Heat,
    /// Some of its polls may not have been timed.
    pub is_estimated: bool,
    /// Where its calls without events are counted. Their ticks follow.
    count: Option<NonNull<u64>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Heat {
    #[default]
    Cold,
    /// It is to be switched at its next call.
    Due,
    Hot,
    /// It is no instrumented function.
    Exempt,
}

#[derive(Default)]
pub(super) struct Counts {
    /// The first `used` are in use, and their places are their sequence numbers.
    windows: [Option<Window>; MAX_WINDOWS],
    used: usize,
    /// Whether any call has been counted.
    pub is_in_use: bool,
    /// By region.
    pub accounts: Vector<Account>,
}

impl Counts {
    pub(super) fn reset(&mut self) {
        (self.used, self.is_in_use) = (0, false);
        self.accounts.clear();
    }

    /// For a thread that has ended. False if a window could not be emptied.
    pub(super) fn flush(&mut self, process: &Process, blocked: &Blocked) -> bool {
        self.windows
            .iter_mut()
            .flatten()
            .all(|window| window.flush(&process.output, blocked).is_ok())
    }

    /// See [`Thread::leave_parent`].
    pub(super) fn fill_holes(&self) {
        self.windows.iter().flatten().for_each(Window::fill_hole);
    }

    /// `None` if there is no memory.
    #[inline(always)]
    pub(super) fn account(&mut self, region: u32) -> Option<&mut Account> {
        if region as usize >= self.accounts.len() {
            self.add_accounts(region).ok()?;
        }
        self.accounts.get_mut(region as usize)
    }

    #[cold]
    fn add_accounts(&mut self, region: u32) -> Result<()> {
        let _blocked = Blocked::all();
        (self.accounts.len()..=region as usize)
            .try_for_each(|_| self.accounts.push(Account::default()))
    }

    /// Writes a record that ends in `N` wide fields, and returns where they are. `record` is given
    /// the padding that aligns them.
    fn add<'a, const N: usize>(
        &mut self,
        thread: &Thread,
        record: impl Fn(&'static [u8]) -> Record<'a>,
    ) -> Result<NonNull<[u64; N]>> {
        let (ticks, blocked) = (clock::ticks(), Blocked::all());
        self.is_in_use = true;
        loop {
            let Some(Some(window)) = self.windows[..self.used].last_mut() else {
                self.next_window(thread, ticks, &blocked)?;
                continue;
            };
            let (step, mut trial) = (ticks.saturating_sub(window.last_ticks), [0; 96]);
            payload::encode(&record(&[]), step, &mut trial).ok_or(Errno(libc::EINVAL))?;
            // The low half of a record's first word is its length.
            let length = usize::from(u16::from_le_bytes([trial[0], trial[1]]));
            let end = window.used_bytes() as usize + WORD_BYTES + length;
            let padding = &[0; 8][..end.next_multiple_of(8) - end];
            if window.push_after(&record(padding), step) {
                return Ok(
                    NonNull::from(&mut window.payload()[end + padding.len() - 8 * N..]).cast()
                );
            }
            self.next_window(thread, ticks, &blocked)?;
        }
    }

    fn next_window(&mut self, thread: &Thread, ticks: u64, blocked: &Blocked) -> Result<()> {
        let index = self.used;
        let window = match self.windows.get_mut(index).ok_or(Errno(libc::ENOMEM))? {
            Some(window) => window,
            vacant => {
                let sizes = Sizes::fixed(FIRST_BYTES.saturating_mul(GROWTH.pow(index as u32)));
                vacant.insert(thread.process.output.add_window(Stream::COUNTS, sizes, blocked)?)
            }
        };
        window.assign(thread.id(), ticks);
        window.set_sequence(index as u32);
        self.used += 1;
        Ok(())
    }
}

impl Recording {
    #[inline(always)]
    pub(super) fn counts(&mut self) -> &mut Counts {
        // SAFETY: the gate admits one `Recording` at a time.
        unsafe { &mut *self.thread.counts.get() }
    }

    /// As [`Counts::add`]. `None` once recording has failed.
    #[cold]
    pub(super) fn add_counts<'a, const N: usize>(
        &mut self,
        record: impl Fn(&'static [u8]) -> Record<'a>,
    ) -> Option<NonNull<[u64; N]>> {
        let thread = self.thread;
        self.counts().add(thread, record).inspect_err(|&errno| self.give_up(errno)).ok()
    }

    pub(super) fn give_up(&mut self, errno: Errno) {
        self.thread.process.output.fail(errno);
        self.stop();
    }

    /// Counts calls that have no events, and returns where. `None` once recording has failed.
    #[inline]
    pub(super) fn count(&mut self, region: u32, calls: i64) -> Option<NonNull<u64>> {
        let known = self.counts().accounts.get(region as usize).and_then(|account| account.count);
        let count = known.or_else(|| self.add_count(region))?;
        // A handler that takes the shortcut meanwhile must not lose its call.
        // SAFETY: the count is aligned, and its window stays mapped.
        unsafe { skewline_sys::arch::add_in_place(count.as_ptr(), calls as u64) };
        Some(count)
    }

    #[cold]
    fn add_count(&mut self, region: u32) -> Option<NonNull<u64>> {
        let Some(&mut Account { heat, .. }) = self.counts().account(region) else {
            self.give_up(Errno(libc::ENOMEM));
            return None;
        };
        let is_hot = (heat == Heat::Hot).into();
        let record =
            |padding| Record::Counted { region, is_hot, padding, calls: Wide(0), ticks: Wide(0) };
        let count = self.add_counts::<2>(record)?.cast();
        self.counts().account(region)?.count = Some(count);
        Some(count)
    }
}
