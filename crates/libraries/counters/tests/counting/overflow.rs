//! Callbacks and histograms.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use skewline_counters::{ErrorKind, EventSet, Histogram, Options, overflow_signal};

use crate::support::*;

fn calls_of(set: &mut EventSet, index: usize, period: u64) -> Arc<AtomicU64> {
    let calls = Arc::new(AtomicU64::new(0));
    let shared = Arc::clone(&calls);
    // SAFETY: the callback touches one atomic.
    unsafe { set.on_overflow(index, period, move |at| _ = shared.fetch_add(at.periods, Relaxed)) }
        .unwrap();
    calls
}

#[test]
fn one_call_for_each_period_of_each_event() {
    as_each_user(|| {
        let word = Watched::default();
        let mut set = set_of(Options::default(), &[&word.event(), &word.event()]);
        let calls = [calls_of(&mut set, 0, 100), calls_of(&mut set, 1, 50)];
        // What is left of a period at a stop does not carry over.
        for round in 1..=2 {
            assert_eq!(counted(&mut set, || word.write(1070)), [1070, 1070]);
            assert_eq!(calls.each_ref().map(|calls| calls.load(Relaxed)), [10 * round, 21 * round]);
        }
        set.clear_overflow(0).unwrap();
        counted(&mut set, || word.write(100));
        assert_eq!(calls.map(|calls| calls.load(Relaxed)), [20, 44]);
    });
}

#[test]
fn a_callback_does_not_count_towards_its_own_period() {
    let word = Arc::new(Watched::default());
    let mut set = set_of(Options::default(), &[&word.event()]);
    let shared = Arc::clone(&word);
    // SAFETY: the callback touches one atomic.
    unsafe { set.on_overflow(0, 2, move |_| shared.write(5)) }.unwrap();
    assert_eq!(counted(&mut set, || word.write(10)), [10]);
}

#[test]
fn a_histogram_finds_the_instruction() {
    let word = Watched::default();
    let start = Watched::write as *const () as usize;
    let histogram = Arc::new(Histogram::new(start..start + 4096, 1024));
    let mut set = set_of(Options::default(), &[&word.event()]);
    set.profile(0, 10, Arc::clone(&histogram)).unwrap();
    counted(&mut set, || word.write(500));
    let buckets: Vec<_> = histogram.buckets().collect();
    assert_eq!((buckets[0], buckets.len(), histogram.outside()), ((start, 50), 4, 0));
}

#[test]
fn a_signal_that_outlives_its_set_is_dropped() {
    let mask = |how| {
        // SAFETY: zeros are an empty set.
        unsafe {
            let mut signals = std::mem::zeroed();
            libc::sigaddset(&mut signals, overflow_signal());
            libc::pthread_sigmask(how, &signals, std::ptr::null_mut());
        }
    };
    let word = Watched::default();
    let mut old = set_of(Options::default(), &[&word.event()]);
    let old_calls = calls_of(&mut old, 0, 1);
    mask(libc::SIG_BLOCK);
    counted(&mut old, || word.write(3));
    drop(old);
    mask(libc::SIG_UNBLOCK);
    assert_eq!(old_calls.load(Relaxed), 0);
}

#[test]
fn an_inherited_set_cannot_overflow() {
    let mut set = set_of(Options { inherit: true, ..Options::default() }, &["page-faults"]);
    let refusal = set.profile(0, 10, Histogram::new(0..0, 1).into()).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Invalid);
}
