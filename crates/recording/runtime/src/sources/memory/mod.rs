//! The heap: an aggregate for each call path that allocates. The wrappers are in `crates/recording/wrap-memory`.
//!
//! A forked child starts with nothing. The blocks that it inherits stay its parent's.

mod blocks;
#[path = "../../../../wrap-memory/src/hooks.rs"]
mod hooks;
mod level;
mod resident;

use core::cell::Cell;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use skewline_format::aggregate::memory::{
    ALLOCATED_BYTES, ALLOCATIONS, FAMILY, FREED_BYTES, VALUES,
};
use skewline_recorder::{Aggregate, Description, PerThread, Process, Recording, Source, Thread};
use skewline_sys::signal::Blocked;
use skewline_sys::{clock, memory};

use super::wrappers::Wrappers;
use blocks::Blocks;
use hooks::{Allocation, Block, Hooks};
use level::Level;

/// Zeros are the state of a new process.
struct Heap {
    blocks: Blocks,
    level: Level,
    has_lost_blocks: AtomicBool,
    /// What was resident at the start. A gap raises it, so that there is only one.
    start_bytes: AtomicU64,
}

static WRAPPERS: Wrappers = Wrappers::new(c"skewline_memory_attach");
static HOOKS: Hooks = Hooks { allocated, freeing, kept };
static HEAP: AtomicPtr<Heap> = AtomicPtr::new(core::ptr::null_mut());
/// The thread's change to the heap that the process's sum lacks.
// SAFETY: it is a number.
static DRIFT: PerThread<i64> = unsafe { PerThread::new() };

pub struct Memory;

impl Source for Memory {
    fn describe(&self) -> Description {
        Description {
            name: "memory",
            usage: "memory",
            summary: "The heap over time, and the allocations and the peak of each call path",
            is_default: false,
        }
    }

    fn start_process(&self, _: &'static Process, _settings: &str) -> Result<(), &'static str> {
        HEAP.store(core::ptr::null_mut(), Release);
        DRIFT.reserve()?;
        // SAFETY: both sides are built from `hooks`.
        if !unsafe { WRAPPERS.attach(&HOOKS) }? {
            return Err(
                "the program has a malloc of its own; link its allocator as a shared library",
            );
        }
        let heap = memory::allocate(size_of::<Heap>()).map_err(|_| "there is no memory")?;
        // SAFETY: zeros are a heap.
        let heap = unsafe { heap.cast::<Heap>().as_mut() };
        heap.start_bytes.store(resident::peak_bytes().unwrap_or(0), Relaxed);
        HEAP.store(heap, Release);
        Ok(())
    }

    fn finish(&self, process: &Process, blocked: &Blocked) {
        let Some(Heap { level, start_bytes, .. }) = Heap::current() else { return };
        if resident::compare(process, start_bytes.load(Relaxed), level.peak_bytes(), blocked) {
            start_bytes.store(u64::MAX, Relaxed);
        }
    }

    fn stop_thread(&self, thread: &Thread, _: &Blocked) {
        if let Some((heap, drift)) = Heap::current().zip(DRIFT.of(thread)) {
            heap.level.share(drift);
        }
    }
}

/// One step in a block's life.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Allocated,
    Freed,
    Kept,
}

#[inline(always)]
fn recording() -> Option<Recording> {
    Recording::quickly().or_else(|| Thread::current()?.try_record())
}

extern "C" fn allocated(allocation: &Allocation) {
    let (Some(heap), mut recording) = (Heap::current(), recording()) else { return };
    let region = match &mut recording {
        // SAFETY: the allocation lies in the wrapper's frame.
        Some(recording) => unsafe {
            recording.call_region(allocation.function, &raw const *allocation as usize)
        },
        None => Process::running().and_then(|process| process.pathless_region(allocation.function)),
    };
    if let Some(region) = region {
        let block = Block { region, bytes: allocation.bytes };
        heap.hold(&mut recording, allocation.address, block, Step::Allocated);
    }
}

extern "C" fn freeing(address: usize) -> Block {
    let block = Heap::current().and_then(|heap| {
        heap.blocks
            .remove(address)
            .inspect(|&block| heap.count(&mut recording(), block, Step::Freed))
    });
    block.unwrap_or_default()
}

extern "C" fn kept(address: usize, block: Block) {
    if let Some(heap) = Heap::current() {
        heap.hold(&mut recording(), address, block, Step::Kept);
    }
}

impl Heap {
    #[inline(always)]
    fn current() -> Option<&'static Heap> {
        Process::current()?;
        // SAFETY: a heap is never freed.
        unsafe { HEAP.load(Acquire).as_ref() }
    }

    #[inline(always)]
    fn hold(&self, recording: &mut Option<Recording>, address: usize, block: Block, step: Step) {
        match self.blocks.insert(address, block) {
            Some(Block { region: 0, .. }) => {}
            displaced => self.lose(recording, displaced),
        }
        self.count(recording, block, step);
    }

    #[cold]
    #[inline(never)]
    fn lose(&self, recording: &mut Option<Recording>, freed_unseen: Option<Block>) {
        let cause = match freed_unseen {
            Some(block) => {
                self.count(recording, block, Step::Freed);
                "blocks were freed by a function that is not wrapped"
            }
            None => "there was no room to keep track of all blocks",
        };
        if !self.has_lost_blocks.swap(true, Relaxed)
            && let Some(process) = Process::running()
        {
            let message = format_args!("{cause}, so the heap seems larger than it was");
            process.report_gap("unmeasured-memory", 1, message, &Blocked::all());
        }
    }

    #[inline(always)]
    fn count(&self, recording: &mut Option<Recording>, block: Block, step: Step) {
        let bytes = block.bytes as i64;
        let change_bytes = if step == Step::Freed { -bytes } else { bytes };
        let change = |values: &mut [i64; VALUES], drift: &Cell<i64>| {
            self.level.change(values, drift, change_bytes);
            if step == Step::Allocated {
                values[ALLOCATIONS] += 1;
                values[ALLOCATED_BYTES] += bytes;
            } else {
                values[FREED_BYTES] -= change_bytes;
            }
        };
        let aggregate =
            |ticks| Aggregate { family: &FAMILY, region: block.region, subject: 0, ticks };
        if let Some(recording) = recording
            && let Some(drift) = DRIFT.of(recording.thread)
        {
            // The clock costs more than all the rest, and a small free hardly moves the curve.
            let is_timed = step != Step::Freed || Level::is_shared(drift, change_bytes);
            let ticks = if is_timed { clock::ticks() } else { 0 };
            recording.update_aggregate(aggregate(ticks), |values| change(values, drift));
        } else if let Some(process) = Process::running() {
            let drift = Cell::new(0);
            process.update_aggregate(aggregate(clock::ticks()), |values| change(values, &drift));
            self.level.share(&drift);
        }
    }
}
