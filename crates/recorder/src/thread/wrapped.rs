//! Recording the calls of a library that a source wraps.
//!
//! An `anchor` is the address of a local variable of the wrapper: the frames above it are the
//! program's.

use core::ffi::CStr;
use core::sync::atomic::Ordering::Relaxed;

use skewline_format::record::{MAX_SAMPLE_DEPTH, Record};
use skewline_sys::arch::Caller;
use skewline_sys::memory::CheckedReader;
use skewline_sys::signal::Blocked;
use skewline_unwind::Cursor;

use super::path_cache::{self, PathCache};
use super::polls::Polls;
use super::{Call, Recording};

#[derive(Default)]
pub(super) struct Wrapped {
    paths: PathCache,
    /// The code's era in which the paths were cached.
    era: u32,
    pub(super) polls: Polls,
}

fn call(region: u32, anchor: usize) -> Call {
    Call {
        function: Call::WRAPPED,
        entry: Caller { stack_pointer: anchor, return_address: 0 },
        region,
        jump_mark: 0,
    }
}

impl Recording {
    #[inline(always)]
    pub(super) fn wrapped(&mut self) -> &mut Wrapped {
        // SAFETY: the gate admits one `Recording` at a time.
        unsafe { &mut *self.thread.wrapped.get() }
    }

    /// The region of the function `name` on the present call path. `None` once recording has failed.
    ///
    /// # Safety
    /// `anchor` lies in a live frame of the calling thread.
    #[inline(always)]
    pub unsafe fn call_region(&mut self, name: &'static CStr, anchor: usize) -> Option<u32> {
        let era = self.thread.process.code.era.load(Relaxed);
        let Wrapped { paths, era: cached_era, .. } = self.wrapped();
        if *cached_era != era {
            *cached_era = era;
            paths.clear();
        }
        // SAFETY: the caller vouches for the anchor.
        let found = unsafe { paths.find(path_cache::key(0, [anchor, name.as_ptr() as usize])) };
        found.map_or_else(|key| self.walk_to_region(name, anchor, key), Some)
    }

    #[cold]
    #[inline(never)]
    fn walk_to_region(&mut self, name: &'static CStr, anchor: usize, key: usize) -> Option<u32> {
        let (thread, process, cursor, blocked) =
            (self.thread, self.thread.process, Cursor::here(), Blocked::all());
        let paths = &mut self.wrapped().paths;
        let region = thread.on_own_stack(&blocked, || {
            let (links, is_cleared) = paths
                .room(MAX_SAMPLE_DEPTH)
                .inspect_err(|&errno| process.output.fail(errno))
                .ok()?;
            let (mut sites, mut stack) = ([0; MAX_SAMPLE_DEPTH], CheckedReader::new(anchor));
            let (mut count, mut is_plain) = (0, true);
            let visit = |frame: &Cursor| {
                if frame.stack_pointer() > anchor || count > 0 {
                    let (value, word) = (
                        frame.address() + 1,
                        frame.stack_pointer().wrapping_sub(size_of::<usize>()),
                    );
                    // Across a signal frame, say, the address is not where a call would put it.
                    is_plain &= stack.word(word) == Some(value);
                    // In an interpreter, return addresses do not tell one path from another.
                    is_plain &= process.code.generator_of(frame.address()).is_none();
                    links[count] = [value, word];
                    count += 1;
                }
            };
            let (depth, flags) = process.code.walk(process, cursor, &mut sites, visit, &blocked);
            let region = process.code.call_region(
                process,
                name,
                (&sites[depth - count..depth], flags),
                &blocked,
            )?;
            // The way to this key is gone with the entries that were dropped.
            if is_plain && !is_cleared {
                paths.add(key, region, count);
            }
            Some(region)
        });
        if region.is_none() {
            self.stop();
        }
        region
    }

    #[inline(always)]
    pub fn enter_call(&mut self, region: u32, anchor: usize) {
        if !self.enter_quickly(call(region, anchor)) {
            self.enter(call(region, anchor));
        }
    }

    /// For a poll that began at `ticks`, and has only now proved worth recording.
    pub fn enter_call_at(&mut self, region: u32, anchor: usize, ticks: u64) {
        self.end_polls(region, ticks);
        self.enter_at(call(region, anchor), ticks);
    }

    #[inline(always)]
    pub fn exit_call(&mut self) {
        if !self.exit_quickly(Call::WRAPPED) {
            self.exit(Call::WRAPPED);
        }
    }

    /// Adds a detail to the open call, at the time of the last event. The record is built in
    /// each branch, so that in the usual one it never has to lie in memory.
    #[inline(always)]
    pub fn note<'a>(&mut self, record: impl Fn() -> Record<'a>) {
        if !self.events().window.push_after(&record(), 0) {
            self.note_in_new_chunk(record());
        }
    }

    #[cold]
    #[inline(never)]
    fn note_in_new_chunk(&mut self, record: Record) {
        if self.start_chunk() {
            self.events().window.push(&record, 0);
        }
    }
}
