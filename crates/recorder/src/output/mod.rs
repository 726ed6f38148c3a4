//! A process's two files: the live file, whose windows threads fill, and the log, to which full
//! windows are appended.

mod budget;
mod descriptor;
mod ledger;
mod window;

use core::ptr::NonNull;
use core::sync::atomic::{AtomicU64, Ordering};

use skewline_format::chunk::{self, Lane};
use skewline_format::files::{self, Stem};
use skewline_format::{SyncPoint, live};
use skewline_sys::arch::MAX_PAGE_BYTES;
use skewline_sys::signal::Blocked;
use skewline_sys::{Errno, Result, clock, file, memory};

use crate::Config;
use budget::Budget;
use descriptor::Descriptor;
pub(crate) use window::Window;

/// The header and the definitions window.
const FRONT_BYTES: usize = 64 << 10;
/// A thread's windows. The events window is small enough to stay in the second-level cache.
pub(crate) const SLOT_BYTES: usize = 192 << 10;
/// Holds the deepest sample.
const SAMPLES_BYTES: usize = 32 << 10;
const _: () = assert!(
    FRONT_BYTES.is_multiple_of(MAX_PAGE_BYTES) && SLOT_BYTES.is_multiple_of(MAX_PAGE_BYTES)
);

pub(crate) struct Output {
    pub(crate) header: &'static live::Header,
    pub(crate) budget: Budget,
    live: Descriptor,
    log: Descriptor,
    /// Includes appends that are under way.
    log_bytes: AtomicU64,
}

impl Output {
    /// Creates the files under the first free image number, and returns the definitions window.
    pub(crate) fn create(config: &'static Config, stem: &mut Stem) -> Result<(Output, Window)> {
        let budget = Budget::open(config)?;
        // A reader finishes no image of a process that is still running, so the earlier logs exist.
        let log = loop {
            match Descriptor::create(
                config,
                stem,
                files::LOG_SUFFIX,
                libc::O_WRONLY | libc::O_APPEND,
            ) {
                Err(Errno(libc::EEXIST)) => stem.image += 1,
                result => break result?,
            }
        };
        let live = Descriptor::create(config, stem, files::LIVE_SUFFIX, libc::O_RDWR)?;
        let front = map_range(&live, 0, FRONT_BYTES)?;
        // SAFETY: the mapping is zeroed, ours, and never unmapped.
        let (header, definitions) = unsafe {
            let window = Window::new(
                front.add(live::HEADER_BYTES),
                FRONT_BYTES - live::HEADER_BYTES,
                Lane::DEFINITIONS,
            );
            (front.cast::<live::Header>().as_ref(), window)
        };
        header.magic.store(live::MAGIC, Ordering::Release);
        Ok((Output { header, budget, live, log, log_bytes: AtomicU64::new(0) }, definitions))
    }

    /// Grows the live file by slot number `index`, and returns its events and samples windows.
    pub(crate) fn add_slot(&self, index: usize) -> Result<(Window, Window)> {
        let start = map_range(&self.live, FRONT_BYTES + index * SLOT_BYTES, SLOT_BYTES)?;
        let events_bytes = SLOT_BYTES - SAMPLES_BYTES;
        // SAFETY: the two halves of a new mapping that is never unmapped.
        Ok(unsafe {
            (
                Window::new(start, events_bytes, Lane::EVENTS),
                Window::new(start.add(events_bytes), SAMPLES_BYTES, Lane::SAMPLES),
            )
        })
    }

    /// Grows the live file by one window, as large as `slots` slots from number `index` on.
    pub(crate) fn add_tally_window(&self, index: usize, slots: usize) -> Result<Window> {
        let start = map_range(&self.live, FRONT_BYTES + index * SLOT_BYTES, slots * SLOT_BYTES)?;
        // SAFETY: a new mapping that is never unmapped.
        Ok(unsafe { Window::new(start, slots * SLOT_BYTES, Lane::TALLIES) })
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.header.failure.load(Ordering::Relaxed) != 0
    }

    /// Appends a chunk. After one failure nothing more is written, so the log has no holes.
    pub(crate) fn append(
        &self,
        header: chunk::Header,
        payload: &[u8],
        blocked: &Blocked,
    ) -> Result<()> {
        if let failure @ 1.. = self.header.failure.load(Ordering::Relaxed) {
            return Err(Errno(failure as i32));
        }
        let (ticks, monotonic_ns) = clock::sync_point();
        let header =
            chunk::Header { sync: SyncPoint { ticks, monotonic_ns }, ..header }.for_plain(payload);
        let bytes = (chunk::HEADER_BYTES + payload.len()) as u64;
        file::check_size_limit(self.log_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes)
            .and_then(|()| self.budget.spend(bytes as usize, blocked))
            .and_then(|()| self.log.get()?.write_parts([&header.encode(), payload]))
            .inspect_err(|&errno| self.fail(errno))
    }

    /// Notes that recording stops here, and why.
    pub(crate) fn fail(&self, Errno(errno): Errno) {
        if self
            .header
            .failure
            .compare_exchange(0, errno as u32, Ordering::Relaxed, Ordering::Relaxed)
            .is_ok()
        {
            self.header.failure_ticks.store(clock::ticks(), Ordering::Relaxed);
        }
    }

    /// For a forked child, which has files of its own.
    pub(crate) fn close(&self) {
        self.live.close();
        self.log.close();
    }
}

fn map_range(live: &Descriptor, offset: usize, bytes: usize) -> Result<NonNull<u8>> {
    file::check_size_limit((offset + bytes) as u64)?;
    let file = live.get()?;
    file.reserve(offset, bytes)?;
    memory::share(&file, offset, bytes)
}
