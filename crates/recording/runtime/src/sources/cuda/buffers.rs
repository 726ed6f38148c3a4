//! The buffers in which CUPTI reports the GPU's work. Their records go into the events of whichever
//! thread CUPTI hands them to.

use core::ffi::{CStr, c_char};
use core::ptr::{NonNull, null, null_mut};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_cupti::Status;
use skewline_cupti::activity::{self, Kernel, PeerCopy, Queue, Transfer, direction, kind};
use skewline_cupti::tracing::Context;
use skewline_format::gpu::{self, copy_kind};
use skewline_format::record::Record;
use skewline_recorder::code::AddressMap;
use skewline_recorder::{Name, Recording};
use skewline_sys::keeping_errno;
use skewline_sys::lock::Lock;
use skewline_sys::signal::Blocked;

use super::{BUFFER_BYTES, Session, clock, flush, room};

const TRANSFERS: [u32; 3] = [kind::COPY, kind::MEMSET, kind::PEER_COPY];

static ARE_ACTIVITIES_ON: AtomicBool = AtomicBool::new(false);

pub(super) fn register(session: &Session) -> skewline_cupti::Result<()> {
    room::set_reserve_aside().map_err(|_| Status::NO_MEMORY)?;
    clock::now(session);
    // SAFETY: the callbacks have the types that CUPTI expects.
    unsafe { (session.cupti.register_buffers)(request, complete) }.ok()
}

pub(super) fn start_activities(session: &Session) -> skewline_cupti::Result<()> {
    // SAFETY: the kinds are CUPTI's own.
    let enable = |kind| unsafe { (session.cupti.enable_activity)(kind) }.ok();
    enable(kind::KERNEL)?;
    ARE_ACTIVITIES_ON.store(true, Relaxed);
    for status in TRANSFERS.into_iter().filter_map(|kind| enable(kind).err()) {
        let message = format_args!("some copies or memsets were not traced: {status}");
        session.report("unmeasured-cuda", 1, message);
    }
    Ok(())
}

pub(super) fn stop_activities(session: &Session) {
    if ARE_ACTIVITIES_ON.swap(false, Relaxed) {
        for kind in TRANSFERS.into_iter().chain([kind::KERNEL]) {
            // SAFETY: the kinds are CUPTI's own.
            let _ = unsafe { (session.cupti.disable_activity)(kind) };
        }
    }
}

/// Whether work that is queued now will have a record.
pub(super) fn expects_records(session: &Session) -> bool {
    session.mps.is_none() || ARE_ACTIVITIES_ON.load(Relaxed)
}

/// Without a buffer, CUPTI drops records and counts them.
unsafe extern "C" fn request(buffer: *mut *mut u8, bytes: *mut usize, most_records: *mut usize) {
    let lent = room::lend(BUFFER_BYTES.load(Relaxed));
    // SAFETY: CUPTI passes valid places.
    unsafe {
        (*buffer, *bytes) = lent.map_or((null_mut(), 0), |(start, size)| (start.as_ptr(), size));
        *most_records = 0;
    }
}

unsafe extern "C" fn complete(_: Context, _: u32, buffer: *mut u8, _: usize, used_bytes: usize) {
    let Some(pages) = NonNull::new(buffer) else { return };
    if let Some(session) = Session::current() {
        keeping_errno(|| {
            flush::in_region(|| {
                // SAFETY: CUPTI has filled that much of the buffer.
                unsafe { translate(session, buffer, used_bytes) };
                count_dropped(session);
            })
        });
    }
    // SAFETY: CUPTI has just given it up.
    unsafe { room::take_back(pages) };
}

pub(super) fn count_dropped(session: &Session) {
    let mut dropped = 0;
    // SAFETY: no context means the global queue, which has all records.
    let _ = unsafe { (session.cupti.dropped_records)(0, 0, &mut dropped) };
    let message = format_args!(
        "CUPTI dropped records of the GPU's work for lack of room; try larger buffers, as in -e cuda@16MiB"
    );
    session.report("lost-gpu-records", dropped as u64, message);
}

/// # Safety
/// CUPTI has filled `used_bytes` of the buffer.
unsafe fn translate(session: &Session, buffer: *mut u8, used_bytes: usize) {
    let (mut record, mut untimed, mut unwritten) = (null(), 0, 0);
    let (ticks, now_ns) = clock::now(session);
    let mut recording = Recording::if_free();
    let status = loop {
        if used_bytes == 0 {
            break Status::NO_MORE;
        }
        // SAFETY: the record is null or the last one that CUPTI has found in this buffer.
        match unsafe { (session.cupti.next_record)(buffer, used_bytes, &mut record) } {
            Status::SUCCESS => {}
            status => break status,
        }
        // SAFETY: CUPTI has just found it.
        match (unsafe { decode(session, record, now_ns) }, &mut recording) {
            (Decoded::Work(work), Some(recording)) => recording.note_at(&work, ticks),
            (Decoded::Work(_), None) => unwritten += 1,
            (Decoded::Untimed, _) => untimed += 1,
            (Decoded::Foreign, _) => {}
        }
    };
    drop(recording);
    let losses = [
        (
            untimed,
            "kernels or copies have no times: they had not ended at the exit or when tracing stopped, or the GPU's memory was full",
        ),
        (unwritten, "records of the GPU's work came in a thread that could not record"),
        (
            u64::from(status != Status::NO_MORE),
            "buffers of the GPU's work could not be read to their end",
        ),
    ];
    for (count, message) in losses {
        session.report("lost-gpu-records", count, format_args!("{message}"));
    }
}

enum Decoded {
    Work(Record<'static>),
    Untimed,
    /// Somebody else has enabled its kind.
    Foreign,
}

/// # Safety
/// `record` is a whole record, which starts with its kind.
unsafe fn decode(session: &Session, record: *const u32, now_ns: u64) -> Decoded {
    let times = |[start_ns, end_ns]: [u64; 2]| {
        let duration_ns = end_ns.checked_sub(start_ns).filter(|_| start_ns != 0)?;
        Some((now_ns.wrapping_sub(start_ns) as i64, duration_ns))
    };
    let copy = |copy: &Transfer, kind, correlation| {
        let ((age_ns, duration_ns), Queue { device, context, stream }) =
            (times(copy.span_ns)?, copy.queue);
        let is_pageable = kind != copy_kind::MEMSET && copy.memories.contains(&activity::PAGEABLE);
        let (flags, bytes) = (u32::from(is_pageable) * gpu::PAGEABLE, copy.bytes);
        Some(Record::GpuCopy {
            age_ns,
            duration_ns,
            device,
            context,
            stream,
            correlation,
            kind,
            flags,
            bytes,
        })
    };
    let kernel = |kernel: &Kernel| {
        let ((age_ns, duration_ns), Queue { device, context, stream }) =
            (times(kernel.span_ns)?, kernel.queue);
        let ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]) = (kernel.grid, kernel.block);
        Some(Record::Kernel {
            age_ns,
            duration_ns,
            device,
            context,
            stream,
            correlation: kernel.correlation,
            // SAFETY: CUPTI gives a string or null.
            name: unsafe { name_id(session, kernel.name) },
            grid_x,
            grid_y,
            grid_z,
            block_x,
            block_y,
            block_z,
            registers_per_thread: kernel.registers_per_thread.into(),
            static_shared_bytes: kernel.static_shared_bytes,
            dynamic_shared_bytes: kernel.dynamic_shared_bytes,
            local_bytes: kernel.local_bytes_per_thread,
        })
    };
    // SAFETY: each kind is read as the start of its own record, and records are aligned.
    let work = unsafe {
        let transfer = || &*record.cast::<Transfer>();
        match *record {
            kind::KERNEL | kind::SERIAL_KERNEL => kernel(&*record.cast()),
            kind::COPY => copy(transfer(), kind_of(transfer().direction), transfer().correlation),
            kind::MEMSET => copy(transfer(), copy_kind::MEMSET, transfer().correlation),
            kind::PEER_COPY => {
                copy(transfer(), copy_kind::PEER_TO_PEER, (*record.cast::<PeerCopy>()).correlation)
            }
            _ => return Decoded::Foreign,
        }
    };
    work.map_or(Decoded::Untimed, Decoded::Work)
}

fn kind_of(direction: u8) -> u32 {
    match direction {
        direction::HOST_TO_DEVICE | direction::HOST_TO_ARRAY => copy_kind::HOST_TO_DEVICE,
        direction::DEVICE_TO_HOST | direction::ARRAY_TO_HOST => copy_kind::DEVICE_TO_HOST,
        direction::ARRAY_TO_ARRAY..=direction::DEVICE_TO_DEVICE => copy_kind::DEVICE_TO_DEVICE,
        direction::HOST_TO_HOST => copy_kind::HOST_TO_HOST,
        direction::PEER_TO_PEER => copy_kind::PEER_TO_PEER,
        _ => copy_kind::UNKNOWN,
    }
}

/// The id of a kernel's name, or 0. It goes by the text, since an address may be used again.
///
/// # Safety
/// `text` is a C string or null.
pub(super) unsafe fn name_id(session: &Session, text: *const c_char) -> u32 {
    static DEFINED: AddressMap<bool> = AddressMap::new();
    static DEFINING: Lock<()> = Lock::new(());
    // SAFETY: see above.
    let text = unsafe { text.as_ref().map(|text| CStr::from_ptr(text)) };
    let Some(name) = text.and_then(|text| Name::of(text.to_bytes())) else { return 0 };
    let is_new = || DEFINED.get(&raw const *name as usize).is_none();
    if is_new() {
        let blocked = Blocked::all();
        let _alone = DEFINING.lock(&blocked);
        let definition = Record::KernelName { id: name.id(), name: name.text() };
        if is_new() && session.process.define(&definition, &blocked) {
            let _ = DEFINED.set(&raw const *name as usize, Some(true), &blocked);
        }
    }
    name.id()
}
