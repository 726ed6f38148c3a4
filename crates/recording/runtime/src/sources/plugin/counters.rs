//! One thread's counters, from all plugins.

use core::cell::{Cell, UnsafeCell};
use core::ffi::c_void;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use skewline_format::annotation::scope;
use skewline_format::record::Record;
use skewline_recorder::{Recording, Series, Thread};
use skewline_sys::clock;
use skewline_sys::signal::Blocked;
use skewline_sys::text::Lossy;

use super::host::{Host, Library, bytes_of};
use super::interface::{Kind, Metric, Sample};

/// About a second. A plugin that converts from a clock of its own may be off by a little.
const SLACK_TICKS: u64 = 1 << 31;

struct Counter {
    host: &'static Host,
    library: &'static Library,
    metric: Metric,
    series: Series,
    thread: u32,
    /// The plugin's.
    id: i32,
    /// It is not read at an event before this.
    due_ticks: Cell<u64>,
    is_ended: Cell<bool>,
    pushes: AtomicU64,
    is_off_the_clock: AtomicBool,
}

/// Who may call the plugins for a thread's counters.
mod turn {
    pub const FREE: u8 = 0;
    /// The thread is doing so.
    pub const OWNER: u8 = 1;
    /// The thread that ends the process.
    pub const EXIT: u8 = 2;
}

/// It is never freed, since a plugin may push values at any time.
pub struct Counters {
    host: &'static Host,
    thread: u32,
    turn: AtomicU8,
    /// Room for all that may be opened, of which `count` are.
    room: *mut Counter,
    count: UnsafeCell<usize>,
    are_read_at_events: AtomicBool,
}

// SAFETY: `turn` gives the counters to one thread at a time. A push uses only atomics.
unsafe impl Sync for Counters {}

impl Counter {
    /// Of a value that is about to be recorded.
    fn bits(&self, given: u64) -> u64 {
        if !self.library.has_values.load(Relaxed) {
            self.library.has_values.store(true, Relaxed);
        }
        if self.metric.is_single {
            f64::from(f32::from_bits(given as u32)).to_bits()
        } else {
            given
        }
    }

    fn report(&self, problem: &str) {
        // SAFETY: the name is a C string.
        let name = Lossy(unsafe { bytes_of(self.metric.name) });
        self.library.report(format_args!("{problem} `{name}`"));
    }

    /// Plugins stamp a sample with 0 to have it left out.
    fn stamped(&self, Sample { ticks, bits }: Sample) -> Option<Record<'static>> {
        if ticks == 0 {
            return None;
        }
        let within = ticks.min(clock::ticks()).max(self.host.start_ticks);
        if within.abs_diff(ticks) > SLACK_TICKS && !self.is_off_the_clock.swap(true, Relaxed) {
            self.report("does not use the clock that it was given, so times are wrong for");
        }
        let (series, thread) = (self.series.id(), self.thread);
        Some(Record::StampedValue { series, thread, ticks: within, bits: self.bits(bits) })
    }

    /// A value that has no time of its own gets `ticks`.
    fn read(&self, ticks: u64, mut each: impl FnMut(Sample)) {
        // SAFETY: the id is the plugin's own, and a list has as many samples as it says.
        unsafe {
            match self.library.interface.kind {
                Kind::Current(current) => each(Sample { ticks, bits: current(self.id) }),
                Kind::Optional(optional) => {
                    let mut bits = 0;
                    if optional(self.id, &mut bits) {
                        each(Sample { ticks, bits });
                    }
                }
                Kind::ListAtEvents(list) | Kind::ListAtEnd(list) => {
                    let mut samples = null_mut();
                    let count = list(self.id, &mut samples) as usize;
                    // An empty list may be anything, and some plugins return -1 for an error.
                    if count as isize > 0 && !samples.is_null() {
                        (0..count).for_each(|index| each(*samples.add(index)));
                        if self.library.interface.gives_lists_away {
                            libc::free(samples.cast());
                        }
                    } else if count != 0 {
                        self.report("failed to give the values of");
                    }
                }
                Kind::Pushed(_) => {}
            }
        }
    }

    /// Away from an event, values go to the definitions stream, which any thread may write.
    fn read_now(&self) {
        let mut blocked = None;
        self.read(clock::ticks(), |sample| {
            if let Some(record) = self.stamped(sample) {
                self.host.process.define(&record, blocked.get_or_insert_with(Blocked::all));
            }
        });
    }

    fn end(&self, is_in_own_thread: bool) {
        let interface = &self.library.interface;
        if self.is_ended.replace(true) {
            return;
        }
        // In another thread, a thread's present value would be that of the wrong one.
        let is_list = matches!(interface.kind, Kind::ListAtEvents(_) | Kind::ListAtEnd(_));
        if is_list || is_in_own_thread || interface.scope != scope::THREAD {
            self.read_now();
        }
        // SAFETY: the id is the plugin's own.
        interface.disable.inspect(|disable| _ = unsafe { disable(self.id) });
    }

    fn start(&'static self) {
        let interface = &self.library.interface;
        // SAFETY: the id is the plugin's own, and the counter is never freed.
        let has_failed = unsafe {
            matches!(interface.kind, Kind::Pushed(subscribe)
                if subscribe((&raw const *self).cast_mut().cast(), self.id, push) != 0)
                || interface.enable.is_some_and(|enable| enable(self.id) < 0)
        };
        if has_failed {
            self.report("failed to enable");
        }
    }
}

/// Any thread may call this. The value is in the run's files when it returns.
unsafe extern "C" fn push(counter: *mut c_void, sample: Sample) -> i32 {
    const FULL: i32 = 1;
    const OFF_FOR_GOOD: i32 = 2;
    const NO_BUFFER: i32 = -1;
    // SAFETY: the plugin passes back what `start` gave it.
    let Some(counter) = (unsafe { counter.cast::<Counter>().as_ref() }) else { return NO_BUFFER };
    let Some(host) = Host::get() else { return OFF_FOR_GOOD };
    let Some(record) = counter.stamped(sample) else { return 0 };
    let earlier = counter.pushes.fetch_add(1, Relaxed);
    if earlier < host.most_pushes {
        return if host.process.define(&record, &Blocked::all()) { 0 } else { OFF_FOR_GOOD };
    }
    if earlier == host.most_pushes {
        counter.report(
            "filled its callback buffer (VT_PLUGIN_CNTR_CALLBACK_BUFFER), and lost later values of",
        );
    }
    FULL
}

impl Counters {
    /// It starts in its thread's turn, which [`Counters::open`] ends.
    pub fn new(host: &'static Host, thread: &Thread, most: usize) -> Option<&'static Counters> {
        if most == 0 {
            return None;
        }
        // SAFETY: the block is aligned and large enough for both parts, and is never freed.
        unsafe {
            let bytes = size_of::<Counters>() + most * size_of::<Counter>();
            let place = core::ptr::NonNull::new(libc::malloc(bytes))?.cast::<Counters>();
            place.write(Counters {
                host,
                thread: thread.id(),
                turn: AtomicU8::new(turn::OWNER),
                room: place.add(1).cast().as_ptr(),
                count: UnsafeCell::new(0),
                are_read_at_events: AtomicBool::new(false),
            });
            Some(place.as_ref())
        }
    }

    /// Call this in one's turn.
    fn all(&self) -> &'static [Counter] {
        // SAFETY: that many are written.
        unsafe { core::slice::from_raw_parts(self.room, *self.count.get()) }
    }

    /// The libraries have no more metrics than there is room for.
    pub fn open(&self, libraries: impl Iterator<Item = &'static Library>) {
        for library in libraries {
            for &(metric, series) in library.metrics.iter() {
                let counter = Counter {
                    host: self.host,
                    library,
                    metric,
                    series,
                    thread: self.thread,
                    // SAFETY: the name is the plugin's own.
                    id: unsafe { (library.interface.add_counter)(metric.name) },
                    due_ticks: Cell::new(0),
                    is_ended: Cell::new(false),
                    pushes: AtomicU64::new(0),
                    is_off_the_clock: AtomicBool::new(false),
                };
                if counter.id < 0 {
                    counter.report("could not add");
                    continue;
                }
                library.has_counters.store(true, Relaxed);
                self.are_read_at_events
                    .fetch_or(library.interface.kind.is_read_at_events(), Relaxed);
                // SAFETY: there is room, and it is this thread's turn.
                unsafe {
                    self.room.add(*self.count.get()).write(counter);
                    *self.count.get() += 1;
                }
            }
        }
        self.all().iter().for_each(Counter::start);
        self.turn.store(turn::FREE, Release);
    }

    pub fn are_read_at_events(&self) -> bool {
        self.are_read_at_events.load(Relaxed)
    }

    fn in_turn(&self, each: impl FnMut(&'static Counter)) {
        if self.turn.compare_exchange(turn::FREE, turn::OWNER, Acquire, Relaxed).is_ok() {
            self.all().iter().for_each(each);
            self.turn.store(turn::FREE, Release);
        }
    }

    /// Gives a thread without events a first value too.
    pub fn read_now(&self) {
        self.in_turn(|counter| {
            if matches!(counter.library.interface.kind, Kind::Current(_) | Kind::Optional(_)) {
                counter.read_now();
            }
        });
    }

    pub fn read_at_event(&self, recording: &mut Recording, ticks: u64) {
        self.in_turn(|counter| {
            let interface = &counter.library.interface;
            if !interface.kind.is_read_at_events() || ticks < counter.due_ticks.get() {
                return;
            }
            counter.due_ticks.set(if interface.rest_ticks == 0 {
                0
            } else {
                ticks.saturating_add(interface.rest_ticks)
            });
            counter.read(ticks, |sample| {
                let record = match interface.kind {
                    Kind::ListAtEvents(_) => counter.stamped(sample),
                    _ => Some(Record::Value {
                        series: counter.series.id(),
                        bits: counter.bits(sample.bits),
                    }),
                };
                record.inspect(|record| recording.note_at(record, ticks));
            });
        });
    }

    /// Wider scopes outlast the first thread. So does a list that waits for `synchronize`.
    pub fn end_thread(&self) {
        self.in_turn(|counter| {
            let interface = &counter.library.interface;
            let waits =
                interface.synchronize.is_some() && matches!(interface.kind, Kind::ListAtEnd(_));
            if interface.scope == scope::THREAD && !waits {
                counter.end(true);
            }
        });
    }

    /// Takes the turn for good. False if the thread is inside a plugin, and stays there.
    pub fn stop_reading(&self, caller: Option<&Thread>) -> bool {
        let take = || self.turn.compare_exchange(turn::FREE, turn::EXIT, Acquire, Relaxed).is_ok();
        take() || !self.belong_to(caller) && skewline_sys::clock::wait_until(2000, take)
    }

    fn belong_to(&self, thread: Option<&Thread>) -> bool {
        thread.is_some_and(|thread| thread.id() == self.thread)
    }

    /// Call this after [`Counters::stop_reading`] has succeeded.
    pub fn end_process(&self, caller: Option<&Thread>) {
        self.all().iter().for_each(|counter| counter.end(self.belong_to(caller)));
    }
}
