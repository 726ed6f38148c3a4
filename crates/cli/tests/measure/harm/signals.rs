//! A program that takes signals without a handler gets its own, and never the sampler's.

use super::{LATE, assert_unharmed};
use crate::support::{Lab, Report};

const MASKS: [&str; 3] = ["all", "most", "chosen"];

#[track_caller]
fn take(lab: &Lab, way: &str, mask: &str) -> Report {
    let flat = assert_unharmed(lab, &format!("$RUN ./takes_signals {way} {mask}"));
    assert!(flat.row("afterwards").number("total_samples") > 0, "{way} {mask}: {flat:#?}");
    flat
}

#[track_caller]
fn assert_way(way: &str) {
    let lab = Lab::with("gcc -O2", "harm/takes_signals.c");
    let [all, ..] = MASKS.map(|mask| take(&lab, way, mask));
    assert!(all.row("blocked").number("total_samples") > 0, "{all:#?}");
}

#[test]
fn sigtimedwait() {
    assert_way("sigtimedwait");
}

#[test]
fn sigwait() {
    assert_way("sigwait");
}

#[test]
fn sigwaitinfo_in_another_thread() {
    assert_way("thread");
}

#[test]
fn signalfd() {
    assert_way("signalfd");
}

#[test]
fn sigsuspend_with_a_handler() {
    take(&Lab::with("gcc -O2", "harm/takes_signals.c"), "sigsuspend", "chosen");
}

#[test]
fn a_thread_that_opens_the_signal_without_libc_is_sampled() {
    take(&Lab::with("gcc -O2", "harm/takes_signals.c"), "bare", "all").row("opened");
}

#[test]
fn in_a_process_whose_recording_is_put_off() {
    let lab = Lab::with("gcc -O2", "harm/takes_signals.c");
    assert_unharmed(&lab, &format!("$RUN {LATE} ./takes_signals signalfd chosen"));
}

#[test]
fn a_sampled_counter_sends_none_either() {
    let lab = Lab::with("gcc -O2", "harm/takes_signals.c");
    let script =
        "${RUN:+${RUN% --} -e counter:task-clock@1000000 --} ./takes_signals signalfd chosen";
    assert_unharmed(&lab, script);
}

#[test]
fn an_alarm_ends_a_read_even_if_a_sample_comes_with_it() {
    Lab::with("gcc", "harm/interrupted.c").measure("-- ./interrupted");
}
