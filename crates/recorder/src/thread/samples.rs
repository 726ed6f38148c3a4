//! A thread's samples lane.

use core::sync::atomic::Ordering::Relaxed;

use skewline_format::Ids;
use skewline_format::record::{MAX_SAMPLE_DEPTH, Record, sample_flags};
use skewline_sys::clock;
use skewline_sys::signal::Blocked;
use skewline_unwind::Cursor;

use super::Thread;
use crate::output::Window;

/// The sites of the last sample and of the one being taken, each outermost first.
pub(super) type Stacks = [[u32; MAX_SAMPLE_DEPTH]; 2];

pub(super) struct Samples {
    pub(super) window: Window,
    stacks: &'static mut Stacks,
    /// Of the last sample in this chunk.
    last_depth: usize,
}

pub struct Sample {
    /// The CPU time that the sample stands for.
    pub weight_ns: u64,
    /// How far the thread's CPU clock has moved since it was last recorded.
    pub advance_ns: u64,
    pub in_kernel: bool,
}

impl Samples {
    pub(super) fn new(window: Window, stacks: &'static mut Stacks) -> Samples {
        Samples { window, stacks, last_depth: 0 }
    }

    pub(super) fn assign(&mut self, thread: u32, ticks: u64) {
        self.window.assign(thread, ticks);
        self.last_depth = 0;
    }
}

impl Thread {
    /// Walks the calling thread's stack from `cursor`, and records it.
    pub fn record_sample(&self, cursor: Cursor, sample: Sample, blocked: &Blocked) {
        let ticks = clock::ticks();
        // SAFETY: only this thread uses its samples, and no handler can run.
        let Samples { window, stacks: [last, sites], last_depth } =
            unsafe { &mut *self.samples.get() };
        let (depth, stack_flags) =
            self.process.code.walk(self.process, cursor, sites, |_| {}, blocked);
        let sites = &mut sites[..depth];
        sites.reverse();
        let flags = if sample.in_kernel { sample_flags::KERNEL } else { 0 } | stack_flags;
        let record = |kept: usize| Record::Sample {
            flags,
            weight_ns: sample.weight_ns,
            excess_ns: sample.advance_ns as i64 - sample.weight_ns as i64,
            kept: kept as u32,
            sites: Ids::Plain(&sites[kept..]),
        };
        let kept =
            last[..*last_depth].iter().zip(&*sites).take_while(|(last, site)| last == site).count();
        if window.push(&record(kept), ticks)
            || window.flush(&self.process.output, blocked).is_ok() && window.push(&record(0), ticks)
        {
            last[kept..depth].copy_from_slice(&sites[kept..]);
            *last_depth = depth;
            self.process.output.header.cpu_ns.fetch_add(sample.advance_ns, Relaxed);
        }
    }

    /// Records CPU time of the calling thread for which there is no stack.
    pub fn record_cpu_time(&self, advance_ns: u64, blocked: &Blocked) {
        let (record, ticks) = (Record::CpuTime { advance_ns }, clock::ticks());
        // SAFETY: only this thread uses its samples, and no handler can run.
        let samples = unsafe { &mut *self.samples.get() };
        if !samples.window.push(&record, ticks)
            && samples.window.flush(&self.process.output, blocked).is_ok()
        {
            samples.last_depth = 0;
            samples.window.push(&record, ticks);
        }
        self.process.output.header.cpu_ns.fetch_add(advance_ns, Relaxed);
    }
}
