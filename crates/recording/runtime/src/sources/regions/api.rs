//! The table that annotated programs look up by name. Each language's copy of its layout is under
//! `crates/libraries/api`, and is compiled into programs that must work with every later release.

use core::ffi::c_int;

use skewline_format::annotation::scope;
use skewline_format::annotation::series_flags::{DOUBLE, INTERVAL, MODE, SIGNED, TYPE, UNSIGNED};
use skewline_recorder::{Name, Recording, Series, Thread};
use skewline_sys::signal::Blocked;

use super::{kept, process, record};

/// A text is its start and its length in bytes.
type Takes<T = ()> = unsafe extern "C" fn(*const u8, usize) -> T;

#[repr(C)]
struct Table {
    begin: Takes,
    end: Takes,
    mark: Takes,
    name_thread: Takes,
    pause: extern "C" fn(c_int),
    counter: unsafe extern "C" fn(*const u8, usize, *const u8, usize, *const u8, usize, u32) -> u32,
    record: extern "C" fn(u32, u32, u64),
    // The rest serves `vt_user.h`.
    pause_thread: extern "C" fn(c_int),
    is_paused: extern "C" fn() -> c_int,
    keep_text: Takes<u32>,
    kept_text: extern "C" fn(u32) -> *const u8,
}

#[unsafe(export_name = "skewline_api_1")]
static TABLE: Table = Table {
    begin: begin_or_end::<true>,
    end: begin_or_end::<false>,
    mark,
    name_thread,
    pause,
    counter,
    record: record_value,
    pause_thread,
    is_paused,
    keep_text,
    kept_text,
};

/// # Safety
/// There are `length` bytes at `start`, which may be null if that is 0. This holds for every
/// function of the table that takes a text.
#[inline(always)]
unsafe fn text<'a>(start: *const u8, length: usize) -> &'a [u8] {
    // SAFETY: see above.
    if length == 0 { b"" } else { unsafe { core::slice::from_raw_parts(start, length) } }
}

/// As a C function it cannot unwind, so its callers jump here and need no frame.
#[cold]
#[inline(never)]
unsafe extern "C" fn slowly<const IS_BEGIN: bool>(start: *const u8, length: usize) {
    let step = if IS_BEGIN { Recording::enter_named } else { Recording::exit_named };
    // SAFETY: see `text`.
    record(|recording| step(recording, unsafe { text(start, length) }));
}

#[inline(always)]
unsafe fn quickly<const IS_BEGIN: bool>(start: *const u8, length: usize) {
    let step =
        if IS_BEGIN { Recording::enter_named_quickly } else { Recording::exit_named_quickly };
    // SAFETY: see `text`.
    unsafe {
        if !Recording::quickly()
            .is_some_and(|mut recording| step(&mut recording, text(start, length)))
        {
            slowly::<IS_BEGIN>(start, length);
        }
    }
}

/// Short names get a copy of their own, which has no loop and saves no registers.
unsafe extern "C" fn begin_or_end<const IS_BEGIN: bool>(start: *const u8, length: usize) {
    #[inline(never)]
    unsafe extern "C" fn of_any_length<const IS_BEGIN: bool>(start: *const u8, length: usize) {
        // SAFETY: see `text`.
        unsafe { quickly::<IS_BEGIN>(start, length) }
    }
    // SAFETY: see `text`.
    unsafe {
        match length {
            1..=16 => quickly::<IS_BEGIN>(start, length),
            _ => of_any_length::<IS_BEGIN>(start, length),
        }
    }
}

unsafe extern "C" fn mark(start: *const u8, length: usize) {
    // SAFETY: see `text`.
    record(|recording| recording.mark(unsafe { text(start, length) }));
}

fn thread() -> Option<&'static Thread> {
    process().and_then(|_| Thread::current())
}

unsafe extern "C" fn name_thread(start: *const u8, length: usize) {
    if let Some(thread) = thread() {
        // SAFETY: see `text`.
        thread.give_name(unsafe { text(start, length) }, &Blocked::all());
    }
}

extern "C" fn pause(is_paused: c_int) {
    process().inspect(|process| process.set_paused(is_paused != 0));
}

extern "C" fn pause_thread(is_paused: c_int) {
    thread().inspect(|thread| thread.set_paused(is_paused != 0));
}

extern "C" fn is_paused() -> c_int {
    thread().is_some_and(Thread::is_paused).into()
}

/// 0 stands for a counter that records nothing.
unsafe extern "C" fn counter(
    name: *const u8,
    name_bytes: usize,
    unit: *const u8,
    unit_bytes: usize,
    group: *const u8,
    group_bytes: usize,
    flags: u32,
) -> u32 {
    let Some(process) = process() else { return 0 };
    // SAFETY: see `text`.
    let texts =
        unsafe { [text(name, name_bytes), text(unit, unit_bytes), text(group, group_bytes)] };
    let series = kept(Series::new(texts, flags & (TYPE | MODE | INTERVAL), scope::THREAD, 0));
    series.filter(|series| series.define(process)).map_or(0, Series::id)
}

/// `bits` are of the type `given`, which need not be the counter's.
extern "C" fn record_value(counter: u32, given: u32, bits: u64) {
    let Some(series) = Series::with_id(counter) else { return report_unknown_counter() };
    let bits = match (given, series.flags() & TYPE) {
        (DOUBLE, SIGNED) => f64::from_bits(bits) as i64 as u64,
        (DOUBLE, UNSIGNED) => f64::from_bits(bits) as u64,
        (SIGNED, DOUBLE) => (bits as i64 as f64).to_bits(),
        (UNSIGNED, DOUBLE) => (bits as f64).to_bits(),
        _ => bits,
    };
    record(|recording| recording.record_value(series, bits));
}

#[cold]
fn report_unknown_counter() {
    if let Some(process) = process().filter(|_| first_time!()) {
        let message = format_args!("values were dropped: their counter had not been defined");
        process.report_gap("counter-failed", 1, message, &Blocked::all());
    }
}

unsafe extern "C" fn keep_text(start: *const u8, length: usize) -> u32 {
    // SAFETY: see `text`.
    kept(Name::of(unsafe { text(start, length) })).map_or(0, Name::id)
}

/// Always a C string.
extern "C" fn kept_text(id: u32) -> *const u8 {
    Name::with_id(id).map_or(c"".as_ptr().cast(), |name| name.text().as_ptr())
}
