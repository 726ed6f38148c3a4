//! CUDA, through NVIDIA's CUPTI. Nothing happens until the driver starts and calls us.
//!
//! `calls` records the host's calls, of those that `names` chooses. The GPU's own work arrives
//! later in `buffers`, when CUPTI sees fit or `flush` asks for it. The analysis joins the two.
//! `counters` is a source of its own, which works in the same callbacks.
//! `clients` notices a profiler of the program's own, and `handover` leaves CUPTI to it.

mod buffers;
mod calls;
mod clients;
mod clock;
mod counters;
mod flush;
mod handover;
mod mps;
mod names;
mod room;

use core::ffi::{c_int, c_void};
use core::fmt;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use skewline_cupti::counters::Counters;
use skewline_cupti::tracing::{self, StateData, Subscriber, Tracing, domain};
use skewline_cupti::{Library, PATH_VARIABLE, Status, driver};
use skewline_format::gpu;
use skewline_recorder::{Availability, Description, Process, Source};
use skewline_sys::signal::Blocked;
use skewline_sys::text::{Lossy, Text};
use skewline_sys::{keeping_errno, memory};

use crate::start::ensure_started;
pub use clients::{answer_to, is_wrapped};
pub use counters::GpuCounter;
use mps::Mps;

/// 0 while the source is off.
static BUFFER_BYTES: AtomicUsize = AtomicUsize::new(0);
static SESSION: AtomicPtr<Session> = AtomicPtr::new(null_mut());

pub struct Cuda;

impl Source for Cuda {
    fn describe(&self) -> Description {
        Description {
            name: "cuda",
            usage: "cuda[@BUFFER]",
            summary: "CUDA calls, kernels, copies and waits for the GPU; needs no rebuild",
            is_default: true,
        }
    }

    fn availability(&self) -> Availability {
        if Library::open(driver::LIBRARY).is_none() {
            Availability::Missing("there is no NVIDIA driver")
        } else if skewline_cupti::find(Some).is_none() {
            Availability::Limited(
                "CUPTI was not found, so only programs that bring it are traced; SKEWLINE_CUPTI can name libcupti.so",
            )
        } else {
            Availability::Full
        }
    }

    fn claim(&self, settings: &str) -> Result<(), &'static str> {
        gpu::buffer_bytes(settings).map(drop)
    }

    fn start_process(&self, _: &'static Process, settings: &str) -> Result<(), &'static str> {
        let bytes = gpu::buffer_bytes(settings)?.max(gpu::LEAST_BUFFER_BYTES);
        calls::STATE.reserve()?;
        BUFFER_BYTES.store(bytes.next_multiple_of(8), Relaxed);
        Ok(())
    }

    fn finish(&self, _: &Process, _: &Blocked) {
        flush::before_sudden_end();
    }
}

/// Our place as CUPTI's subscriber.
struct Session {
    process: &'static Process,
    cupti: Tracing,
    subscriber: Subscriber,
    /// `None` unless they are asked for, and this CUPTI has them.
    counters: Option<Counters>,
    /// With this, the GPU's work is traced only once the first context shows that it is safe.
    mps: Option<Mps>,
    /// CUPTI has failed, and calling it would start it again; or it is the program's now.
    has_ended: AtomicBool,
}

impl Session {
    /// `None` in a forked child, which can use neither CUDA nor CUPTI.
    #[inline]
    fn current() -> Option<&'static Session> {
        // SAFETY: a published session is never freed.
        let session = unsafe { SESSION.load(Acquire).as_ref() }?;
        core::ptr::eq(session.process, Process::running()?).then_some(session)
    }

    fn report(&self, kind: &str, count: u64, message: fmt::Arguments) {
        if count > 0 {
            self.process.report_gap(kind, count, message, &Blocked::all());
        }
    }
}

/// The driver calls this from `cuInit`. It always succeeds: the program must go on without us.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    ensure_started();
    // A thread that loses the race does not wait: it may hold the loader's lock, which we need.
    if let Some(process) = Process::current().filter(|_| BUFFER_BYTES.load(Relaxed) != 0)
        && !HAS_BEGUN.swap(true, Relaxed)
    {
        keeping_errno(|| {
            let taken = || Some(Reason::of(b"the program has started a profiler of its own"));
            if let Some(reason) =
                handover::attaching(|| attach(process).err()).unwrap_or_else(taken)
            {
                let message = format_args!("CUDA was not traced: {}", Lossy(reason.as_bytes()));
                process.report_gap("unmeasured-cuda", 1, message, &Blocked::all());
            }
            // SAFETY: this only clears an error that CUPTI has left for the program.
            unsafe { libc::dlerror() };
        });
    }
    1
}

type Reason = Text<400>;

#[allow(clippy::result_large_err, reason = "there is no allocator")]
fn attach(process: &'static Process) -> Result<(), Reason> {
    let mut reason = Reason::formatted(format_args!(
        "libcupti.so was not found; install CUPTI, or name it in {}",
        Lossy(PATH_VARIABLE.to_bytes())
    ));
    // One that is newer than the driver refuses, and an older one may yet be found.
    let subscribe = |library: Library| {
        let (path, mut subscriber) = (Lossy(library.path.to_bytes()), 0);
        let cupti = Tracing::bind(&library)
            .inspect_err(|name| reason = Text::formatted(format_args!("{path} lacks {name}")))
            .ok()?;
        // SAFETY: the callback has the type that CUPTI expects, and is never unloaded.
        let status = unsafe { (cupti.subscribe)(&mut subscriber, callback, 0) };
        reason = Text::formatted(format_args!("{status}, says {path}"));
        match status {
            Status::SUCCESS => Some(Some((library, cupti, subscriber))),
            Status::TAKEN => Some(None),
            _ => None,
        }
    };
    let (library, cupti, subscriber) = skewline_cupti::find(subscribe).flatten().ok_or(reason)?;
    let path = Lossy(library.path.to_bytes());
    process.config.note(format_args!("tracing CUDA with {path}"));
    let lacks = |name: &&str| {
        let message =
            format_args!("the GPU's counters need CUDA 12.6 or later: {path} lacks {name}");
        process.report_gap("counter-failed", 1, message, &Blocked::all());
    };
    let counters =
        counters::names().first().and_then(|_| Counters::bind(&library).inspect_err(lacks).ok());
    start(process, (cupti, counters), subscriber).map_err(|status| {
        if let Some(session) = Session::current() {
            buffers::stop_activities(session);
            session.has_ended.store(true, Relaxed);
        }
        // SAFETY: the subscription is ours.
        let _ = unsafe { (cupti.unsubscribe)(subscriber) };
        Text::formatted(format_args!("{status}, says {path}"))
    })
}

fn start(
    process: &'static Process,
    (cupti, counters): (Tracing, Option<Counters>),
    subscriber: Subscriber,
) -> skewline_cupti::Result<()> {
    let (mps, has_ended) = (Mps::suspected(), AtomicBool::new(false));
    let session = Session { process, cupti, subscriber, counters, mps, has_ended };
    let session = memory::leak(session).map_err(|_| Status::NO_MEMORY)?;
    SESSION.store(session, Release);
    buffers::register(session)?;
    if mps.is_none() {
        buffers::start_activities(session)?;
    }
    flush::at_exit();
    let enable = |domain, id| {
        // SAFETY: the subscription is ours, and no other thread is changing it.
        unsafe { (cupti.enable_callback)(1, subscriber, domain, id) }.ok()
    };
    names::choose(&cupti, enable)?;
    // Early releases of CUDA 12 lack the state domain.
    let _ = enable(domain::STATE, tracing::FATAL_ERROR);
    if counters.is_some() {
        enable(domain::RESOURCE, tracing::CONTEXT_ENDING)?;
    }
    enable(domain::RESOURCE, tracing::CONTEXT_CREATED)
}

fn on_first_context(session: &'static Session) {
    flush::start_thread(session);
    let Some(mps) = session.mps else { return };
    if session.counters.is_some() && mps.is_in_use() {
        counters::give_up(session, format_args!("CUPTI cannot collect them under MPS"));
    }
    if mps.may_hang() {
        let message = format_args!(
            "the GPU's work was not traced: under MPS that can hang a cooperative launch, unless the GPU is a Hopper or the driver 580, or either is newer"
        );
        session.report("unmeasured-cuda", 1, message);
    } else if let Err(status) = buffers::start_activities(session) {
        session.report(
            "unmeasured-cuda",
            1,
            format_args!("the GPU's work was not traced: {status}"),
        );
    }
}

unsafe extern "C" fn callback(_: usize, domain: u32, id: u32, data: *const c_void) {
    let Some(session) = Session::current().filter(|_| !data.is_null()) else { return };
    keeping_errno(|| match (domain, id) {
        (domain::DRIVER | domain::RUNTIME, _) => {
            if let Some(function) = names::function(domain, id) {
                // SAFETY: this is the data of these domains.
                calls::record(session, function, unsafe { &*data.cast() });
            }
        }
        (domain::RESOURCE, tracing::CONTEXT_CREATED) => {
            static HAS_CONTEXT: AtomicBool = AtomicBool::new(false);
            if !HAS_CONTEXT.swap(true, Relaxed) && handover::open_call() {
                on_first_context(session);
                handover::close_call();
            }
        }
        (domain::RESOURCE, tracing::CONTEXT_ENDING) => {
            // SAFETY: the data of this domain starts with a context.
            counters::forget(session, unsafe { *data.cast() })
        }
        (domain::STATE, tracing::FATAL_ERROR) => {
            session.has_ended.store(true, Relaxed);
            // SAFETY: this is the data of that domain.
            let status = unsafe { (*data.cast::<StateData>()).status };
            session.report(
                "unmeasured-cuda",
                1,
                format_args!("CUDA tracing ended early: {status}"),
            );
        }
        _ => {}
    });
}
