//! The writing end of a window; [`live::Window`] says what a reader may rely on.

use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Relaxed, Release};

use skewline_format::chunk::{self, Lane};
use skewline_format::live;
use skewline_format::record::Record;
use skewline_format::stream::{self, MAX_WORD_TICKS, WORD_BYTES};
use skewline_sys::Result;
use skewline_sys::signal::Blocked;

use super::Output;

pub(crate) struct Window {
    /// The header, which the payload follows.
    start: NonNull<u8>,
    pub(crate) last_ticks: u64,
    pub(crate) capacity_bytes: u32,
}

// SAFETY: a window owns its part of the mapping.
unsafe impl Send for Window {}

impl Window {
    /// # Safety
    /// The `bytes` at `start` are zeroed, aligned, this window's alone, and never unmapped.
    pub(super) unsafe fn new(start: NonNull<u8>, bytes: usize, lane: Lane) -> Window {
        let window = Window {
            start,
            last_ticks: 0,
            capacity_bytes: (bytes - live::WINDOW_HEADER_BYTES) as u32,
        };
        window.shared().lane.store(lane.0.into(), Relaxed);
        window.shared().capacity_bytes.store(window.capacity_bytes, Release);
        window
    }

    /// Lends `body` a small window that is in no file.
    pub(crate) fn with_scratch(body: impl FnOnce(&mut Window)) {
        let mut room = [0u64; 64];
        let (bytes, start) = (size_of_val(&room), NonNull::from(&mut room).cast());
        // SAFETY: the window does not outlive its room.
        let mut window = unsafe { Window::new(start, bytes, Lane::EVENTS) };
        window.assign(0, skewline_sys::clock::ticks());
        body(&mut window);
    }

    /// Makes a window of the last `bytes` of this one, which has never been written to.
    pub(crate) fn split_off(&mut self, bytes: usize, lane: Lane) -> Window {
        self.capacity_bytes -= bytes as u32;
        // SAFETY: those bytes are no longer this window's.
        let tail = unsafe { Window::new(self.start.add(self.mapped_bytes()), bytes, lane) };
        self.shared().capacity_bytes.store(self.capacity_bytes, Release);
        tail
    }

    /// Makes an empty window that chunk of that lane.
    pub(crate) fn relabel(&mut self, lane: Lane, sequence: u32) {
        self.shared().lane.store(lane.0.into(), Relaxed);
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

    pub(crate) fn start(&self) -> NonNull<u8> {
        self.start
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

    /// Has this empty window go on with the lane of one that has just been flushed.
    pub(crate) fn follow(&mut self, earlier: &Window) {
        self.assign(earlier.shared().thread.load(Relaxed), earlier.last_ticks);
        self.shared().sequence.store(earlier.shared().sequence.load(Relaxed), Release);
    }

    pub(crate) fn mapped_bytes(&self) -> usize {
        live::WINDOW_HEADER_BYTES + self.capacity_bytes as usize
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
                .write(stream::word(region, step))
        };
        self.shared().used_bytes.store(used_bytes + WORD_BYTES as u32, Release);
        self.last_ticks = ticks;
        true
    }

    /// Writes a record, unless it does not fit. Time never runs backwards in a lane.
    #[inline]
    pub(crate) fn push(&mut self, record: &Record, ticks: u64) -> bool {
        self.push_after(record, ticks.saturating_sub(self.last_ticks))
    }

    /// Writes a record `step` ticks after the last event. Inlined, it encodes just that kind.
    #[inline(always)]
    pub(crate) fn push_after(&mut self, record: &Record, step: u64) -> bool {
        let used_bytes = self.used_bytes();
        let room = self.payload().get_mut(used_bytes as usize..).unwrap_or_default();
        let Some(bytes) = stream::encode(record, step, room) else { return false };
        self.shared().used_bytes.store(used_bytes + bytes as u32, Release);
        self.last_ticks += step;
        true
    }

    /// Moves the contents to the log. On failure they stay here, where a reader finds them.
    pub(crate) fn flush(&mut self, output: &Output, blocked: &Blocked) -> Result<()> {
        let used_bytes = self.used_bytes().min(self.capacity_bytes) as usize;
        if used_bytes == 0 {
            return Ok(());
        }
        let shared = self.shared();
        let header = chunk::Header {
            lane: Lane(shared.lane.load(Relaxed) as u8),
            thread: shared.thread.load(Relaxed),
            sequence: shared.sequence.load(Relaxed),
            first_ticks: shared.first_ticks.load(Relaxed),
            last_ticks: self.last_ticks,
            ..Default::default()
        };
        output.append(header, &self.payload()[..used_bytes], blocked)?;
        let shared = self.shared();
        shared.used_bytes.store(0, Release);
        shared.first_ticks.store(self.last_ticks, Release);
        shared.sequence.store(header.sequence.wrapping_add(1), Release);
        Ok(())
    }
}
