//! Stand-ins for the functions of tasks. A task's data must stay as the runtime expects it, so
//! which function to run is told by which of these is called.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use super::binding::{Bound, Function};
use super::parallel::{Body, run_body};
use crate::sources::openmp::constructs::{self, recording};

const COUNT: usize = 256;

static BODIES: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; _];

macro_rules! thunks {
    ($($high:literal)*) => { [$(thunks!(@row $high: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
    (@row $high:literal: $($low:literal)*) => { [$(thunk::<$high, $low>),*] };
}

static THUNKS: [[Body; 16]; COUNT / 16] = thunks!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

unsafe extern "C" fn thunk<const HIGH: usize, const LOW: usize>(data: usize) {
    // SAFETY: the runtime passes the data that was given with the function.
    unsafe { run(data, HIGH * 16 + LOW) }
}

#[inline(never)]
unsafe fn run(data: usize, index: usize) {
    let body = BODIES[index].load(Acquire);
    let is_entered = enter(body).is_some();
    // SAFETY: see `thunk`.
    unsafe { run_body(body, data) };
    if is_entered {
        exit();
    }
}

#[inline(never)]
fn enter(body: usize) -> Option<()> {
    let mut recording = recording()?;
    let region = constructs::task_region(&mut recording, body, true)?;
    recording.enter_task(region, 0);
    Some(())
}

#[inline(never)]
fn exit() {
    recording().iter_mut().for_each(|recording| _ = recording.exit_task(0));
}

/// The runtime's function for making a task of `body`, and the function to give it.
#[inline(never)]
pub fn prepare(function: Function, body: usize) -> (usize, usize) {
    let call = Bound::new(function, body);
    (call.real, if call.is_in_team() { recorded(body) } else { body })
}

/// A function that records a task around `body`, or else `body` itself.
fn recorded(body: usize) -> usize {
    static IS_FULL: AtomicBool = AtomicBool::new(false);
    let claims = |&index: &usize| match BODIES[index].load(Acquire) {
        0 => BODIES[index]
            .compare_exchange(0, body, AcqRel, Acquire)
            .err()
            .is_none_or(|other| other == body),
        other => other == body,
    };
    let index = (0..COUNT).map(|step| (body / 16 + step) % COUNT).find(claims);
    if index.is_none() && !IS_FULL.swap(true, Relaxed) {
        constructs::report_gap(
            "only the first 256 task constructs are timed; the time of later ones may count as waiting",
        );
    }
    index.map_or(body, |index| THUNKS.as_flattened()[index] as usize)
}
