//! Critical sections and locks that cannot be tried first.
//!
//! A small table says who has each. A thread that finds another there enters a wait. One that loses
//! a race for a free lock has not seen it coming, and records its wait afterwards.

use core::ffi::CStr;
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

use skewline_format::threads::wait_kind::LOCK;
use skewline_recorder::{Awaited, Construct, Recording, Release, Waiting};
use skewline_sys::clock;

use super::State;
use super::constructs::{called, recording};

/// About a microsecond.
const SHORTEST_WAIT_TICKS: u64 = 2_500;
const HOLDING_BITS: u32 = 8;

/// The names of a wait and of a release.
#[derive(Clone, Copy)]
pub struct Names(pub &'static CStr, pub &'static CStr);

pub const CRITICAL: Names = Names(c"omp critical", c"omp end critical");
pub const ATOMIC: Names = Names(c"omp atomic", c"omp end atomic");
pub const ORDERED: Names = Names(c"omp ordered", c"omp end ordered");
pub const SIMPLE_LOCK: Names = Names(c"omp_set_lock", c"omp_unset_lock");
pub const NEST_LOCK: Names = Names(c"omp_set_nest_lock", c"omp_unset_nest_lock");

/// The last taking of any of the locks that share this place.
#[repr(align(64))]
struct Holding {
    object: AtomicUsize,
    tid: AtomicU32,
    is_held: AtomicBool,
    turn: AtomicU32,
}

fn holding(object: usize) -> &'static Holding {
    // SAFETY: zeros are valid for atomics.
    static ALL: [Holding; 1 << HOLDING_BITS] = unsafe { core::mem::zeroed() };
    &ALL[object.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - HOLDING_BITS)]
}

impl Holding {
    /// The other thread that took `object` last.
    fn rival(&self, object: usize, recording: &Recording) -> Option<Awaited> {
        let holder = self.tid.load(Relaxed);
        (self.object.load(Relaxed) == object && holder != recording.thread.tid())
            .then_some(Awaited { kind: LOCK, object, holder })
    }
}

#[derive(Clone, Copy)]
#[repr(C, usize)]
pub enum Attempt {
    /// The first, so that zeros stand for it.
    None,
    Hopeful {
        start_ticks: u64,
        turn: u32,
    },
    Blocked(Waiting),
}

pub fn begin_wait(recording: &mut Recording, names: Names, awaited: Awaited) -> Option<Waiting> {
    let region = called(recording, names.0, Construct::NONE)?;
    Some(recording.begin_wait(region, usize::MAX, awaited))
}

pub fn acquiring(state: &State, names: Names, object: usize) -> Option<()> {
    let (mut recording, holding) = (recording()?, holding(object));
    state.attempt.set(
        match holding.rival(object, &recording).filter(|_| holding.is_held.load(Relaxed)) {
            Some(awaited) => Attempt::Blocked(begin_wait(&mut recording, names, awaited)?),
            None => {
                Attempt::Hopeful { start_ticks: clock::ticks(), turn: holding.turn.load(Relaxed) }
            }
        },
    );
    Some(())
}

pub fn acquired(state: &State, names: Names, object: usize) -> Option<()> {
    let (attempt, holding) = (state.attempt.replace(Attempt::None), holding(object));
    if let Attempt::Blocked(waiting) = attempt {
        waiting.end();
    }
    let (mut recording, now_turn) = (recording()?, holding.turn.load(Relaxed));
    let rival = holding.rival(object, &recording);
    holding.object.store(object, Relaxed);
    holding.tid.store(recording.thread.tid(), Relaxed);
    holding.is_held.store(true, Relaxed);
    holding.turn.store(now_turn.wrapping_add(1), Relaxed);
    if let (Attempt::Hopeful { start_ticks, turn }, Some(awaited)) = (attempt, rival)
        && turn != now_turn
        && clock::ticks().saturating_sub(start_ticks) >= SHORTEST_WAIT_TICKS
    {
        let region = called(&mut recording, names.0, Construct::NONE)?;
        recording.record_past_wait(region, start_ticks, awaited);
    }
    Some(())
}

/// The lock may be another's already.
pub fn releasing(object: usize) -> Option<Release> {
    let holding = holding(object);
    if holding.tid.load(Relaxed) == skewline_recorder::Thread::registered_quickly()?.tid() {
        holding.is_held.store(false, Relaxed);
    }
    Release::if_due(object)
}

#[inline]
pub fn record(release: Option<Release>, names: Names) {
    if let Some(release) = release
        && let Some(mut recording) = recording()
    {
        release.record(&mut recording, names.1);
    }
}
