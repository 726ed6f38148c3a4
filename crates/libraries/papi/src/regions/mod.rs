//! The high-level interface: named regions, whose counts are written as JSON at exit.

mod log;
mod output;
mod settings;

use std::ffi::CStr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use skewline_counters::EventSet;

use crate::abi::*;
use crate::library;
use crate::per_thread::PerThread;
use crate::sets::counting::value_of;
use crate::shared::{self, Shared};
use crate::status::{Result, status};
use crate::timers::{PAPI_get_real_cyc, PAPI_get_real_nsec};
use log::{CLOCKS, Log};
use settings::{Hook, Settings};

static SETTINGS: OnceLock<Settings> = OnceLock::new();
/// With the generation of the process that each belongs to. A log outlives its thread.
static LOGS: Shared<Vec<(u32, Arc<Mutex<Log>>)>> = Shared::new(Vec::new());

struct Thread {
    generation: u32,
    log: Arc<Mutex<Log>>,
    /// `None` after `PAPI_hl_stop`.
    set: Option<EventSet>,
}

static THREAD: PerThread<Thread> = PerThread::new();

fn lock(log: &Mutex<Log>) -> MutexGuard<'_, Log> {
    log.lock().unwrap_or_else(PoisonError::into_inner)
}

fn settings() -> &'static Settings {
    extern "C" fn at_exit() {
        let own =
            LOGS.take().into_iter().filter(|(generation, _)| *generation == shared::generation());
        let logs: Vec<Log> = own.map(|(_, log)| std::mem::take(&mut *lock(&log))).collect();
        if !logs.is_empty() {
            output::write(settings(), &logs);
        }
    }
    SETTINGS.get_or_init(|| {
        library::reach(LOW_LEVEL_INITED | HIGH_LEVEL_INITED);
        let settings = Settings::from_environment();
        output::set_aside(&settings.directory);
        // SAFETY: the function stays loaded.
        unsafe { libc::atexit(at_exit) };
        settings
    })
}

/// Runs `body` on the calling thread's state. In a forked child, there is none at first.
fn with_thread(body: impl FnOnce(&mut Option<Thread>) -> Result<()>) -> Result<()> {
    THREAD.with(|thread| {
        thread.take_if(|thread| thread.generation != shared::generation());
        body(thread)
    })
}

impl Thread {
    fn new() -> Thread {
        let thread = Thread { generation: shared::generation(), log: Arc::default(), set: None };
        LOGS.with(|logs| logs.push((thread.generation, Arc::clone(&thread.log))));
        thread
    }
}

fn start(settings: &Settings) -> Result<EventSet> {
    let mut set = EventSet::new(settings.options);
    settings.metrics.iter().try_for_each(|metric| set.add(metric.event.clone()))?;
    set.start()?;
    Ok(set)
}

/// Appends a whole row, or nothing.
fn append_row(set: &EventSet, rows: &mut Vec<i64>) -> Result<()> {
    let (length, is_multiplexed) = (rows.len(), set.options().multiplex);
    rows.extend([PAPI_get_real_cyc(), PAPI_get_real_nsec()]);
    Ok(set
        .read_with(|_, count| rows.push(value_of(count, is_multiplexed)))
        .inspect_err(|_| rows.truncate(length))?)
}

fn call(hook: Option<Hook>, name: &CStr) {
    // SAFETY: the hook takes a C string.
    hook.inspect(|hook| unsafe { hook(name.as_ptr()) });
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_hl_region_begin(name: Text) -> i32 {
    status(|| {
        let (name, settings) = (name.as_c_str()?, settings());
        with_thread(|thread| {
            let Thread { log, set, .. } = thread.get_or_insert_with(Thread::new);
            let set = match set {
                Some(set) => set,
                None => set.insert(start(settings)?),
            };
            call(settings.enter, name);
            append_row(set, lock(log).begin(name, CLOCKS + settings.metrics.len()))
        })
    })
}

fn mark(name: Text, ends: bool) -> Result<()> {
    let name = name.as_c_str()?;
    with_thread(|thread| {
        let Some(Thread { log, set: Some(set), .. }) = thread else { return Err(ENOTRUN.into()) };
        let mut log = lock(log);
        let region = log.find(name, ends)?;
        // Without its first row, the region has nothing to be measured from.
        let appended = if region.rows.is_empty() {
            Err(ECLOST.into())
        } else {
            append_row(set, &mut region.rows)
        };
        region.has_ended = ends && appended.is_ok();
        call(settings().exit.filter(|_| ends), name);
        appended
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_hl_read(name: Text) -> i32 {
    status(|| mark(name, false))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_hl_region_end(name: Text) -> i32 {
    status(|| mark(name, true))
}

/// Frees the thread's counters. Regions that are still open can no longer end.
#[unsafe(no_mangle)]
pub extern "C" fn PAPI_hl_stop() -> i32 {
    status(|| {
        with_thread(|thread| {
            let Thread { log, set, .. } = thread.as_mut().ok_or(ENOEVNT)?;
            set.take().ok_or(ENOEVNT)?;
            let mut log = lock(log);
            while let Some(index) = log.open.pop() {
                call(settings().exit, &log.regions[index].name);
            }
            Ok(())
        })
    })
}
