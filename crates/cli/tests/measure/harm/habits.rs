//! What the program does.

use std::fs;

use super::{BOUT, assert_recorded, assert_same, assert_unharmed, start, with_habits};
use crate::support::{Lab, Report, TRACED, wait_until};

#[track_caller]
fn follow(habit: &str) -> Report {
    assert_unharmed(&with_habits(), &format!("$RUN ./habits {habit}"))
}

#[test]
fn closes_all_descriptors() {
    assert_recorded(&follow("closes"), 3 * BOUT);
}

#[test]
fn changes_directory() {
    assert_recorded(&follow("moves"), 3 * BOUT);
}

#[test]
fn clears_its_environment_and_calls_system_and_popen() {
    assert_recorded(&follow("clears"), 3 * BOUT + 200);
}

#[test]
fn daemonises_and_outlives_skewline() {
    let lab = with_habits();
    let [plain, measured] = [false, true].map(|is_measured| {
        let finished = start(&lab, "$RUN ./habits daemonises && exit 7", is_measured).finish();
        lab.write("go", "");
        wait_until("the daemon is done", || fs::remove_file(lab.path("done")).is_ok());
        finished
    });
    assert_eq!(assert_same(plain, measured), "");
    wait_until("the daemon has ended", || {
        lab.report("flat").gaps.iter().all(|gap| gap["kind"] != "running")
    });
    assert_recorded(&lab.report("flat"), 3 * BOUT);
}

#[test]
fn calls_vfork_from_many_threads() {
    assert_eq!(follow("vforks").assert_complete().row("work")["calls"], 8 * 3 * 1100);
}

#[test]
fn forks_from_many_threads() {
    assert_eq!(follow("forks").assert_complete().row("work")["calls"], 8 * 10 * 5100);
}

/// A thread that is cancelled in the middle of an event loses those of its clean-up, as a gap.
#[test]
fn cancels_threads_as_they_wait_and_at_any_instruction() {
    assert_eq!(follow("cancels").row("work")["calls"], 3 * BOUT);
}

#[test]
fn blocks_all_signals() {
    assert_recorded(&follow("blocks"), 3 * BOUT);
}

#[track_caller]
fn assert_stacks(kind: &str, bouts: u64) -> Report {
    let lab = Lab::with(&format!("{TRACED} -Wl,-z,now"), "harm/stacks.c");
    let flat = assert_unharmed(&lab, &format!("$RUN ./stacks {kind}"));
    assert_eq!(flat.row("work")["calls"], bouts * BOUT);
    flat
}

#[test]
fn nearly_fills_the_smallest_stack_of_a_thread() {
    assert!(assert_stacks("thread", 1).row("cramped").number("total_samples") > 0);
}

#[test]
fn swaps_to_a_context_with_a_tiny_stack() {
    assert!(assert_stacks("coroutine", 2).row("cramped").number("total_samples") > 0);
}

#[test]
fn works_in_handlers_on_a_small_alternate_stack() {
    assert_stacks("handlers", 2);
}

#[test]
fn has_an_alternate_stack_that_no_signal_fits() {
    assert!(assert_stacks("unused", 1).row("cramped").number("total_samples") > 0);
}

#[test]
fn catches_its_own_stack_overflow() {
    assert_stacks("overflow", 1);
}

fn with_constructor(flags: &str) -> Report {
    let lab = Lab::new();
    lab.build_as(&format!("{TRACED} -shared -fPIC {flags}"), "harm/early.c", "early.so");
    lab.build(&format!("{TRACED} -Wl,--no-as-needed ./early.so"), "harm/habits.c");
    assert_unharmed(&lab, "$RUN ./habits none")
}

#[test]
fn starts_threads_from_the_constructor_of_a_library() {
    let flat = with_constructor("");
    assert_recorded(&flat, 3 * BOUT);
    assert_eq!(flat.row("early_work")["calls"], 2 * BOUT);
}

/// Only one library can ask to start first, and the runtime does too.
#[test]
fn starts_threads_even_before_libc() {
    let flat = with_constructor("-Wl,-z,initfirst");
    assert_eq!(flat.row("work")["calls"], 3 * BOUT);
    assert!(flat.gap("lost-events").contains("before libc"));
}
