//! Threads that block until another one lets them go on.
//!
//! A waiter enters a call, notes the object that it waits for, and lists itself in a small table.
//! A thread that unlocks or signals looks there, and records that only if somebody is listed.

use core::ffi::CStr;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use skewline_format::record::Record;
use skewline_format::threads::wait_kind::RETAKE;
use skewline_sys::clock;

use super::{Call, Recording, Thread};

/// While the same threads wait, a busy lock's releases are recorded at most this often: about
/// every 20 µs. The one that is recorded answers for the others, so long holds weigh more.
const RELEASE_TICKS: u64 = 50_000;
const SLOT_BITS: u32 = 10;
/// One waiter in a slot's `waiters`. The bits below hold their object's tag, or 0 if they differ.
const WAITER: u64 = 1 << 40;

struct Slot {
    waiters: AtomicU64,
    due_ticks: AtomicU64,
}

static SLOTS: [Slot; 1 << SLOT_BITS] =
    [const { Slot { waiters: AtomicU64::new(0), due_ticks: AtomicU64::new(0) } }; _];

#[inline(always)]
fn slot(object: usize) -> &'static Slot {
    &SLOTS[object.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SLOT_BITS)]
}

fn tag(object: usize) -> u64 {
    object as u64 % WAITER
}

/// A forked child has none of its parent's waiters.
pub(crate) fn forget_waiters() {
    for slot in SLOTS.iter().filter(|slot| slot.waiters.load(Relaxed) != 0) {
        slot.waiters.store(0, Relaxed);
    }
}

/// What a thread blocks for.
#[derive(Clone, Copy)]
pub struct Awaited {
    /// One of [`wait_kind`](skewline_format::threads::wait_kind).
    pub kind: u32,
    pub object: usize,
    /// The kernel's id of the thread that has the object, or 0 if that is not known.
    pub holder: u32,
}

/// A wait that has begun. It has no destructor, since a cancellation may unwind past it.
#[derive(Clone, Copy)]
#[must_use]
pub struct Waiting {
    object: usize,
}

impl Waiting {
    fn unlist(self) {
        let leave =
            |waiters: u64| waiters.checked_sub(WAITER).map(|rest| rest * u64::from(rest >= WAITER));
        let _ = slot(self.object).waiters.fetch_update(Relaxed, Relaxed, leave);
    }

    /// Notes the mutex that a wait for a condition will take again, or with 0 that it has failed.
    pub fn note_mutex(self, mutex: usize) {
        if let Some(mut recording) = Recording::if_free() {
            recording.note(|| Awaited { kind: RETAKE, object: mutex, holder: 0 }.record());
        }
    }

    pub fn end(self) {
        self.unlist();
        if let Some(mut recording) = Recording::if_free() {
            recording.thread.waiting.set(None);
            recording.exit_wait();
        }
    }
}

impl Thread {
    /// The wait for `object` that it is in.
    #[inline]
    pub fn waiting_for(&self, object: usize) -> Option<Waiting> {
        self.waiting.get().filter(|it| it.object == object)
    }

    /// For a thread that ends, perhaps by being cancelled in a wait.
    pub(super) fn give_up_wait(&self) {
        self.waiting.take().into_iter().for_each(Waiting::unlist);
    }
}

/// A release that is to be recorded, once the object has really been let go.
#[derive(Clone, Copy)]
pub struct Release {
    object: usize,
    ticks: u64,
}

impl Release {
    /// If not, [`Release::if_due`] would find nothing.
    #[inline(always)]
    pub fn may_be_due(object: usize) -> bool {
        slot(object).waiters.load(Relaxed) != 0
    }

    /// Call this just before unlocking or signalling.
    #[inline]
    pub fn if_due(object: usize) -> Option<Release> {
        let waiters = slot(object).waiters.load(Relaxed);
        (waiters != 0 && [0, tag(object)].contains(&(waiters % WAITER))).then_some(())?;
        Release::awaited(object)
    }

    /// The same for an object that is known to have a waiter, who need not be listed.
    #[inline]
    pub fn awaited(object: usize) -> Option<Release> {
        let (slot, ticks) = (slot(object), clock::ticks());
        (ticks >= slot.due_ticks.load(Relaxed)).then(|| {
            slot.due_ticks.store(ticks + RELEASE_TICKS, Relaxed);
            Release { object, ticks }
        })
    }

    /// Records only its time. No event may have come since it was found due.
    pub fn record_without_call(self, recording: &mut Recording) {
        recording.note_at(&Record::Release { object: self.object as u64 }, self.ticks);
    }

    /// Records it as a call of `name` on the present path.
    pub fn record(self, recording: &mut Recording, name: &'static CStr) {
        let anchor = 0u8;
        let anchor = &raw const anchor as usize;
        // SAFETY: the anchor lies in this frame.
        if let Some(region) = unsafe { recording.call_region(name, anchor) } {
            recording.enter_at(Call::wrapped(region, anchor), self.ticks);
            recording.note(|| Record::Release { object: self.object as u64 });
            recording.exit_call();
        }
    }
}

impl Recording {
    /// Whether the innermost open call is a library's, whose own waits are not the program's.
    #[inline]
    pub fn is_in_wrapped_call(&mut self) -> bool {
        self.events().calls.top().function == Call::WRAPPED
    }

    /// Enters a wait that a [`Release`] will end. An exception or a jump leaves it if it goes above
    /// `anchor`; a wait that is reported by callbacks has `usize::MAX` for that.
    pub fn begin_wait(&mut self, region: u32, anchor: usize, awaited: Awaited) -> Waiting {
        let (slot, tag) = (slot(awaited.object), tag(awaited.object));
        let join = |waiters: u64| {
            let is_same = waiters == 0 || waiters % WAITER == tag;
            Some((waiters / WAITER + 1) * WAITER + if is_same { tag } else { 0 })
        };
        let _ = slot.waiters.fetch_update(Relaxed, Relaxed, join);
        slot.due_ticks.store(0, Relaxed);
        self.enter_wait(region, anchor, awaited);
        let waiting = Waiting { object: awaited.object };
        self.thread.waiting.set(Some(waiting));
        waiting
    }

    /// Enters a wait that needs no release, such as a barrier.
    #[inline]
    pub fn enter_wait(&mut self, region: u32, anchor: usize, awaited: Awaited) {
        self.enter_call(region, anchor);
        self.note(|| awaited.record());
    }

    /// Does nothing unless a wrapped call is the innermost.
    #[inline]
    pub fn exit_wait(&mut self) {
        if self.is_in_wrapped_call() {
            self.exit_call();
        }
    }

    /// Records a wait from `start_ticks` until now, which was not foreseen.
    pub fn record_past_wait(&mut self, region: u32, start_ticks: u64, awaited: Awaited) {
        self.enter_at(Call::wrapped(region, usize::MAX), start_ticks);
        self.note(|| awaited.record());
        self.exit_call();
    }
}

impl Awaited {
    #[inline(always)]
    fn record(self) -> Record<'static> {
        Record::Wait { kind: self.kind, object: self.object as u64, holder: self.holder }
    }
}
