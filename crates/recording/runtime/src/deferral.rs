//! Putting off the start of a process's recording until there is something to record.
//!
//! Starting takes two files and most of a millisecond, which is more than many programs in a script
//! take altogether. So in a job of many processes, each new one only leaves a note, and another as
//! it ends. Its recording starts at its first event, or when a tick finds it at work.

use core::cell::Cell;
use core::ffi::{CStr, c_void};
use core::ptr::null_mut;

use skewline_format::files::{self, DEFERRED_SUFFIX};
use skewline_format::live::state;
use skewline_format::record::Record;
use skewline_recorder::{Ending, MAX_NOTE_BYTES, Process, Thread, append_note};
use skewline_sys::signal::Blocked;
use skewline_sys::{arch, clock, memory, process};

use crate::real;
use crate::sources::Alarm;
use crate::start::Setup;

/// About a hundred processes. A job with no more has nothing to gain, and so takes no risk: a process may
/// lose the right to create its files in ways that we cannot foresee.
const EAGER_BYTES: u64 = 12 << 10;
/// Each new pid namespace gives out the pids below this one again, and a note names no namespace.
const FIRST_LASTING_PID: u32 = 300;

#[derive(Clone, Copy)]
struct Deferred {
    pid: u32,
    parent_pid: u32,
    start_ns: u64,
    realtime_ns: u64,
    start_cpu_ns: u64,
    /// `None` once starting the recording has been tried.
    alarm: Option<Alarm>,
}

struct State {
    /// With the path of the notes. A forked child inherits both.
    setup: Cell<Option<(Setup, &'static CStr)>>,
    deferred: Cell<Option<Deferred>>,
    /// It has noted its end, so a late alarm must not start a second life.
    has_ended: Cell<bool>,
}

// SAFETY: it changes only while the process has one thread, since making a second starts the
// recording. While a handler could look at it, it changes only with signals blocked.
unsafe impl Sync for State {}

static STATE: State =
    State { setup: Cell::new(None), deferred: Cell::new(None), has_ended: Cell::new(false) };

/// Starts the recording of a new image, now or later.
pub fn start(setup: Setup) {
    let host = process::host_name();
    let name = host.as_bytes().iter().map(|&byte| files::plain_byte(byte));
    let path = setup.directory.to_bytes().iter().copied().chain(*b"/").chain(name).chain(*b".");
    let Ok(path) = memory::keep(path.chain(DEFERRED_SUFFIX.bytes())) else { return };
    STATE.setup.set(Some((setup, path)));
    if !defer() {
        start_now();
    }
}

/// The same for the child of a `fork`.
pub extern "C" fn start_child() {
    STATE.deferred.set(None);
    STATE.has_ended.set(false);
    Process::set_starter(None);
    if Process::leave_parent() && !defer() {
        start_now();
    }
}

/// Goes on from a forked child's parent, if that was being recorded.
fn start_now() {
    if Process::current().is_none() {
        STATE.setup.get().inspect(|(setup, _)| setup.start_recording());
    }
}

/// False if the run has no file for notes, because its sources need every process from its start.
fn defer() -> bool {
    let deferred = Deferred {
        pid: process::pid(),
        parent_pid: process::parent_pid(),
        start_ns: clock::read_ns(libc::CLOCK_MONOTONIC),
        realtime_ns: clock::read_ns(libc::CLOCK_REALTIME),
        start_cpu_ns: clock::read_ns(libc::CLOCK_PROCESS_CPUTIME_ID),
        alarm: None,
    };
    let Some(before_bytes) = deferred.note(state::RUNNING, 0, &[]) else { return false };
    // The recording may start in a handler, which must find libc's functions without `dlsym`.
    let may_wait = before_bytes >= EAGER_BYTES
        && deferred.pid >= FIRST_LASTING_PID
        && !Thread::has_inheritance()
        && real::next::__sigaction.is_near();
    match may_wait.then(|| Alarm::create(deferred.pid)).flatten() {
        Some(alarm) => {
            Thread::prepare();
            STATE.deferred.set(Some(Deferred { alarm: Some(alarm), ..deferred }));
            Process::set_starter(Some(catch_up));
            alarm.set();
        }
        None => deferred.replace_by(start_now),
    }
    true
}

/// The child of a `vfork` has this memory too, and must leave it alone.
fn own() -> Option<Deferred> {
    STATE.deferred.get().filter(|deferred| deferred.pid == process::pid())
}

/// Starts the recording that was put off. The program's stack may have little room for that.
fn catch_up() {
    const STACK_WORDS: usize = 8 << 10;
    static mut STACK: [u128; STACK_WORDS] = [0; STACK_WORDS];
    unsafe extern "C" fn run(_: *mut c_void) {
        if let Some(deferred @ Deferred { alarm: Some(alarm), .. }) = own()
            && !STATE.has_ended.get()
        {
            Process::set_starter(None);
            let deferred = Deferred { alarm: None, ..deferred };
            deferred.replace_by(|| alarm.hand_over(deferred.start_cpu_ns, start_now));
        }
    }
    // libc makes some threads without telling us. They leave this to the first one.
    if own().is_none_or(|deferred| deferred.pid != process::tid()) {
        return;
    }
    let (_blocked, top) =
        (Blocked::all(), &raw const STACK as usize + STACK_WORDS * size_of::<u128>());
    // SAFETY: only one thread gets here, no handler can run, and this is not called from `run`.
    skewline_sys::keeping_errno(|| unsafe { arch::call_on_stack(null_mut(), run, top) });
}

/// Notes a record in place of recording it. False if the process's recording has started.
pub fn note(record: Record) -> bool {
    let _blocked = is_deferred().then(Blocked::all);
    own().and_then(|deferred| deferred.note(state::RUNNING, 0, &[record])).is_some()
}

pub fn is_deferred() -> bool {
    STATE.deferred.get().is_some()
}

/// Whether the caller is the child of a `vfork`, in the memory of a process that has not started.
pub fn is_borrowed() -> bool {
    is_deferred() && own().is_none()
}

/// Starts the recording if it was deferred, and does nothing else.
pub fn cut_short() {
    if is_deferred() {
        Process::current();
    }
}

/// As [`Process::end`].
pub fn end(ending: Ending) {
    let _blocked = Blocked::all();
    // The alarm may have rung since the caller looked.
    if let Some(process) = Process::running() {
        return process.end(ending);
    }
    let Some(deferred) = own() else { return };
    STATE.has_ended.set(true);
    let clocks = crate::sources::cpu_clocks();
    match ending {
        Ending::Exit(code) => deferred.note(state::EXITED, code as u32 & 0xff, &[clocks]),
        Ending::Exec(path) => {
            let path = &path[path.len().saturating_sub(MAX_NOTE_BYTES / 2)..];
            deferred.note(state::REPLACED, 0, &[clocks, Record::Exec { path }])
        }
    };
}

/// As [`Process::resume`].
pub fn resume() {
    if let Some(deferred) = own() {
        deferred.note(state::RUNNING, 0, &[]);
        STATE.has_ended.set(false);
    }
}

impl Deferred {
    /// If `start` fails to start the recording, notes are all that the process will leave.
    fn replace_by(self, start: impl FnOnce()) {
        STATE.deferred.set(None);
        crate::sources::count_cpu_from(self.start_cpu_ns);
        start();
        match Process::running() {
            Some(process) => {
                process.define(&Record::Noted { start_ns: self.start_ns }, &Blocked::all());
            }
            None => {
                STATE.deferred.set(Some(self));
                self.note(state::RUNNING, 0, &[]);
            }
        }
    }

    /// The size of the file before this note.
    #[inline(never)]
    fn note(&self, state: u32, exit_code: u32, more: &[Record]) -> Option<u64> {
        let (setup, path) = STATE.setup.get()?;
        let cpu_ns = more.iter().find_map(|record| match *record {
            Record::CpuClocks { own_ns, .. } => Some(own_ns),
            _ => None,
        });
        let first = Record::Deferred {
            pid: self.pid,
            parent_pid: self.parent_pid,
            rank: setup.rank.map_or(-1, i64::from),
            program: &setup.program[..setup.program.len().min(255)],
            start_ns: self.start_ns,
            realtime_ns: self.realtime_ns,
            state,
            exit_code,
            monotonic_ns: if more.is_empty() { 0 } else { clock::read_ns(libc::CLOCK_MONOTONIC) },
            used_cpu_ns: cpu_ns.map_or(0, |cpu_ns| cpu_ns.saturating_sub(self.start_cpu_ns)),
            has_failed: STATE.deferred.get().is_some_and(|own| own.alarm.is_none()).into(),
        };
        append_note(path, core::iter::once(&first).chain(more), || setup.config()).ok()
    }
}
