//! A process's two files: the live file, whose windows threads fill, and the log, to which full
//! windows are appended.

mod budget;
mod descriptor;
mod live;
mod local;
mod size_counter;
mod window;

use core::sync::atomic::{AtomicU64, Ordering};

use skewline_format::SyncPoint;
use skewline_format::chunk::{self, Stream};
use skewline_format::files::{self, Stem};
use skewline_format::live::{Header, MAGIC};
use skewline_sys::signal::Blocked;
use skewline_sys::{Errno, Result, clock, file};

use crate::Config;
pub(crate) use budget::Budget;
use descriptor::Descriptor;
use live::LiveFile;
pub(crate) use window::{GROWTH, Sizes, Window};

pub(crate) struct Output {
    pub(crate) header: &'static Header,
    pub(crate) budget: Budget,
    live: LiveFile,
    log: Descriptor,
    /// Includes appends that are under way.
    log_bytes: AtomicU64,
}

impl Output {
    /// Creates the files under the first free image number, and returns the definitions window.
    pub(crate) fn create(config: &'static Config, stem: &mut Stem) -> Result<(Output, Window)> {
        let blocked = &Blocked::all();
        let budget = Budget::open(config, blocked)?;
        // A reader finishes no image of a process that is still running, so the earlier logs exist.
        let log = loop {
            match Descriptor::create(
                config,
                stem,
                files::LOG_SUFFIX,
                libc::O_WRONLY | libc::O_APPEND | libc::O_EXCL,
            ) {
                Err(Errno(libc::EEXIST)) => stem.image += 1,
                result => break result?,
            }
        };
        let is_new = if local::link_live_file(config, stem) { 0 } else { libc::O_EXCL };
        let live = Descriptor::create(config, stem, files::LIVE_SUFFIX, libc::O_RDWR | is_new)?;
        let (live, header) = LiveFile::new(live)?;
        let output = Output { header, budget, live, log, log_bytes: AtomicU64::new(0) };
        let definitions = output.add_window(Stream::DEFINITIONS, Sizes::DEFINITIONS, blocked)?;
        header.magic.store(MAGIC, Ordering::Release);
        Ok((output, definitions))
    }

    pub(crate) fn add_window(
        &self,
        stream: Stream,
        sizes: Sizes,
        blocked: &Blocked,
    ) -> Result<Window> {
        self.live.add_window(stream, sizes, &self.budget, blocked)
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
        self.live.descriptor.close();
        self.log.close();
    }
}
