//! The processor's own counters.

use std::hint::black_box;

use skewline_counters::{ErrorKind, Event, Options};
use skewline_needs::needs;

use crate::support::*;

#[inline(never)]
fn spin(rounds: u64) {
    (0..rounds).for_each(|round| _ = black_box(round));
}

fn assert_near(value: i64, expected: i64, tolerance: f64) {
    assert!(
        (value as f64 / expected as f64 - 1.0).abs() < tolerance,
        "{value} is not near {expected}"
    );
}

/// While a set runs it is read by `rdpmc`, where the kernel allows that, and afterwards by `read`.
#[needs(pmu)]
#[test]
fn both_ways_of_reading_agree_and_grow_with_the_work() {
    let mut set = set_of(Options::default(), &["instructions", "branches"]);
    let single = counted(&mut set, || spin(10_000_000));
    set.start().unwrap();
    spin(20_000_000);
    let running = values(&set);
    set.stop().unwrap();
    for (index, stopped) in values(&set).into_iter().enumerate() {
        assert_near(running[index], stopped, 0.01);
        assert_near(stopped, 2 * single[index], 0.02);
    }
}

/// The NMI watchdog, where it is on, makes that one fewer than the PMU has.
#[needs(pmu)]
#[test]
fn the_largest_set_that_is_accepted_counts() {
    let mut set = set_of(Options::default(), &[]);
    while set.add(Event::find("branches").unwrap()).is_ok() {}
    let counts = counted(&mut set, || spin(1_000_000));
    assert!(counts.len() > 1 && counts.iter().all(|&count| count >= 100_000), "{counts:?}");
}

#[needs(pmu)]
#[test]
fn too_many_events_are_refused_or_estimated() {
    let many = vec![Event::find("branches").unwrap(); 40];
    assert_eq!(Event::probe_together(&many).unwrap_err().kind(), ErrorKind::TooMany);
    let work = || spin(2_000_000_000);
    let exact = counted(&mut set_of(Options::default(), &["branches"]), work)[0];
    let mut set = set_of(Options { multiplex: true, ..Options::default() }, &["branches"; 40]);
    counted(&mut set, work).into_iter().for_each(|estimate| assert_near(estimate, exact, 0.3));
    assert!(set.read().unwrap().iter().all(|count| count.is_estimate()));
}

#[test]
fn a_missing_pmu_is_the_only_reason_for_a_refusal() {
    let refusal = Event::find("instructions").unwrap().probe().err();
    assert!(refusal.as_ref().is_none_or(|it| it.kind() == ErrorKind::Unsupported), "{refusal:?}");
}
