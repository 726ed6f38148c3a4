//! The life of a measured process: its start, its children and its end.

use core::fmt;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use skewline_format::files::Stem;
use skewline_format::record::{self, Record};
use skewline_format::{chunk, live, manifest, payload};
use skewline_sys::arch::PageAligned;
use skewline_sys::lock::Lock;
use skewline_sys::process::{self, Machine, Status};
use skewline_sys::signal::Blocked;
use skewline_sys::text::{Lossy, Text};
use skewline_sys::{Errno, Result, clock, memory, syscall};

use crate::code::Code;
use crate::costs::{Chore, Costs};
use crate::output::{Output, Sizes, Window};
use crate::subjects::Subjects;
use crate::thread::{Aggregates, Suspended, Threads, Thresholds, Timeline, forget_waiters};
use crate::{Config, Recording, Source, Thread, claimant};

/// The kernel clears this page in a forked child, however the child was made. The child then finds
/// no process here, and so never writes to its parent's windows.
struct Root {
    process: AtomicPtr<Process>,
    has_tried: AtomicBool,
    /// The process, once it has been [stopped](Process::stop).
    stopped: AtomicPtr<Process>,
}

static ROOT: PageAligned<Root> = PageAligned(Root {
    process: AtomicPtr::new(null_mut()),
    has_tried: AtomicBool::new(false),
    stopped: AtomicPtr::new(null_mut()),
});
/// The same as the root's, except that a forked child finds its parent's here.
static LATEST: AtomicPtr<Process> = AtomicPtr::new(null_mut());

/// A `fn()` that starts a recording which was deferred, or null.
static STARTER: AtomicPtr<()> = AtomicPtr::new(null_mut());
static HAS_STOPPED: AtomicBool = AtomicBool::new(false);

pub struct Process {
    pub code: Code,
    pub config: &'static Config,
    pub(crate) output: Output,
    pub(crate) threads: Threads,
    pub(crate) subjects: Subjects,
    pub(crate) suspended: Suspended,
    pub(crate) thresholds: Thresholds,
    pub(crate) timeline: Timeline,
    pub(crate) costs: Costs,
    definitions: Lock<Window>,
    /// Those that belong to no thread.
    pub(crate) aggregates: Lock<Aggregates>,
    pub(crate) start_ticks: u64,
    /// A bit for each of the configuration's sources that has started.
    started_sources: AtomicU64,
    pid: u32,
}

#[derive(Clone, Copy)]
pub enum Ending<'a> {
    Exit(i32),
    Exec(&'a [u8]),
}

impl Process {
    /// Starts measuring. Call it once, while the calling thread is the only one that records.
    pub fn start(config: &'static Config) {
        // SAFETY: the root has its pages to itself, and zeros are a valid state for it.
        unsafe {
            let _ = syscall!(
                libc::SYS_madvise,
                &raw const ROOT,
                size_of_val(&ROOT),
                libc::MADV_WIPEONFORK
            );
        }
        Thread::prepare();
        if Process::begin(config).is_some() {
            Thread::current();
        }
    }

    /// Has [`Process::current`] call `starter` while no process is running.
    pub fn set_starter(starter: Option<fn()>) {
        STARTER.store(starter.map_or(null_mut(), |starter| starter as *mut ()), Release);
    }

    /// Call this in the child of a `fork`. False if it is not to be recorded.
    pub fn leave_parent() -> bool {
        // Kernels before 4.14 do not clear the root.
        if Process::running().is_some_and(|process| !process.is_caller()) {
            ROOT.0.process.store(null_mut(), Release);
            ROOT.0.has_tried.store(false, Relaxed);
        }
        // SAFETY: a published process is never freed.
        if let Some(parent) = unsafe { LATEST.load(Acquire).as_ref() } {
            // Other threads may have been changing the parent's state, so none of it is used again.
            Thread::leave_parent();
            parent.output.close();
            forget_waiters();
        }
        !HAS_STOPPED.load(Relaxed)
    }

    /// The process, if it is being measured and, being a forked child, has been set up.
    #[inline(always)]
    pub fn running() -> Option<&'static Process> {
        // SAFETY: a published process is never freed.
        unsafe { ROOT.0.process.load(Acquire).as_ref() }
    }

    /// The process, if it is being measured. A forked child, and a process whose recording was
    /// deferred, are set up on first use.
    #[inline]
    pub fn current() -> Option<&'static Process> {
        Process::running().or_else(Process::begin_child)
    }

    #[cold]
    fn begin_child() -> Option<&'static Process> {
        if let Some(starter) = core::ptr::NonNull::new(STARTER.load(Acquire)) {
            // SAFETY: see `set_starter`.
            (unsafe { core::mem::transmute::<*mut (), fn()>(starter.as_ptr()) })();
            return Process::running();
        }
        // SAFETY: a published process is never freed.
        let parent = unsafe { LATEST.load(Acquire).as_ref() }?;
        if ROOT.0.has_tried.load(Relaxed) {
            return None;
        }
        Process::leave_parent();
        let process = Process::begin(parent.config);
        Thread::resume_in_child();
        process
    }

    fn begin(config: &'static Config) -> Option<&'static Process> {
        let blocked = Blocked::all();
        if ROOT.0.has_tried.swap(true, Relaxed) {
            return Process::running();
        }
        let start_ticks = clock::ticks();
        let created = Process::create(config, &blocked);
        let process = created
            .inspect_err(|errno| config.note(format_args!("cannot record: errno {}", errno.0)))
            .ok()?;
        for request in config.manifest.values(manifest::SOURCE) {
            process.start_source(request, &blocked);
        }
        process.add_chore(Chore::Files, start_ticks, &blocked);
        LATEST.store((&raw const *process).cast_mut(), Release);
        ROOT.0.process.store((&raw const *process).cast_mut(), Release);
        Some(process)
    }

    fn create(config: &'static Config, blocked: &Blocked) -> Result<&'static Process> {
        let machine = Machine::this();
        let (pid, birth) = (process::pid(), Status::of(None).map_or(0, |status| status.birth));
        let mut stem = Stem { host: machine.host.as_bytes(), pid, birth, image: 0 };
        let (output, definitions) = Output::create(config, &mut stem)?;
        let identity = Record::Identity {
            host: stem.host,
            boot_id: machine.boot_id.as_bytes(),
            pid_namespace: machine.pid_namespace,
            pid,
            parent_pid: process::parent_pid(),
            birth,
            image: stem.image,
            rank: config.rank.map_or(-1, i64::from),
            program: config.program.as_bytes(),
            clock: if clock::uses_cycles() {
                record::clock::CYCLE_COUNTER
            } else {
                record::clock::MONOTONIC_NS
            },
            realtime_ns: clock::read_ns(libc::CLOCK_REALTIME),
            time_namespace: machine.time_namespace,
        };
        let mut payload = [0; 512];
        let bytes = payload::encode(&identity, 0, &mut payload).ok_or(Errno(libc::ENAMETOOLONG))?;
        output.append(
            chunk::Header { stream: chunk::Stream::PROCESS, ..Default::default() },
            &payload[..bytes],
            blocked,
        )?;
        config.note(format_args!("recording {} as {stem}", Lossy(config.program.as_bytes())));
        let process = memory::leak(Process {
            code: Code::new(),
            config,
            output,
            threads: Threads::new(),
            subjects: Subjects::new(),
            suspended: Suspended::new(),
            thresholds: Thresholds::new(config),
            timeline: Timeline::new(),
            costs: Costs::calibrate(),
            definitions: Lock::new(definitions),
            aggregates: Lock::new(Aggregates::default()),
            start_ticks: clock::ticks(),
            started_sources: AtomicU64::new(0),
            pid,
        })?;
        // With the identity's, this gives the clock's rate even if the process is killed at once.
        process.set_state(live::state::RUNNING);
        Ok(process)
    }

    fn start_source(&'static self, request: &[u8], blocked: &Blocked) {
        let mut text = Text::<1024>::new();
        text.extend(manifest::unescape(request));
        let request = core::str::from_utf8(text.as_bytes()).unwrap_or_default();
        let started = claimant(self.config.sources, request)
            .ok_or("there is no such source")
            .and_then(|(index, settings)| {
                self.config.sources[index].start_process(self, settings)?;
                self.started_sources.fetch_or(1 << index, Relaxed);
                Ok(())
            });
        match started {
            Ok(()) => self.config.note(format_args!("started {request}")),
            Err(reason) => self.report_gap(
                "source-failed",
                1,
                format_args!("`{request}` did not start: {reason}"),
                blocked,
            ),
        }
    }

    /// Those that have started, in the order of their table.
    pub fn sources(&self) -> impl Iterator<Item = &'static dyn Source> {
        let started = self.started_sources.load(Relaxed);
        self.config
            .sources
            .iter()
            .enumerate()
            .filter(move |(index, _)| started & 1 << index != 0)
            .map(|(_, source)| *source)
    }

    /// False in the child of a `vfork`, which borrows this process's memory until it calls `exec`.
    pub fn is_caller(&self) -> bool {
        process::pid() == self.pid
    }

    /// Writes to the definitions stream. Once this returns true, the record survives a kill.
    pub fn define(&self, record: &Record, blocked: &Blocked) -> bool {
        // These are a timeline too, and would use up the room for totals.
        if matches!(record, Record::StampedValue { .. } | Record::Pause { .. })
            && self.has_ended_timeline(blocked)
        {
            return true;
        }
        let mut window = self.definitions.lock(blocked);
        window.push(record, 0)
            || window.flush(&self.output, blocked).is_ok() && window.push(record, 0)
    }

    /// Adds to the `gaps` of every report. Equal messages are merged, and their counts summed.
    pub fn report_gap(&self, kind: &str, count: u64, message: fmt::Arguments, blocked: &Blocked) {
        self.config.note(message);
        let message = Text::<512>::formatted(message);
        self.define(
            &Record::Gap { kind: kind.as_bytes(), count, message: message.as_bytes() },
            blocked,
        );
    }

    /// Records the CPU time of the whole process, which shows what its threads did not record.
    pub fn set_used_cpu_ns(&self, used_ns: u64) {
        self.output.header.used_cpu_ns.store(used_ns, Relaxed);
    }

    /// Marks the process as having ended by its own will. Recording goes on regardless: nothing
    /// needs flushing, and exit handlers may still run.
    pub fn end(&self, ending: Ending) {
        if !self.is_caller() {
            if let Some(mut recording) = Recording::if_free() {
                recording.end_vfork();
            }
            return;
        }
        let blocked = Blocked::all();
        self.sources().for_each(|source| source.finish(self, &blocked));
        if let Some(thread) = Thread::registered() {
            thread.refresh_name(&blocked);
        }
        self.record_costs(&blocked);
        self.output.budget.settle(&blocked);
        match ending {
            Ending::Exit(code) => {
                self.output.header.exit_code.store(code as u32 & 0xff, Relaxed);
                self.set_state(live::state::EXITED);
                self.config.note(format_args!("exiting with {code}"));
            }
            Ending::Exec(path) => {
                self.define(
                    &Record::Exec { path: &path[..path.len().min(libc::PATH_MAX as usize)] },
                    &blocked,
                );
                self.set_state(live::state::REPLACED);
            }
        }
    }

    /// Gives the definitions and the calling thread their largest windows, for a process that is
    /// about to lose the right to write files.
    pub fn enlarge_windows(&self) {
        if let Some(mut recording) = Recording::if_free() {
            recording.enlarge_window();
        }
        let blocked = Blocked::all();
        Thread::registered().inspect(|thread| thread.enlarge_samples(&blocked));
        let mut definitions = self.definitions.lock(&blocked);
        definitions.expect(Sizes::MAX_BYTES);
        let _ = definitions.flush(&self.output, &blocked);
    }

    /// Ends all recording for good, in later forked children too. From then on every wrapper only
    /// passes its call on.
    pub fn stop(&self, reason: Errno) {
        let blocked = Blocked::all();
        self.sources().for_each(|source| source.finish(self, &blocked));
        if let Some(thread) = Thread::registered().filter(|_| self.is_caller()) {
            self.sources().for_each(|source| source.set_sampling(thread, false, &blocked));
        }
        self.record_costs(&blocked);
        self.set_state(live::state::RUNNING);
        self.output.fail(reason);
        LATEST.store(null_mut(), Release);
        HAS_STOPPED.store(true, Relaxed);
        ROOT.0.stopped.store(ROOT.0.process.swap(null_mut(), Release), Release);
        drop(blocked);
        self.threads.wait_for_others();
    }

    /// Notes the exit of a stopped process, without a system call.
    pub fn exit_if_stopped(code: i32) {
        // SAFETY: a published process is never freed.
        if let Some(process) = unsafe { ROOT.0.stopped.load(Acquire).as_ref() } {
            process.output.header.exit_code.store(code as u32 & 0xff, Relaxed);
            process.output.header.state.store(live::state::EXITED, Release);
        }
    }

    /// Takes back [`Process::end`], after an `exec` that failed.
    pub fn resume(&self) {
        if self.is_caller() {
            self.set_state(live::state::RUNNING);
        }
    }

    fn set_state(&self, state: u32) {
        let (header, (ticks, monotonic_ns)) = (self.output.header, clock::sync_point());
        header.end_ticks.store(ticks, Relaxed);
        header.end_monotonic_ns.store(monotonic_ns, Relaxed);
        header.state.store(state, Release);
    }
}
