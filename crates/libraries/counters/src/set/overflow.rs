//! Calling back whenever an event has grown by a period.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use super::counters::{Counters, Origin};
use super::signal::Watch;
use crate::kernel::{Counter, Request};
use crate::{Encoding, Options, Result};

/// How often, in CPU time, a polled event is looked at.
const POLL_NS: u64 = 1_000_000;

/// What an overflow callback is told.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Overflow {
    /// The instruction that was interrupted.
    pub address: usize,
    /// The `ucontext_t` of the interrupted code, valid during the callback.
    pub context: *mut c_void,
    /// How many periods have passed. It exceeds 1 only for a polled event.
    pub periods: u64,
}

#[derive(Clone)]
pub struct Callback {
    pub period: u64,
    /// The event is derived, or its counter cannot interrupt.
    pub is_polled: bool,
    pub function: Arc<dyn Fn(&Overflow) + Send + Sync>,
}

/// The clock that polls an event, and the total at which that last overflowed.
struct Poll {
    clock: Counter,
    last: Arc<AtomicI64>,
}

/// A callback that is connected to open counters.
pub struct Trigger {
    event: usize,
    period: u64,
    _watch: Watch,
    poll: Option<Poll>,
}

impl Trigger {
    pub fn new(counters: &Arc<Counters>, event: usize, callback: &Callback) -> Result<Trigger> {
        let Callback { period, is_polled, function } = callback.clone();
        let poll = is_polled.then(Poll::new).transpose()?;
        let (shared, last) =
            (Arc::clone(counters), poll.as_ref().map(|poll| Arc::clone(&poll.last)));
        let action = move |address, context| {
            let periods =
                last.as_ref().map_or(1, |last| advance(last, total(&shared, event), period));
            if periods == 0 || !shared.is_running.load(Relaxed) {
                return;
            }
            // A callback that counted towards its own period might never let the program go on.
            let _ = shared.switch(false);
            function(&Overflow { address, context, periods });
            if shared.is_running.load(Relaxed) {
                let _ = shared.switch(true);
            }
        };
        let source = poll.as_ref().map_or(counters.first_of(event), |poll| &poll.clock);
        Ok(Trigger { event, period, _watch: Watch::new(source, Box::new(action))?, poll })
    }

    pub fn start(&self, counters: &Counters) -> Result<()> {
        let Some(poll) = &self.poll else {
            return counters.first_of(self.event).restart_period(self.period);
        };
        poll.last.store(total(counters, self.event).unwrap_or(0), Relaxed);
        poll.clock.switch(true)
    }

    pub fn stop(&self) -> Result<()> {
        self.poll.as_ref().map_or(Ok(()), |poll| poll.clock.switch(false))
    }
}

impl Poll {
    fn new() -> Result<Poll> {
        let (encoding, options) = (Encoding::of(Encoding::SOFTWARE, 1), Options::default());
        let clock = Counter::open(Request {
            encoding,
            options,
            leader: None,
            reads_group: false,
            period: POLL_NS,
        })?;
        Ok(Poll { clock, last: Arc::default() })
    }
}

fn total(counters: &Counters, event: usize) -> Option<i64> {
    let mut total = None;
    counters
        .read(Origin::Opening, |index, count| {
            total = if index == event { count.value() } else { total }
        })
        .ok()?;
    total
}

/// Moves `last` up by the whole periods that have passed, and says how many.
fn advance(last: &AtomicI64, total: Option<i64>, period: u64) -> u64 {
    let periods =
        total.map_or(0, |total| total.saturating_sub(last.load(Relaxed)).max(0)) as u64 / period;
    last.fetch_add((periods * period) as i64, Relaxed);
    periods
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_polled_event_loses_no_remainder_and_may_shrink() {
        let last = AtomicI64::new(0);
        let totals = [Some(99), Some(250), Some(180), None, Some(300)];
        assert_eq!(totals.map(|total| advance(&last, total, 100)), [0, 2, 0, 0, 1]);
    }
}
