//! Walks from a call, compared with libgcc's.

use std::cell::Cell;
use std::hint::black_box;

use skewline_unwind::{Cursor, Memory, Step};

use crate::support::fixture::{BUILDS, Fixture};
use crate::support::process::{OwnMemory, Process, checked_walk};
use crate::support::synthetic::Reads;

#[inline(never)]
fn recurse(depth: usize, bottom: &dyn Fn() -> usize) -> usize {
    black_box(if depth == 0 { bottom() } else { recurse(black_box(depth - 1), bottom) })
}

#[test]
fn deep_recursion_has_every_frame() {
    let frames = |depth| recurse(black_box(depth), &|| checked_walk().path.len());
    assert_eq!(black_box(frames(2000)) - black_box(frames(0)), 2000);
}

#[test]
fn an_ordinary_step_reads_one_word_and_no_tables() {
    let cost = || {
        let mut reads = 0;
        let mut counting = Reads(|address| {
            reads += 1;
            OwnMemory.read(address)
        });
        let walk = Process::now().walk_in(Cursor::here(), &mut counting);
        assert_eq!((walk.last, walk.full_steps), (Step::End, 0));
        reads - (walk.path.len() - 1)
    };
    // Only frames based on rbp read a second word, and those are outside the recursion.
    assert!(recurse(500, &cost) < 30);
}

#[test]
fn awkward_c_frames() {
    thread_local!(static FULL_STEPS: Cell<Option<usize>> = const { Cell::new(None) });
    extern "C" fn callback() {
        FULL_STEPS.set(Some(checked_walk().full_steps));
    }
    for build in BUILDS {
        (Fixture::load(build).chain)(callback);
        // Of all these frames, only gcc's realigned one needs expressions.
        assert_eq!(FULL_STEPS.take(), Some(usize::from(build.starts_with("gcc"))), "{build}");
    }
}
