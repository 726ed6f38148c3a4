//! NVTX's start and end ranges and Kokkos's sections, which may overlap and may end in another thread.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use skewline_format::annotation::stray;
use skewline_recorder::{Name, Process};
use skewline_sys::clock;
use skewline_sys::signal::Blocked;
use skewline_sys::text::Lossy;

use super::{kept, process, record};

struct Slot {
    /// 0 if the slot is free.
    range: AtomicU64,
    start_ticks: AtomicU64,
    name: AtomicU32,
}

/// A range lies in the slot that its id gives.
static SLOTS: [Slot; 1 << 14] = [const {
    Slot { range: AtomicU64::new(0), start_ticks: AtomicU64::new(0), name: AtomicU32::new(0) }
}; _];
static NEXT_RANGE: AtomicU64 = AtomicU64::new(1);
/// Earlier ones are those of the parent process.
static FIRST_RANGE: AtomicU64 = AtomicU64::new(1);
/// The id of a range that found no slot.
const DROPPED: u64 = u64::MAX;

fn slot(range: u64) -> &'static Slot {
    &SLOTS[range as usize % SLOTS.len()]
}

pub(super) fn start_process() {
    FIRST_RANGE.store(NEXT_RANGE.load(Relaxed), Relaxed);
}

pub(super) fn start(name: &[u8]) -> u64 {
    static IS_REPORTED: AtomicBool = AtomicBool::new(false);
    let Some(name) = kept(Name::of(name)) else { return DROPPED };
    // Once ranges are being dropped, a search of all slots for each would slow the program.
    let tries = if IS_REPORTED.load(Relaxed) { 16 } else { SLOTS.len() };
    let mut ranges = core::iter::repeat_with(|| NEXT_RANGE.fetch_add(1, Relaxed)).take(tries);
    let claim =
        |&range: &u64| slot(range).range.compare_exchange(0, range, AcqRel, Relaxed).is_ok();
    let Some(range) = ranges.find(claim) else {
        if let Some(process) = process().filter(|_| !IS_REPORTED.swap(true, Relaxed)) {
            let most = SLOTS.len();
            let message = format_args!("ranges were dropped: {most} were open at once");
            process.report_gap("lost-events", 1, message, &Blocked::all());
        }
        return DROPPED;
    };
    slot(range).name.store(name.id(), Relaxed);
    slot(range).start_ticks.store(clock::ticks(), Release);
    range
}

pub(super) fn end(range: u64) {
    let slot = slot(range);
    let (start_ticks, name) = (slot.start_ticks.load(Acquire), slot.name.load(Relaxed));
    let is_open = range != 0 && slot.range.compare_exchange(range, 0, AcqRel, Relaxed).is_ok();
    record(|recording| match Name::with_id(name).filter(|_| is_open) {
        Some(name) => recording.record_span(name.text(), start_ticks),
        None if range == DROPPED => {}
        None => recording.report_stray(b"nvtxRangeEnd", stray::NOT_OPEN),
    });
}

pub(super) fn report_unended(process: &Process, blocked: &Blocked) {
    let own = FIRST_RANGE.load(Relaxed)..NEXT_RANGE.load(Relaxed);
    let open = own.clone().take(SLOTS.len()).map(slot);
    for slot in open.filter(|slot| own.contains(&slot.range.load(Acquire))) {
        let name = Lossy(Name::with_id(slot.name.load(Relaxed)).map_or(b"", Name::text));
        let message = format_args!("the range `{name}` never ended, and is left out");
        process.report_gap("unmatched-regions", 1, message, blocked);
    }
}
