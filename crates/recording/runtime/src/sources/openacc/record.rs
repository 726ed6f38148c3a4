//! An event as a region, and as an aggregate by queue and by variable or kernel.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32};

use skewline_format::aggregate::openacc::{BYTES, CALLS, FAMILY, SIZED_CALLS, TOTAL_NS, VALUES};
use skewline_format::chunk;
use skewline_format::record::Record;
use skewline_format::threads::region_flags::CONSTRUCT;
use skewline_recorder::code::AddressMap;
use skewline_recorder::{Aggregate, Construct, Process, Recording};
use skewline_sys::signal::Blocked;
use skewline_sys::text::Text;
use skewline_sys::{clock, memory};

use super::event::Report;

/// What an exit needs to know.
#[derive(Clone, Copy)]
pub struct Entered {
    /// In a forked child, the ids are of no use.
    process: &'static Process,
    aggregate: Aggregate,
    start_ns: u64,
}

/// What the process has written to its definitions stream.
struct Definitions {
    /// By the hash of the queue and the object.
    subjects: AddressMap<u32>,
    last_subject: AtomicU32,
    /// The regions that have their `Directive`.
    located: AddressMap<u32>,
}

/// Null until the first event, so that other programs pay nothing.
static DEFINITIONS: AtomicPtr<Definitions> = AtomicPtr::new(null_mut());

pub fn forget_definitions() {
    DEFINITIONS.store(null_mut(), Release);
}

impl Definitions {
    fn current() -> Option<&'static Definitions> {
        if DEFINITIONS.load(Acquire).is_null() {
            let (subjects, located) = (AddressMap::new(), AddressMap::new());
            let new = memory::leak(Definitions { subjects, located, last_subject: 0.into() });
            let _ = DEFINITIONS.compare_exchange(null_mut(), new.ok()?, AcqRel, Acquire);
        }
        // SAFETY: they are never freed.
        unsafe { DEFINITIONS.load(Acquire).as_ref() }
    }

    fn subject(&self, process: &Process, &Report { queue, object, .. }: &Report) -> Option<u32> {
        let mixed = queue.map_or(0, |queue| chunk::hash(&queue.to_le_bytes()).rotate_left(1));
        let key = ((chunk::hash(object) ^ mixed) >> 1) as usize | 1;
        self.subjects.get(key).or_else(|| {
            let (id, blocked) = (self.last_subject.fetch_add(1, Relaxed) + 1, Blocked::all());
            let mut name = Text::<1024>::new();
            queue.inspect(|queue| name.append(format_args!("{queue}")));
            name.push(b" ");
            name.push(object);
            let record = Record::Subject { family: FAMILY.id, id, class: 0, name: name.as_bytes() };
            process
                .define(&record, &blocked)
                .then(|| self.subjects.get_or_insert(key, id, &blocked))
        })
    }

    fn locate(&self, process: &Process, region: u32, (file, line): (&[u8], u32)) {
        // The least addresses are no keys.
        let key = (region as usize) << 12;
        if self.located.get(key).is_none() {
            let (file, blocked) = (&file[file.len().saturating_sub(1024)..], Blocked::all());
            process.define(&Record::Directive { region, line, file }, &blocked);
            self.located.get_or_insert(key, 1, &blocked);
        }
    }
}

fn recording() -> Option<Recording> {
    Recording::quickly().or_else(Recording::for_event)
}

/// The end of a data construct goes under its `start`: GCC gives the call the line of the code
/// before it, and may make a jump of it.
pub fn enter(report: &Report, start: Option<Entered>) -> Option<Entered> {
    /// An event that lies further above our frame is not on the stack.
    const RUNTIME_FRAMES_BYTES: usize = 16 << 10;
    let (mut recording, definitions, local) = (recording()?, Definitions::current()?, 0u8);
    let (process, anchor) = (recording.thread.process, &raw const local as usize);
    let construct = Construct { flags: CONSTRUCT, place: 0 };
    let region = match start.filter(|start| core::ptr::eq(start.process, process)) {
        Some(start) => recording.region_under(start.aggregate.region, report.name, construct),
        // SAFETY: the anchor lies in this frame.
        None => unsafe { recording.construct_region(report.name, anchor, construct) },
    }?;
    if let Some(position) = report.position {
        definitions.locate(process, region, position);
    }
    let subject = definitions.subject(process, report)?;
    let aggregate = Aggregate { family: &FAMILY, region, subject, ticks: clock::ticks() };
    recording.update_aggregate(aggregate, |values: &mut [i64; VALUES]| {
        values[CALLS] += 1;
        values[SIZED_CALLS] += i64::from(report.bytes.is_some());
        values[BYTES] = values[BYTES].saturating_add_unsigned(report.bytes.unwrap_or(0) as u64);
    });
    let is_on_stack = report.address.wrapping_sub(anchor) < RUNTIME_FRAMES_BYTES;
    let boundary = if is_on_stack { report.address } else { anchor };
    recording.enter_announced(region, report.kind as u8, boundary);
    Some(Entered { process, aggregate, start_ns: clock::vdso_monotonic_ns() })
}

pub fn exit(kind: i32, entered: Option<Entered>) -> Option<()> {
    let (Entered { process, aggregate, start_ns }, end_ns) = (entered?, clock::vdso_monotonic_ns());
    let mut recording = recording()?;
    recording.exit_announced(kind as u8);
    core::ptr::eq(process, recording.thread.process).then(|| {
        recording.update_aggregate(
            Aggregate { ticks: 0, ..aggregate },
            |values: &mut [i64; VALUES]| {
                values[TOTAL_NS] += (end_ns - start_ns) as i64;
            },
        )
    })
}
