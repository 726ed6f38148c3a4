//! The writing end of a window; [`live::Window`] says what a reader may rely on.

use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Relaxed, Release};

use skewline_format::chunk::{self, Stream};
use skewline_format::live;
use skewline_format::payload::{self, MAX_WORD_TICKS, WORD_BYTES};
use skewline_format::record::Record;
use skewline_sys::signal::Blocked;
use skewline_sys::{Result, memory};

use super::Output;

/// A window starts small, so that an idle thread or a short process holds little disk. It gives way
/// to a larger one as data passes through it. Both sizes include the header.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    /// A multiple of the header's size, which is a cache line.
    pub(super) bytes: usize,
    most_bytes: usize,
}

impl Sizes {
    /// With the file's header and the first thread's two windows, this fills a page.
    pub(super) const DEFINITIONS: Sizes = Sizes { bytes: 3328, most_bytes: 64 << 10 };
    /// The largest is small enough to stay in the second-level cache.
    pub(crate) const EVENTS: Sizes = Sizes { bytes: 256, most_bytes: 152 << 10 };
    /// The largest holds the deepest sample.
    pub(crate) const SAMPLES: Sizes = Sizes { bytes: 256, most_bytes: 32 << 10 };
    /// A larger window would not fit in a chunk.
    pub(crate) const MAX_BYTES: usize = 3 << 20;

    /// For a window whose owner knows places in it, and so replaces it itself.
    pub(crate) fn fixed(bytes: usize) -> Sizes {
        let bytes = bytes.min(Sizes::MAX_BYTES);
        Sizes { bytes, most_bytes: bytes }
    }
}

/// A window is this many times as large as the one before, which has passed on as many fillings. So
/// windows take about as much disk as their data.
pub(crate) const GROWTH: usize = 4;

pub(crate) struct Window {
    /// The header, which the payload follows.
    start: NonNull<u8>,
    pub(crate) last_ticks: u64,
    pub(crate) capacity_bytes: u32,
    /// What has to fit after the next flush.
    wanted_bytes: u32,
    flushed_bytes: usize,
    sizes: Sizes,
}

// SAFETY: a window owns its part of the mapping.
unsafe impl Send for Window {}

impl Window {
    /// # Safety
    /// The bytes at `start` are zeroed, aligned, this window's alone, and never unmapped.
    pub(super) unsafe fn new(start: NonNull<u8>, sizes: Sizes, stream: Stream) -> Window {
        let window = Window {
            start,
            last_ticks: 0,
            capacity_bytes: (sizes.bytes - live::WINDOW_HEADER_BYTES) as u32,
            wanted_bytes: 0,
            flushed_bytes: 0,
            sizes,
        };
        window.shared().stream.store(stream.0.into(), Relaxed);
        window.shared().capacity_bytes.store(window.capacity_bytes, Release);
        window
    }

    /// Lends `body` a small window that is in no file.
    pub(crate) fn with_scratch(body: impl FnOnce(&mut Window)) {
        let mut room = [0u64; 64];
        let (bytes, start) = (size_of_val(&room), NonNull::from(&mut room).cast());
        // SAFETY: the window does not outlive its room.
        let mut window = unsafe { Window::new(start, Sizes::fixed(bytes), Stream::EVENTS) };
        window.assign(0, skewline_sys::clock::ticks());
        body(&mut window);
    }

    /// Makes an empty window that chunk of its stream.
    pub(crate) fn set_sequence(&mut self, sequence: u32) {
        self.shared().sequence.store(sequence, Release);
    }

    #[inline(always)]
    fn shared(&self) -> &live::Window {
        // SAFETY: see `new`.
        unsafe { self.start.cast().as_ref() }
    }

    #[inline(always)]
    pub(crate) fn payload(&mut self) -> &mut [u8] {
        // SAFETY: see `new`.
        unsafe {
            core::slice::from_raw_parts_mut(
                self.start.add(live::WINDOW_HEADER_BYTES).as_ptr(),
                self.capacity_bytes as usize,
            )
        }
    }

    /// Puts private pages in the window's place, in a forked child that has not inherited it.
    pub(crate) fn fill_hole(&self) {
        let start = self.start.addr().get();
        memory::fill_holes(start..start + self.sizes.bytes);
    }

    #[inline(always)]
    pub(crate) fn used_bytes(&self) -> u32 {
        self.shared().used_bytes.load(Relaxed)
    }

    /// Gives the empty window to a thread.
    pub(crate) fn assign(&mut self, thread: u32, ticks: u64) {
        self.last_ticks = ticks;
        self.shared().first_ticks.store(ticks, Relaxed);
        self.shared().sequence.store(0, Relaxed);
        self.shared().thread.store(thread, Release);
    }

    /// Drops the contents, and makes the window that chunk of a thread.
    pub(crate) fn recycle(&mut self, thread: u32, sequence: u32, ticks: u64) {
        self.shared().used_bytes.store(0, Release);
        self.assign(thread, ticks);
        self.set_sequence(sequence);
    }

    pub(crate) fn sequence(&self) -> u32 {
        self.shared().sequence.load(Relaxed)
    }

    /// Has this empty window go on with the stream of one that has just been flushed.
    pub(crate) fn follow(&mut self, earlier: &Window) {
        self.assign(earlier.shared().thread.load(Relaxed), earlier.last_ticks);
        self.shared().sequence.store(earlier.shared().sequence.load(Relaxed), Release);
    }

    pub(crate) fn mapped_bytes(&self) -> usize {
        self.sizes.bytes
    }

    /// Writes an enter or exit word, unless the step to `ticks` is too long for one.
    ///
    /// # Safety
    /// `used_bytes` is the current value, and is less than the capacity.
    #[inline(always)]
    pub(crate) unsafe fn push_word(&mut self, used_bytes: u32, region: u32, ticks: u64) -> bool {
        let step = ticks.wrapping_sub(self.last_ticks);
        if step > MAX_WORD_TICKS {
            return false;
        }
        // SAFETY: the caller has checked for room, and offsets are multiples of a word.
        unsafe {
            self.payload()
                .as_mut_ptr()
                .add(used_bytes as usize)
                .cast::<u32>()
                .write(payload::word(region, step))
        };
        self.shared().used_bytes.store(used_bytes + WORD_BYTES as u32, Release);
        self.last_ticks = ticks;
        true
    }

    /// Writes a record, unless it does not fit. Time never runs backwards in a stream.
    #[inline]
    pub(crate) fn push(&mut self, record: &Record, ticks: u64) -> bool {
        self.push_after(record, ticks.saturating_sub(self.last_ticks))
    }

    /// Writes a record `step` ticks after the last event. Inlined, it encodes just that kind.
    #[inline(always)]
    pub(crate) fn push_after(&mut self, record: &Record, step: u64) -> bool {
        let used_bytes = self.used_bytes();
        let room = self.payload().get_mut(used_bytes as usize..).unwrap_or_default();
        let encoded = payload::try_encode(record, step, room);
        let Ok(bytes) = encoded.inspect_err(|&bytes| self.expect(bytes)) else { return false };
        self.shared().used_bytes.store(used_bytes + bytes as u32, Release);
        self.last_ticks += step;
        true
    }

    /// Has the next flush make room for `bytes` more. A push that fails asks for its own.
    #[inline]
    pub(crate) fn expect(&mut self, bytes: usize) {
        self.wanted_bytes = self.wanted_bytes.saturating_add(bytes as u32);
    }

    /// Moves the contents to the log, and goes on in a larger window if it is time. On failure they
    /// stay here, where a reader finds them.
    pub(crate) fn flush(&mut self, output: &Output, blocked: &Blocked) -> Result<()> {
        self.append(output, blocked)?;
        let Sizes { bytes, most_bytes } = self.sizes;
        let wanted_bytes = core::mem::take(&mut self.wanted_bytes) as usize;
        let least_bytes = (live::WINDOW_HEADER_BYTES + 2 * wanted_bytes).min(most_bytes);
        let grow = |window: &mut Window| {
            let bytes = (GROWTH * bytes).max(least_bytes.next_power_of_two()).min(most_bytes);
            let stream = Stream(window.shared().stream.load(Relaxed) as u8);
            let mut larger = output.add_window(stream, Sizes { bytes, most_bytes }, blocked)?;
            // Its page faults then count as ours, and not as the program's.
            larger.payload().fill(0);
            larger.follow(window);
            *window = larger;
            Ok(())
        };
        if bytes < least_bytes {
            return grow(self).inspect_err(|&errno| output.fail(errno));
        }
        if bytes < most_bytes && self.flushed_bytes >= GROWTH * bytes && !output.budget.is_tight() {
            // The small one serves as well, if there is no room for another.
            self.flushed_bytes = 0;
            let _ = grow(self);
        }
        Ok(())
    }

    fn append(&mut self, output: &Output, blocked: &Blocked) -> Result<()> {
        let used_bytes = self.used_bytes().min(self.capacity_bytes) as usize;
        if used_bytes == 0 {
            return Ok(());
        }
        let shared = self.shared();
        let header = chunk::Header {
            stream: Stream(shared.stream.load(Relaxed) as u8),
            thread: shared.thread.load(Relaxed),
            sequence: shared.sequence.load(Relaxed),
            first_ticks: shared.first_ticks.load(Relaxed),
            last_ticks: self.last_ticks,
            ..Default::default()
        };
        output.append(header, &self.payload()[..used_bytes], blocked)?;
        self.flushed_bytes += used_bytes;
        let shared = self.shared();
        shared.used_bytes.store(0, Release);
        shared.first_ticks.store(self.last_ticks, Release);
        shared.sequence.store(header.sequence.wrapping_add(1), Release);
        Ok(())
    }
}
