//! Input and output: an aggregate for each call path and file. The wrappers are in `crates/recording/wrap-io`.

mod files;
#[path = "../../../../wrap-io/src/hooks.rs"]
mod hooks;
mod names;
mod streams;
mod unseen;

use core::ffi::CStr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use skewline_format::aggregate::io::FAMILY;
use skewline_recorder::{Aggregate, Description, PerThread, Process, Recording, Source, Thread};
use skewline_sys::signal::Blocked;
use skewline_sys::{clock, memory};

use super::wrappers::Wrappers;
use files::Files;
use hooks::{Call, Effect, Hooks, Target};
use streams::{Marks, Position, STDERR, STDIN, STDOUT, Stream};

static WRAPPERS: Wrappers = Wrappers::new(c"skewline_io_attach");
static HOOKS: Hooks = Hooks { begin, end, forget, mapped, queued };
static FILES: AtomicPtr<Files> = AtomicPtr::new(core::ptr::null_mut());

/// Whether a wrapped call, such as `MPI_Init`, has made the thread or one of its ancestors.
// SAFETY: zero is false.
static IS_HELPER: PerThread<bool> = unsafe { PerThread::new() };

pub struct Io;

impl Source for Io {
    fn describe(&self) -> Description {
        Description {
            name: "io",
            usage: "io",
            summary: "Bytes and time of POSIX and stdio calls, by file and call path",
            is_default: false,
        }
    }

    fn start_process(&self, _: &'static Process, _settings: &str) -> Result<(), &'static str> {
        FILES.store(core::ptr::null_mut(), Release);
        IS_HELPER.reserve()?;
        // SAFETY: both sides are built from `hooks`.
        unsafe { WRAPPERS.attach(&HOOKS) }?;
        FILES.store(Files::new().map_err(|_| "there is no memory")?, Release);
        Ok(())
    }

    fn on_create(&self, creator: &Thread, child: &Thread, is_by_program: bool) {
        IS_HELPER.of(child).inspect(|cell| cell.set(!is_by_program || is_helper(creator)));
    }

    fn stop_thread(&self, _: &Thread, _: &Blocked) {
        current().inspect(|(_, files)| files.unseen.end_thread());
    }

    fn finish(&self, process: &Process, blocked: &Blocked) {
        if let Some((_, files)) = current() {
            // A program may have used no wrapped function on these.
            [&STDIN, &STDOUT, &STDERR]
                .into_iter()
                .for_each(|stream| _ = has_bytes(process, files, stream));
            let anchor = 0u8;
            catch_up(process, files, c"exit", &raw const anchor as usize);
            let settle = || files.unseen.settle(process);
            Thread::registered().map_or_else(settle, |thread| thread.on_own_stack(blocked, settle));
        }
    }
}

fn is_helper(thread: &Thread) -> bool {
    IS_HELPER.of(thread).is_some_and(|cell| cell.get())
}

#[inline(always)]
fn current() -> Option<(&'static Process, &'static Files)> {
    // SAFETY: the files are never freed.
    Some((Process::current()?, unsafe { FILES.load(Acquire).as_ref() }?))
}

/// What is known at the start of a call.
#[derive(Default)]
struct Notes {
    start_ticks: u64,
    descriptor: i32,
    subject: Option<u32>,
    marks: Option<&'static Marks>,
    /// Read and written since the stream's last call.
    earlier_bytes: [i64; 2],
    position: Position,
}

const _: () = assert!(size_of::<Notes>() <= size_of::<[u64; 10]>());

/// # Safety
/// The target is valid.
unsafe extern "C" fn begin(call: &mut Call) -> bool {
    let Some((process, files)) = current() else { return false };
    let mut notes = Notes::default();
    match call.target {
        Target::New => {}
        Target::Metadata => notes.subject = files.metadata(process),
        Target::Descriptor(number) => notes.subject = files.subject(process, number),
        // Some programs close every number that there could be.
        Target::ClosedDescriptor(number) => {
            (notes.descriptor, notes.subject) = (number, files.known_subject(number))
        }
        // This flushes all streams. Others may be closed meanwhile, so they are not looked at.
        Target::Stream(0) => {
            call.target = Target::Stream(&raw const STDOUT as usize);
            // SAFETY: that stream is never freed.
            return unsafe { begin(call) };
        }
        Target::Stream(address)
        | Target::ScannedStream(address)
        | Target::ClosedStream(address) => {
            // SAFETY: see above.
            let Some(stream) = (unsafe { (address as *const Stream).as_ref() }) else {
                return false;
            };
            let Some(number) = stream.descriptor() else { return false };
            (notes.descriptor, notes.subject) = (number, files.subject(process, number));
            notes.marks = files
                .descriptor(number)
                .map(|descriptor| &descriptor.marks)
                .filter(|_| has_bytes(process, files, stream));
            notes.earlier_bytes = notes.marks.map_or([0; 2], |marks| marks.enter(stream));
            if let Target::ScannedStream(_) = call.target {
                notes.position = stream.position();
            } else if let Target::ClosedStream(_) = call.target {
                files.unseen.explain(stream.read_ahead());
            }
        }
    }
    if let Target::ClosedDescriptor(_) | Target::ClosedStream(_) = call.target {
        // Another thread may get the number as soon as it is free.
        notes.marks.take().inspect(|marks| marks.leave(None));
        files.forget(notes.descriptor as u32, notes.descriptor as u32);
    }
    notes.start_ticks = clock::ticks();
    // SAFETY: the notes fit.
    unsafe { call.notes.as_mut_ptr().cast::<Notes>().write(notes) };
    true
}

/// False for a stream of wide characters.
#[inline]
fn has_bytes(process: &Process, files: &Files, stream: &Stream) -> bool {
    if stream.is_wide() && !files.has_wide_streams.swap(true, Relaxed) {
        let message =
            format_args!("streams of wide characters were used; their bytes are not counted");
        process.report_gap("unmeasured-io", 1, message, &Blocked::all());
    }
    !stream.is_wide()
}

/// # Safety
/// [`begin`] has returned true for the call, which lies in the wrapper's frame.
unsafe extern "C" fn end(call: &Call, effect: &Effect) {
    let end_ticks = clock::ticks();
    let Some((process, files)) = current() else { return };
    // SAFETY: see above.
    let (notes, stream) = unsafe {
        let stream = match call.target {
            Target::Stream(address) | Target::ScannedStream(address) => {
                (address as *const Stream).as_ref()
            }
            _ => None,
        };
        (&*call.notes.as_ptr().cast::<Notes>(), stream)
    };
    notes.marks.inspect(|marks| marks.leave(stream));
    // The kernel's totals leave out `send` and `recv` with their relatives.
    let name = call.function.to_bytes();
    let is_in_totals =
        !name.starts_with(b"recv") && (!name.starts_with(b"send") || name.starts_with(b"sendfile"));
    let add = |subject: Option<u32>, amounts: [i64; 4]| {
        if is_in_totals {
            files.unseen.explain([amounts[1], amounts[2]]);
        }
        let anchor = &raw const *call as usize;
        subject
            .inspect(|&subject| add(process, (call.function, anchor), subject, end_ticks, amounts));
    };
    let ticks = end_ticks.saturating_sub(notes.start_ticks) as i64;
    let [read, written] = notes.earlier_bytes;
    let opened = |number: Option<i32>| {
        // Only `freopen` has a file from before.
        add(notes.subject, [0, read, written, 0]);
        let subject =
            number.map_or_else(|| files.unopened(process), |number| files.look_up(process, number));
        add(subject, [1, 0, 0, ticks]);
    };
    let [more_read, more_written] = match *effect {
        Effect::Other => {
            stream.inspect(|stream| files.unseen.explain(stream.read_ahead()));
            [0, 0]
        }
        Effect::Read(bytes) => [bytes as i64, 0],
        Effect::Written(bytes) => [0, bytes as i64],
        Effect::Scanned(has_converted) => {
            [stream.map_or(0, |stream| stream.scanned_since(notes.position, has_converted)), 0]
        }
        Effect::Copied { bytes, to } => {
            add(notes.subject, [1, bytes as i64, 0, ticks / 2]);
            return add(files.subject(process, to), [1, 0, bytes as i64, ticks - ticks / 2]);
        }
        Effect::Opened(number) => return opened(Some(number).filter(|&number| number >= 0)),
        Effect::OpenedStream(address) => {
            // SAFETY: the call has returned this stream, or null.
            return opened(
                unsafe { (address as *const Stream).as_ref() }.and_then(Stream::descriptor),
            );
        }
    };
    add(notes.subject, [1, read + more_read, written + more_written, ticks]);
}

extern "C" fn forget(first: u32, last: u32) {
    if let Some((_, files)) = current() {
        files.forget(first, last);
    }
}

/// What a library such as MPI's maps is memory that it shares with other processes.
extern "C" fn mapped(descriptor: i32) {
    let (Some((process, files)), Some(mut recording)) = (current(), Recording::if_free()) else {
        return;
    };
    let thread = recording.thread;
    if !is_helper(thread) && !recording.is_in_wrapped_call() {
        thread.on_own_stack(&Blocked::all(), || files.unseen.note_mapping(process, descriptor));
    }
}

extern "C" fn queued() {
    current().inspect(|(process, files)| files.unseen.note_queue(process));
}

/// Counts what has passed through each stream since its last call.
fn catch_up(process: &Process, files: &Files, function: &'static CStr, anchor: usize) {
    for (number, descriptor) in (0..).zip(files.in_use()) {
        let address = descriptor.marks.stream();
        if address != 0
            && [address, address + size_of::<Stream>()].into_iter().all(memory::is_readable)
        {
            // SAFETY: it is readable, and any bits are valid.
            let stream = unsafe { &*(address as *const Stream) };
            if stream.descriptor() != Some(number) || !has_bytes(process, files, stream) {
                continue;
            }
            let [read, written] = descriptor.marks.enter(stream);
            descriptor.marks.leave(Some(stream));
            files.unseen.explain([read + stream.read_ahead()[0], written]);
            if let Some(subject) = files.known_subject(number).filter(|_| read + written > 0) {
                add(process, (function, anchor), subject, clock::ticks(), [0, read, written, 0]);
            }
        }
    }
}

/// `anchor` lies in a live frame, and `amounts` are in the order of the family's metrics.
#[inline(never)]
fn add(
    process: &Process,
    (function, anchor): (&'static CStr, usize),
    subject: u32,
    ticks: u64,
    amounts: [i64; 4],
) {
    let aggregate = |region| Aggregate { family: &FAMILY, region, subject, ticks };
    let change = |values: &mut [i64; 4]| {
        *values = core::array::from_fn(|place| values[place].wrapping_add(amounts[place]))
    };
    match Recording::quickly().or_else(|| Thread::current()?.try_record()) {
        Some(mut recording) => {
            // SAFETY: see above.
            if let Some(region) = unsafe { recording.call_region(function, anchor) } {
                recording.update_aggregate(aggregate(region), change);
            }
        }
        None => {
            if let Some(region) = process.pathless_region(function) {
                process.update_aggregate(aggregate(region), change);
            }
        }
    }
}
