//! The GPU's hardware counters, for each kernel. The range profiler runs only from the entry of
//! the driver's launch to its exit, so that a value cannot go to the wrong kernel.

use core::cell::UnsafeCell;
use core::fmt;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use skewline_cupti::Status;
use skewline_cupti::counters::{Counters, Profiler, Text};
use skewline_cupti::tracing::{CallData, Context};
use skewline_format::Wide;
use skewline_format::gpu::MAX_COUNTERS;
use skewline_format::record::Record;
use skewline_recorder::{Availability, Description, Name, Process, Recording, Source};
use skewline_sys::memory;
use skewline_sys::signal::Blocked;

use super::{Cuda, Session, buffers};

/// How long a launch waits for that of another thread, before counting is given up.
const PATIENCE_MS: u32 = 60_000;

static NAMES: [AtomicPtr<core::ffi::c_char>; MAX_COUNTERS] =
    [const { AtomicPtr::new(core::ptr::null_mut()) }; _];
static NAME_COUNT: AtomicUsize = AtomicUsize::new(0);

pub struct GpuCounter;

impl Source for GpuCounter {
    fn describe(&self) -> Description {
        Description {
            name: "gpu-counter",
            usage: "gpu-counter:NAME",
            summary: "A GPU's counter for each kernel; see `skewline list gpu-counters`",
            is_default: false,
        }
    }

    fn availability(&self) -> Availability {
        Cuda.availability()
    }

    fn claim(&self, settings: &str) -> Result<(), &'static str> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.".contains(&byte);
        let name = settings.strip_prefix(':').filter(|name| (1..=512).contains(&name.len()));
        name.filter(|name| name.bytes().all(is_plain))
            .map(drop)
            .ok_or("name a counter, as in gpu-counter:dram__bytes_read.sum")
    }

    fn start_process(&self, process: &'static Process, settings: &str) -> Result<(), &'static str> {
        self.claim(settings)?;
        let name = Name::of(&settings.as_bytes()[1..]).ok_or("there is no room for its name")?;
        let text = name.text().as_ptr().cast();
        // A forked child has its parent's.
        let index = names().iter().position(|&known| known == text).unwrap_or(names().len());
        NAMES.get(index).ok_or("there are too many")?.store(text.cast_mut(), Relaxed);
        NAME_COUNT.fetch_max(index + 1, Relaxed);
        let id = index as u32 + 1;
        process.define(&Record::GpuCounter { id, name: name.text() }, &Blocked::all());
        Ok(())
    }
}

/// Empty unless the source is on.
pub(super) fn names() -> &'static [Text] {
    // SAFETY: the layouts are the same, and entries below the count do not change.
    unsafe { core::slice::from_raw_parts(NAMES.as_ptr().cast(), NAME_COUNT.load(Relaxed)) }
}

/// A context's profiler, or `None` if it has failed. Context 0 is a free place.
type Place = (Context, Option<Profiler<'static>>);

/// Only one launch is counted at a time. That lasts as long as the kernel, so signals stay open.
struct Turn {
    is_taken: AtomicBool,
    is_given_up: AtomicBool,
    places: UnsafeCell<[Place; 32]>,
}

// SAFETY: only the thread that has the turn touches the places.
unsafe impl Sync for Turn {}

static TURN: Turn = Turn {
    is_taken: AtomicBool::new(false),
    is_given_up: AtomicBool::new(false),
    places: UnsafeCell::new([const { (0, None) }; _]),
};

fn take_turn(session: &Session) -> bool {
    let mut has_turn = false;
    let is_decided = skewline_sys::clock::wait_until(PATIENCE_MS, || {
        TURN.is_given_up.load(Relaxed) || {
            has_turn = !TURN.is_taken.swap(true, Acquire);
            has_turn
        }
    });
    if !is_decided {
        give_up(session, format_args!("a launch in another thread took more than a minute"));
    }
    has_turn
}

/// No later launch is counted.
pub(super) fn give_up(session: &Session, reason: fmt::Arguments) {
    TURN.is_given_up.store(true, Relaxed);
    fail(session, reason);
}

/// # Safety
/// The caller has the turn, and no other reference to a place.
unsafe fn place_of(context: Context) -> Option<&'static mut Place> {
    // SAFETY: see above.
    unsafe { &mut *TURN.places.get() }.iter_mut().find(|place| place.0 == context)
}

fn fail(session: &Session, reason: fmt::Arguments) {
    session.report(
        "counter-failed",
        1,
        format_args!("the GPU's counters were not collected: {reason}"),
    );
}

/// Call this at the entry of a launch. If it gives true, call [`stop`] at the exit.
pub(super) fn start(session: &Session, context: Context) -> bool {
    let Some(cupti) = session.counters.filter(|_| context != 0 && take_turn(session)) else {
        return false;
    };
    // SAFETY: this thread has the turn, and is launching in the context.
    let has_started = unsafe {
        let place = place_of(context).or_else(|| {
            let place = place_of(0)?;
            *place = (context, enable(session, cupti, context));
            Some(place)
        });
        place.is_some_and(|(_, profiler)| attempt(session, profiler, |it| it.start()).is_some())
    };
    TURN.is_taken.store(has_started, Release);
    has_started
}

/// # Safety
/// The context is the calling thread's.
unsafe fn enable(
    session: &Session,
    cupti: Counters,
    context: Context,
) -> Option<Profiler<'static>> {
    let refused = |status: &Status| fail(session, format_args!("{status}"));
    // SAFETY: see above; the names are C strings.
    unsafe {
        let name = cupti.device_of(context).and_then(|device| cupti.chip_of(device));
        let chip = name.and_then(|name| cupti.chip(name)).inspect_err(refused).ok()?;
        let unknown = |status: &Status| {
            fail(
                session,
                format_args!("a name is unknown on this GPU, or lacks its suffix ({status})"),
            )
        };
        let schedule = chip.schedule(names()).inspect_err(unknown).ok()?;
        if schedule.passes > 1 {
            fail(session, format_args!("they need {} passes over each kernel", schedule.passes));
            return None;
        }
        schedule.enable(context).inspect_err(refused).ok()
    }
}

/// After an error the context goes on without counters.
///
/// # Safety
/// The profiler's context is alive.
unsafe fn attempt<T>(
    session: &Session,
    profiler: &mut Option<Profiler<'static>>,
    step: impl FnOnce(&mut Profiler) -> skewline_cupti::Result<T>,
) -> Option<T> {
    let give_up = |status: &Status| fail(session, format_args!("{status}"));
    let result = step(profiler.as_mut()?).inspect_err(give_up).ok();
    if let Some(profiler) = profiler.take_if(|_| result.is_none()) {
        // SAFETY: see above.
        unsafe { profiler.disable() };
    }
    result
}

/// # Safety
/// [`start`] has given true for this launch, which is in `context`.
pub(super) unsafe fn stop(session: &Session, context: Context, launch: &CallData) {
    let mut room = [0.0; MAX_COUNTERS];
    // SAFETY: this thread still has the turn.
    let values = unsafe {
        place_of(context)
            .and_then(|(_, profiler)| attempt(session, profiler, |it| it.stop(&mut room))?)
    };
    TURN.is_taken.store(false, Release);
    let values = values.filter(|_| memory::is_readable(launch.symbol.addr()));
    if let (Some(values), Some(mut recording)) = (values, Recording::for_event()) {
        // SAFETY: a launch that has run a kernel has its name.
        let name = unsafe { buffers::name_id(session, launch.symbol) };
        for (counter, value) in (1..).zip(values) {
            recording.note(|| Record::KernelCount { name, counter, bits: Wide(value.to_bits()) });
        }
    }
}

/// Frees the counters of every context, for good.
pub(super) fn stop_all(session: &Session) {
    if session.counters.is_some() && take_turn(session) {
        TURN.is_given_up.store(true, Relaxed);
        // SAFETY: this thread has the turn, and a context loses its place before it ends.
        unsafe {
            let places = (*TURN.places.get()).iter_mut();
            places.filter_map(|place| place.1.take()).for_each(|profiler| profiler.disable());
        }
    }
}

/// Call this as a context is about to be destroyed.
pub(super) fn forget(session: &Session, context: Context) {
    if session.counters.is_some() && context != 0 && take_turn(session) {
        // SAFETY: this thread has the turn, and the context is still alive.
        unsafe {
            if let Some((_, Some(profiler))) = place_of(context).map(core::mem::take) {
                profiler.disable();
            }
        }
        TURN.is_taken.store(false, Release);
    }
}
