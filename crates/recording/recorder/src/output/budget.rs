//! The bytes that a process may write.
//!
//! All processes of a run draw on one [`size_counter`], in grants that grow with what they have written
//! and shrink with what is left.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use skewline_format::bounds::{FREE_PARTS, timeline_bytes, utmost_bytes};
use skewline_format::manifest;
use skewline_sys::arch::MAX_PAGE_BYTES;
use skewline_sys::lock::Lock;
use skewline_sys::signal::Blocked;
use skewline_sys::{Errno, Result, file};

use super::size_counter;
use crate::Config;

/// The least that a grant has to spare, so that small chunks do not each need one.
const SPARE_BYTES: u64 = 4 << 10;
const MAX_SPARE_BYTES: u64 = 32 << 20;
const MAX_CREDIT_BYTES: u64 = 1 << 20;
/// The first page of the live file, and the block that the log has begun.
const FIRST_BYTES: usize = MAX_PAGE_BYTES + 4096;
/// Less than this is not worth giving back.
const REFUND_BYTES: u64 = 64 << 10;

pub(crate) struct Budget {
    config: &'static Config,
    run_bytes: u64,
    process_bytes: u64,
    /// What the disk can spare.
    room_bytes: u64,
    /// The first limit that left no room for the timeline, or 0.
    reached_bytes: AtomicU64,
    account: Lock<Account>,
}

#[derive(Default)]
struct Account {
    spent_bytes: u64,
    granted_bytes: u64,
    /// The part of the grants that the size counter does not show yet, since it could not be changed.
    owed_bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Timeline,
    Samples,
    Totals,
}

impl Budget {
    /// Pays for a process's two files.
    pub(super) fn open(config: &'static Config, blocked: &Blocked) -> Result<Budget> {
        let budget = Budget::new(config);
        budget.spend(FIRST_BYTES, blocked).map(|()| budget)
    }

    pub(crate) fn new(config: &'static Config) -> Budget {
        let run_bytes = config.number(manifest::MAX_SIZE).unwrap_or(u64::MAX);
        Budget {
            config,
            run_bytes,
            process_bytes: config.number(manifest::MAX_PROCESS_SIZE).unwrap_or(run_bytes),
            room_bytes: config.number(manifest::ROOM).unwrap_or(u64::MAX),
            reached_bytes: AtomicU64::new(0),
            account: Lock::new(Account::default()),
        }
    }

    /// Whether there is no more room for events.
    pub(crate) fn is_tight(&self) -> bool {
        self.reached_bytes.load(Relaxed) != 0
    }

    /// The limit that was reached, and whether it is this process's own.
    pub(crate) fn reached(&self) -> (u64, bool) {
        let limit_bytes = self.reached_bytes.load(Relaxed);
        (limit_bytes, limit_bytes < self.run_bytes)
    }

    /// Whether a chunk of the timeline may be appended.
    pub(crate) fn admits_timeline(&self, bytes: usize, blocked: &Blocked) -> bool {
        let mut account = self.account.lock(blocked);
        !self.is_tight() && self.cover(&mut account, bytes as u64, Purpose::Timeline).is_ok()
    }

    /// The same for samples, which go on after the timeline but must leave room for totals.
    pub(crate) fn admits_samples(&self, bytes: usize, blocked: &Blocked) -> bool {
        self.cover(&mut self.account.lock(blocked), bytes as u64, Purpose::Samples).is_ok()
    }

    pub(crate) fn spent_bytes(&self, blocked: &Blocked) -> u64 {
        self.account.lock(blocked).spent_bytes
    }

    /// Call this before a file grows.
    pub(crate) fn spend(&self, bytes: usize, blocked: &Blocked) -> Result<()> {
        let mut account = self.account.lock(blocked);
        self.cover(&mut account, bytes as u64, Purpose::Totals)?;
        account.spent_bytes += bytes as u64;
        Ok(())
    }

    /// Leaves what has not been spent to other processes.
    pub(crate) fn settle(&self, blocked: &Blocked) {
        let mut account = self.account.lock(blocked);
        let unused_bytes =
            (account.granted_bytes - account.spent_bytes).saturating_sub(account.owed_bytes);
        let refund = |taken_bytes: u64| taken_bytes.saturating_sub(unused_bytes);
        if unused_bytes >= REFUND_BYTES && size_counter::update(self.config, refund).is_ok() {
            account.granted_bytes -= unused_bytes;
        }
    }

    fn cover(&self, account: &mut Account, bytes: u64, purpose: Purpose) -> Result<()> {
        let total_bytes = account.spent_bytes + bytes;
        self.check(total_bytes, self.process_bytes, purpose)?;
        match total_bytes.checked_sub(account.granted_bytes) {
            Some(lacking_bytes @ 1..) => self.draw(account, lacking_bytes, purpose),
            _ => Ok(()),
        }
    }

    fn check(&self, total_bytes: u64, limit_bytes: u64, purpose: Purpose) -> Result<()> {
        if total_bytes <= timeline_bytes(limit_bytes) {
            return Ok(());
        }
        let _ = self.reached_bytes.compare_exchange(0, limit_bytes, Relaxed, Relaxed);
        let most_bytes = match purpose {
            Purpose::Timeline => 0,
            Purpose::Samples => utmost_bytes(limit_bytes, self.room_bytes) / 16 * 15,
            Purpose::Totals => utmost_bytes(limit_bytes, self.room_bytes),
        };
        if total_bytes <= most_bytes { Ok(()) } else { Err(Errno(libc::EDQUOT)) }
    }

    /// What the disk has lost since the run's start, which stands in for a size counter that is out of
    /// reach. Only the default limit is a share of the disk.
    fn seen_taken_bytes(&self) -> Option<u64> {
        let is_default = self.run_bytes == self.room_bytes && self.room_bytes != u64::MAX;
        let free_bytes = file::free_bytes(self.config.directory).ok();
        let first_free_bytes = self.room_bytes.saturating_mul(FREE_PARTS);
        Some(first_free_bytes.saturating_sub(free_bytes.filter(|_| is_default)?))
    }

    #[cold]
    #[inline(never)]
    fn draw(&self, account: &mut Account, lacking_bytes: u64, purpose: Purpose) -> Result<()> {
        let mut grant = Ok(0);
        let take = |taken_bytes: u64| {
            let taken_bytes = taken_bytes.saturating_add(account.owed_bytes);
            let total_bytes = taken_bytes.saturating_add(lacking_bytes);
            let share_bytes = timeline_bytes(self.run_bytes).saturating_sub(total_bytes) / 32;
            let spare_bytes = share_bytes
                .min(account.spent_bytes)
                .clamp(SPARE_BYTES, MAX_SPARE_BYTES)
                .min(utmost_bytes(self.run_bytes, self.room_bytes).saturating_sub(total_bytes));
            grant = self
                .check(total_bytes, self.run_bytes, purpose)
                .map(|()| lacking_bytes + spare_bytes);
            taken_bytes.saturating_add(grant.unwrap_or(0))
        };
        if size_counter::update(self.config, take).is_ok() {
            account.owed_bytes = 0;
            account.granted_bytes += grant?;
        } else {
            // The process's own limit still holds, and the size counter is told at the next grant.
            let credit_bytes = lacking_bytes + account.spent_bytes.min(MAX_CREDIT_BYTES);
            let taken_bytes = self.seen_taken_bytes().unwrap_or(account.spent_bytes);
            self.check(taken_bytes.saturating_add(credit_bytes), self.run_bytes, purpose)?;
            account.owed_bytes += credit_bytes;
            account.granted_bytes += credit_bytes;
        }
        Ok(())
    }
}
