//! The bytes that pass through a stream although no call says so.
//!
//! `getc_unlocked` and `putc_unlocked` are compiled into the program, and only move a pointer in the
//! `FILE`. So each wrapped call marks where the pointers are, and the next one counts the difference.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize};

use skewline_sys::keeping_errno;

/// glibc's `FILE`, whose layout is part of its ABI for the sake of those functions.
#[repr(C)]
pub struct Stream {
    flags: AtomicI32,
    read: AtomicUsize,
    read_end: AtomicUsize,
    read_base: AtomicUsize,
    write_base: AtomicUsize,
    write: AtomicUsize,
    _write_end: AtomicUsize,
    buffer: AtomicUsize,
    buffer_end: AtomicUsize,
    _others: [AtomicUsize; 5],
    descriptor: AtomicI32,
    _state: [AtomicUsize; 9],
    /// Positive once the stream is one of wide characters.
    mode: AtomicI32,
}

const _: () = assert!(
    core::mem::offset_of!(Stream, descriptor) == 112 && core::mem::offset_of!(Stream, mode) == 192
);

unsafe extern "C" {
    #[link_name = "_IO_2_1_stdin_"]
    pub safe static STDIN: Stream;
    #[link_name = "_IO_2_1_stdout_"]
    pub safe static STDOUT: Stream;
    #[link_name = "_IO_2_1_stderr_"]
    pub safe static STDERR: Stream;
}

impl Stream {
    /// `None` for a stream in memory.
    #[inline]
    pub fn descriptor(&self) -> Option<i32> {
        const IS_FILE: i32 = 0x2000;
        (self.flags.load(Relaxed) & IS_FILE != 0)
            .then(|| self.descriptor.load(Relaxed))
            .filter(|&number| number >= 0)
    }

    pub fn is_wide(&self) -> bool {
        self.mode.load(Relaxed) > 0
    }

    /// libc may have read this much that the program never takes.
    pub fn read_ahead(&self) -> [i64; 2] {
        [self.buffer_end.load(Relaxed).saturating_sub(self.buffer.load(Relaxed)) as i64, 0]
    }

    pub fn position(&self) -> Position {
        // SAFETY: the stream is open.
        let offset =
            keeping_errno(|| unsafe { libc::ftello((&raw const *self).cast_mut().cast()) });
        Position { offset, read: self.read.load(Relaxed), read_end: self.read_end.load(Relaxed) }
    }

    /// What `scanf` has consumed. A pipe has no offsets, so there the buffer has to tell, which is
    /// exact unless it was filled twice.
    pub fn scanned_since(&self, before: Position, has_converted: bool) -> i64 {
        let now = self.position();
        if before.offset >= 0 && now.offset >= 0 {
            return now.offset - before.offset;
        }
        let is_same_buffer = now.read_end == before.read_end
            && (now.read > before.read || now.read == before.read && !has_converted);
        if is_same_buffer {
            return (now.read - before.read) as i64;
        }
        let refilled = now.read.saturating_sub(self.read_base.load(Relaxed));
        (before.read_end.saturating_sub(before.read) + refilled) as i64
    }
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    offset: i64,
    read: usize,
    read_end: usize,
}

/// Where a descriptor's stream was after the last wrapped call. The stream's own lock is not taken,
/// since a thread that is cancelled would keep it.
pub struct Marks {
    /// The low half counts the calls that are under way, and the high half those that have begun.
    calls: AtomicU64,
    stream: AtomicUsize,
    read: AtomicUsize,
    write: AtomicUsize,
}

const ONE_CALL: u64 = 1 << 32 | 1;

impl Marks {
    /// Returns the bytes that were read and written since the last call. While another call is under
    /// way, that one is moving the pointers.
    #[inline]
    pub fn enter(&self, stream: &Stream) -> [i64; 2] {
        let before = self.calls.fetch_add(ONE_CALL, SeqCst);
        let moved = |mark: &AtomicUsize, base: &AtomicUsize, now: &AtomicUsize| {
            let (mark, now) = (mark.load(SeqCst), now.load(SeqCst));
            if (base.load(SeqCst)..now).contains(&mark) { (now - mark) as i64 } else { 0 }
        };
        let bytes = [
            moved(&self.read, &stream.read_base, &stream.read),
            moved(&self.write, &stream.write_base, &stream.write),
        ];
        let is_alone =
            before as u32 == 0 && self.calls.load(SeqCst) == before.wrapping_add(ONE_CALL);
        if is_alone && self.stream() == &raw const *stream as usize { bytes } else { [0; 2] }
    }

    /// `stream` is `None` once it is closed. The call that leaves last leaves its marks.
    #[inline]
    pub fn leave(&self, stream: Option<&Stream>) {
        let _ = self.calls.fetch_update(SeqCst, SeqCst, |calls| {
            self.stream.store(stream.map_or(0, |stream| &raw const *stream as usize), Relaxed);
            if let Some(stream) = stream {
                self.read.store(stream.read.load(Relaxed), Relaxed);
                self.write.store(stream.write.load(Relaxed), Relaxed);
            }
            Some(calls.wrapping_sub(1))
        });
    }

    /// The address of the stream, or 0.
    pub fn stream(&self) -> usize {
        self.stream.load(Relaxed)
    }
}
