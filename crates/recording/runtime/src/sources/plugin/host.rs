//! Loading a process's plugins, and ending them.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::fmt;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr};

use skewline_format::annotation::scope;
use skewline_format::plugin::{GAP, Request, WARNING_PREFIX};
use skewline_format::{chunk, manifest};
use skewline_recorder::{Process, Series, Thread};
use skewline_sys::clock;
use skewline_sys::file::{self, File};
use skewline_sys::lock::Lock;
use skewline_sys::memory::{self, Vector};
use skewline_sys::signal::Blocked;
use skewline_sys::text::{Lossy, Text, parse};

use super::claim::{self, Claim};
use super::counters::Counters;
use super::interface::{Interface, Kind, Metric, moment};
use super::{State, in_plugin, scorep, update, vampirtrace};
use crate::follow::Environment;

type Name = Text<256>;
type Line = Text<1024>;

pub struct Library {
    name: Name,
    pub interface: Interface,
    pub metrics: Vector<(Metric, Series)>,
    /// Whether any counter was added, and whether any has given a value.
    pub has_counters: AtomicBool,
    pub has_values: AtomicBool,
    claim: Claim,
}

pub struct Host {
    pub process: &'static Process,
    pub start_ticks: u64,
    /// How many values one counter may push.
    pub most_pushes: u64,
    libraries: Vector<&'static Library>,
    /// `None` once the plugins are being ended.
    threads: Lock<Option<Vector<&'static Counters>>>,
    has_released: AtomicBool,
}

static HAS_STARTED: AtomicBool = AtomicBool::new(false);
static HOST: AtomicPtr<Host> = AtomicPtr::new(null_mut());

/// Adds a gap, and leaves the command a warning to print: the program's own stderr is not ours.
fn report(name: &[u8], problem: fmt::Arguments) {
    let (Some(process), blocked) = (Process::running(), Blocked::all()) else { return };
    let message = Text::<512>::formatted(format_args!("the plugin `{}` {problem}", Lossy(name)));
    let message = message.as_bytes();
    process.report_gap(GAP, 1, format_args!("{}", Lossy(message)), &blocked);
    let path = process.config.path(format_args!("{WARNING_PREFIX}{:016x}", chunk::hash(message)));
    let _ = file::check_size_limit(1024)
        .and_then(|()| File::open(path.as_c_str(), libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL))
        .and_then(|file| file.write_parts([message, b"\n"]));
}

/// # Safety
/// `text` is null or a C string, which outlives the result.
pub unsafe fn bytes_of<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: see above.
    if text.is_null() { b"" } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

fn request_lines(process: &Process) -> impl Iterator<Item = Line> {
    process.config.manifest.values(manifest::SOURCE).map(|value| {
        let mut line = Line::new();
        line.extend(manifest::unescape(value));
        line
    })
}

fn request_in(line: &Line) -> Option<Request<'_>> {
    Request::parse(core::str::from_utf8(line.as_bytes()).ok()?)
}

extern "C" fn now() -> u64 {
    clock::ticks()
}

/// The library is never closed: threads of its own may outlast `finalize`.
fn open(request: Request) -> Option<Interface> {
    let fail = |reason: &dyn fmt::Display| {
        report(request.name().as_bytes(), format_args!("did not load: {reason}"));
        None
    };
    let file = match request.names_a_file() {
        true => Line::of(request.library.as_bytes()),
        false => Line::formatted(format_args!("lib{}.so", request.library)),
    };
    if !skewline_sys::glibc::has_libdl() {
        return fail(
            &"this glibc loads libraries only for a program with libdl; put libdl.so.2 and libpthread.so.0 in LD_PRELOAD",
        );
    }
    let entry = scorep::entry(request.name());
    // SAFETY: the user has named this library as a plugin, and these are the entry points of one.
    let interface = unsafe {
        let library = libc::dlopen(file.as_c_str().as_ptr(), libc::RTLD_NOW);
        if library.is_null() {
            return fail(&Lossy(bytes_of(libc::dlerror())));
        }
        let entries = [entry.as_c_str(), vampirtrace::ENTRY];
        let entries = entries.map(|name| libc::dlsym(library, name.as_ptr()) as usize);
        libc::dlerror();
        match entries {
            [0, 0] => {
                let entry = Lossy(entry.as_bytes());
                return fail(&format_args!("it has neither get_info nor {entry}"));
            }
            [0, entry] => vampirtrace::interface(entry),
            [entry, _] => scorep::interface(entry),
        }
    };
    match interface {
        Ok(interface) if interface.scope <= scope::JOB => Some(interface),
        Ok(_) => fail(&"it has an unknown scope"),
        Err(reason) => fail(&reason),
    }
}

impl Library {
    pub fn report(&self, problem: fmt::Arguments) {
        report(self.name.as_bytes(), problem);
    }

    /// `None` if it is not to run in this process, or cannot.
    fn load(process: &Process, request: Request) -> Option<&'static Library> {
        let name = request.name().as_bytes();
        let interface = open(request)?;
        let claim = Claim::take(process.config, request.library, interface.scope)
            .inspect_err(|errno| report(name, format_args!("did not start: errno {}", errno.0)))
            .ok()??;
        // SAFETY: these are the first calls in both interfaces.
        let status = unsafe {
            interface.set_clock.inspect(|set_clock| set_clock(now));
            (interface.init)()
        };
        let library = Library {
            name: Text::of(name),
            interface,
            metrics: Vector::new(),
            has_counters: AtomicBool::new(false),
            has_values: AtomicBool::new(false),
            claim,
        };
        let (0, Ok(library)) = (status, memory::leak(library)) else {
            report(name, format_args!("did not start: its initialisation returned {status}"));
            claim.release(process.config);
            return None;
        };
        for line in request_lines(process) {
            if let Some(other) = request_in(&line).filter(|other| other.library == request.library)
            {
                library.add_metrics(process, other.metric);
            }
        }
        Some(library)
    }

    /// One token may stand for many metrics.
    fn add_metrics(&mut self, process: &Process, token: &str) {
        // SAFETY: a plugin may change its token and keep it, and gives null or an array of metrics.
        unsafe {
            let copy = libc::strdup(Line::of(token.as_bytes()).as_c_str().as_ptr());
            let all = if copy.is_null() { null_mut() } else { (self.interface.describe)(copy) };
            let read = self.interface.metric;
            let mut metrics =
                (0..).map_while(|index| (!all.is_null()).then(|| read(all, index))?).peekable();
            if metrics.peek().is_none() {
                self.report(format_args!("has no metric `{token}`"));
            }
            for metric in metrics {
                let unit = Some(bytes_of(metric.unit)).filter(|unit| unit != b"#");
                let texts = [bytes_of(metric.name), unit.unwrap_or_default(), self.name.as_bytes()];
                let series =
                    Series::new(texts, metric.flags, self.interface.scope, metric.exponent);
                let is_new = |series: &Series| {
                    self.metrics.iter().all(|(_, known)| known.id() != series.id())
                };
                match series {
                    Some(series) if !is_new(&series) => {}
                    Some(series)
                        if series.define(process)
                            && self.metrics.push((metric, series)).is_ok() => {}
                    _ => self.report(format_args!("goes without `{token}`: there is no room")),
                }
            }
        }
    }

    fn synchronize(&self, moment: u32) {
        // SAFETY: the plugin has been initialised.
        self.interface.synchronize.inspect(|synchronize| unsafe { synchronize(true, moment) });
    }
}

impl Host {
    pub fn has_started() -> bool {
        HAS_STARTED.load(Acquire)
    }

    fn latest() -> Option<&'static Host> {
        // SAFETY: a published host is never freed.
        unsafe { HOST.load(Acquire).as_ref() }
    }

    fn is_here(&self) -> bool {
        Process::running().is_some_and(|process| core::ptr::eq(process, self.process))
    }

    /// `None` in a forked child, where the plugins have lost their threads.
    pub fn get() -> Option<&'static Host> {
        Host::latest().filter(|host| host.is_here())
    }

    pub fn of_parent() -> Option<&'static Host> {
        Host::latest().filter(|host| !host.is_here())
    }

    /// Call this in the first thread, just before `main`.
    pub fn start(thread: &'static Thread) {
        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        }
        extern "C" fn exiting(_: c_int, _: *mut c_void) {
            if let Some((host, thread)) = Host::get().zip(Thread::registered()) {
                in_plugin(thread, || host.end(Some(thread)));
            } else if let Some(host) = Host::get() {
                host.end(None);
            }
        }
        if let Some(host) = Host::load(thread.process) {
            HOST.store((&raw const *host).cast_mut(), Release);
            host.join(thread, true);
            host.libraries.iter().for_each(|library| library.synchronize(moment::BEGIN));
            // SAFETY: a preloaded library is never unloaded. Handlers run in reverse order, so this
            // one comes before the destructors of all that the plugins have made so far.
            unsafe { on_exit(exiting, null_mut()) };
            super::state(thread).and_then(|state| state.counters).inspect(|all| all.read_now());
        }
        HAS_STARTED.store(true, Release);
    }

    fn load(process: &'static Process) -> Option<&'static Host> {
        if claim::only_starts_others(process.config) {
            return None;
        }
        let (start_ticks, mut libraries) = (clock::ticks(), Vector::new());
        for (index, line) in request_lines(process).enumerate() {
            let Some(request) = request_in(&line) else { continue };
            let is_same = |line: Line| {
                request_in(&line).is_some_and(|other| other.library == request.library)
            };
            if !request_lines(process).take(index).any(is_same)
                && let Some(library) = Library::load(process, request)
            {
                libraries.push(library).ok()?;
            }
        }
        let environment = Environment::own();
        let limit = environment.get("VT_PLUGIN_CNTR_CALLBACK_BUFFER");
        let host = Host {
            process,
            start_ticks,
            most_pushes: limit.and_then(|limit| parse(limit, 10)).unwrap_or(u64::MAX),
            libraries,
            threads: Lock::new(Some(Vector::new())),
            has_released: AtomicBool::new(false),
        };
        Some(memory::leak(host).ok()?)
    }

    /// Gives the calling thread its counters. The first also has those of the wider scopes.
    pub fn join(&'static self, thread: &Thread, is_first: bool) {
        let is_wanted = |library: &&Library| {
            let Interface { scope, is_own_thread, .. } = library.interface;
            // SAFETY: the plugin has been initialised.
            let is_own = || is_own_thread.is_some_and(|is_own| unsafe { is_own() } != 0);
            is_first || scope == scope::THREAD && !is_own()
        };
        let most =
            self.libraries.iter().filter(|all| is_first || all.interface.scope == scope::THREAD);
        let Some(counters) = Counters::new(self, thread, most.map(|all| all.metrics.len()).sum())
        else {
            return;
        };
        let is_listed = self
            .threads
            .lock(&Blocked::all())
            .as_mut()
            .is_some_and(|all| all.push(counters).is_ok());
        if is_listed {
            counters.open(self.libraries.iter().copied().filter(is_wanted));
            update(thread, |state| State { counters: Some(counters), ..state });
            if !is_first {
                counters.read_now();
            }
        }
    }

    fn end(&self, caller: Option<&Thread>) {
        let Some(threads) = self.threads.lock(&Blocked::all()).take() else { return };
        let mut are_all_out = true;
        for counters in threads.iter() {
            are_all_out &= counters.stop_reading(caller);
        }
        if are_all_out {
            self.libraries.iter().for_each(|library| library.synchronize(moment::END));
            threads.iter().for_each(|counters| counters.end_process(caller));
        }
        for library in self.libraries.iter() {
            match library.interface.finalize {
                _ if !are_all_out => library.report(format_args!(
                    "was not asked for its last values: a thread was still inside a plugin at exit"
                )),
                // SAFETY: nothing calls the plugin any more.
                Some(finalize) => unsafe { finalize() },
                None => {}
            }
            if are_all_out
                && library.has_counters.load(Relaxed)
                && !library.has_values.load(Relaxed)
            {
                library.report(format_args!("gave no values"));
            }
        }
        self.release();
    }

    /// False if that has been done before.
    fn release(&self) -> bool {
        let is_first = !self.has_released.swap(true, Relaxed);
        self.libraries
            .iter()
            .filter(|_| is_first)
            .for_each(|all| all.claim.release(self.process.config));
        is_first
    }

    /// The process ends by `_exit` or `exec`, which a signal handler may call, so no plugin can be.
    pub fn abandon(&self) {
        let is_first = self.release();
        for library in self.libraries.iter().filter(|_| is_first) {
            if matches!(library.interface.kind, Kind::ListAtEvents(_) | Kind::ListAtEnd(_)) {
                library.report(format_args!(
                    "lost its last values: the process ended by _exit or exec"
                ));
            }
        }
    }

    pub fn report_fork(&self) {
        for library in self.libraries.iter().filter(|all| all.interface.scope <= scope::PROCESS) {
            library.report(format_args!("does not run in a process that was forked without exec"));
        }
    }
}
