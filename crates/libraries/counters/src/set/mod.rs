//! Events that are counted together.

mod counters;
mod layout;
mod overflow;
mod signal;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Count, Error, ErrorKind, Event, Histogram, Options, Part, Result, Target};
use counters::{Counters, Origin};
pub use layout::Placed;
pub use overflow::Overflow;
use overflow::{Callback, Trigger};
pub use signal::overflow_signal;

/// Events that start, stop and are read together.
///
/// Every change opens the counters afresh, so an event that cannot be counted is refused at once. A
/// change needs a stopped set and clears its counts; one that fails leaves the events as they were.
pub struct EventSet {
    plan: Plan,
    /// `None` only if the counters could not be had back after a change that failed.
    open: Option<Open>,
    /// The counters have not run since their base was set.
    is_clear: AtomicBool,
}

#[derive(Clone)]
struct Plan {
    options: Options,
    events: Vec<(Arc<Event>, Option<Callback>)>,
}

struct Open {
    triggers: Vec<Trigger>,
    counters: Arc<Counters>,
}

impl Plan {
    fn open(&self) -> Result<Open> {
        let Options { target, inherit, domain, .. } = self.options;
        let request = |(event, callback): &(Arc<Event>, Option<Callback>)| {
            let within = |&part: &Part| match event.has_own_domain {
                true => part,
                false => Part { encoding: part.encoding.within(domain), ..part },
            };
            let period = callback
                .as_ref()
                .filter(|callback| !callback.is_polled)
                .map_or(0, |callback| callback.period);
            (event.parts.iter().map(within).collect(), period)
        };
        let counters = Arc::new(Counters::open(
            &self.events.iter().map(request).collect::<Vec<_>>(),
            self.options,
        )?);
        let mut triggers = Vec::new();
        for (index, (_, callback)) in self.events.iter().enumerate() {
            let Some(callback) = callback else { continue };
            if target != Target::Caller || inherit {
                return Err(Error::new(
                    ErrorKind::Invalid,
                    "only a set that counts the calling thread alone can overflow",
                ));
            }
            triggers.push(Trigger::new(&counters, index, callback)?);
        }
        Ok(Open { triggers, counters })
    }
}

impl EventSet {
    /// An empty set.
    pub fn new(options: Options) -> EventSet {
        let plan = Plan { options, events: Vec::new() };
        EventSet { open: plan.open().ok(), plan, is_clear: true.into() }
    }

    /// How the set counts.
    pub fn options(&self) -> Options {
        self.plan.options
    }

    /// The events, in the order of their counts.
    pub fn events(&self) -> impl ExactSizeIterator<Item = &Event> {
        self.plan.events.iter().map(|(event, _)| &**event)
    }

    /// Whether the set is counting. In a forked child it is not, until the child starts it.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.opened().is_ok_and(|open| open.counters.is_running.load(Relaxed))
    }

    /// Changes how the set counts.
    pub fn set_options(&mut self, options: Options) -> Result<()> {
        self.change(|plan| plan.options = options)
    }

    /// Adds an event at the end.
    pub fn add(&mut self, event: Event) -> Result<()> {
        self.change(|plan| plan.events.push((event.into(), None)))
    }

    /// Removes an event. Those after it move up.
    pub fn remove(&mut self, index: usize) -> Result<()> {
        self.check(index)?;
        self.change(|plan| drop(plan.events.remove(index)))
    }

    /// Calls `callback` in the counted thread each time that event `index` has grown by `period`.
    /// The set pauses meanwhile. An event that is derived or cannot interrupt is polled instead,
    /// once in a millisecond of CPU time.
    ///
    /// # Safety
    /// `callback` runs in a signal handler. It must not allocate, lock or panic.
    pub unsafe fn on_overflow(
        &mut self,
        index: usize,
        period: u64,
        callback: impl Fn(&Overflow) + Send + Sync + 'static,
    ) -> Result<()> {
        self.check(index)?;
        if period as i64 <= 0 {
            return Err(Error::new(ErrorKind::Invalid, "a period is at least 1, and below 2^63"));
        }
        let parts = &self.plan.events[index].0.parts;
        let is_derived = parts.len() > 1 || parts[0].coefficient != 1;
        let function = Arc::new(callback);
        let mut connect = |is_polled| {
            let callback = Callback { period, is_polled, function: function.clone() };
            self.change(|plan| plan.events[index].1 = Some(callback))
        };
        match connect(is_derived) {
            Err(error) if error.kind() == ErrorKind::Unsupported => connect(true),
            result => result,
        }
    }

    /// Adds a hit to `histogram` each time that event `index` has grown by `period`.
    pub fn profile(&mut self, index: usize, period: u64, histogram: Arc<Histogram>) -> Result<()> {
        // SAFETY: adding a hit is one atomic operation.
        unsafe { self.on_overflow(index, period, move |at| histogram.add(at.address, at.periods)) }
    }

    /// Takes the callback or histogram off event `index`.
    pub fn clear_overflow(&mut self, index: usize) -> Result<()> {
        self.check(index)?;
        self.change(|plan| plan.events[index].1 = None)
    }

    /// Starts counting from zero.
    pub fn start(&mut self) -> Result<()> {
        let is_bound = |open: &Open| {
            matches!(self.plan.options.target, Target::Thread(_) | Target::Cpu(_))
                || open.counters.thread_id == skewline_sys::process::tid()
        };
        if self.is_running() || !self.opened().is_ok_and(is_bound) {
            self.change(|_| ())?;
        }
        if !self.is_clear.load(Relaxed) {
            self.reset()?;
        }
        let Open { triggers, counters } = self.opened()?;
        triggers.iter().try_for_each(|trigger| trigger.start(counters))?;
        self.is_clear.store(false, Relaxed);
        counters.is_running.store(true, Relaxed);
        counters.switch(true).inspect_err(|_| counters.is_running.store(false, Relaxed))
    }

    /// Stops counting. The counts can still be read.
    pub fn stop(&self) -> Result<()> {
        if !self.is_running() {
            return Err(Error::new(ErrorKind::NotRunning, "the set is not running"));
        }
        let Open { triggers, counters } = self.opened()?;
        counters.is_running.store(false, Relaxed);
        counters.switch(false).and(triggers.iter().try_for_each(Trigger::stop))
    }

    /// The counts since the last start or reset.
    pub fn read(&self) -> Result<Vec<Count>> {
        let mut counts = vec![Count::default(); self.plan.events.len()];
        self.read_with(|index, count| counts[index] = count).map(|()| counts)
    }

    /// Gives each event's index and count to `each`. This does not allocate, and may be used in an
    /// overflow callback.
    #[inline(always)]
    pub fn read_with(&self, each: impl FnMut(usize, Count)) -> Result<()> {
        self.opened()?.counters.read(Origin::Base, each)
    }

    /// The same, but also resets the counts. No event falls between the two.
    #[inline]
    pub fn take_with(&self, each: impl FnMut(usize, Count)) -> Result<()> {
        self.opened()?.counters.read(Origin::Move, each)?;
        self.is_clear.store(!self.is_running(), Relaxed);
        Ok(())
    }

    /// Adds the counts to `sums`, which has one for each event, and resets them.
    pub fn accumulate(&self, sums: &mut [Count]) -> Result<()> {
        if sums.len() != self.plan.events.len() {
            return Err(Error::new(ErrorKind::Invalid, "there must be one sum for each event"));
        }
        self.take_with(|index, count| sums[index] = sums[index].plus(1, count))
    }

    /// Sets the counts to zero.
    pub fn reset(&self) -> Result<()> {
        self.take_with(|_, _| ())
    }

    #[inline(always)]
    fn opened(&self) -> Result<&Open> {
        match &self.open {
            Some(open) if open.counters.generation.is_current() => Ok(open),
            _ => Err(Error::new(
                ErrorKind::NotRunning,
                "the set has no counters in this process until it is started",
            )),
        }
    }

    fn check(&self, index: usize) -> Result<()> {
        (index < self.plan.events.len())
            .then_some(())
            .ok_or(Error::new(ErrorKind::Invalid, "the set has no event with this index"))
    }

    fn change(&mut self, edit: impl FnOnce(&mut Plan)) -> Result<()> {
        if self.is_running() {
            return Err(Error::new(ErrorKind::Running, "the set is running"));
        }
        let mut plan = self.plan.clone();
        edit(&mut plan);
        // The old counters go first: they may hold the very slots that the new ones need.
        self.open = None;
        self.is_clear = true.into();
        let open = plan.open().inspect_err(|_| self.open = self.plan.open().ok())?;
        (self.plan, self.open) = (plan, Some(open));
        Ok(())
    }
}

impl Drop for EventSet {
    /// A forked child may hold the descriptors too, so closing them would not end their signals.
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
